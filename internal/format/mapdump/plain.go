package mapdump

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// A dump of several maps has a heading for each, such as "12: hash  name flows  flags 0x0".
var plainHeading = regexp.MustCompile(`^\d+: \S+\s+(name|flags) `)

// plainParser reads the form that bpftool prints for a map without BTF: labels
// such as "key:" and "value (CPU 01):", each followed by hex bytes on any number of lines.
type plainParser struct {
	visit func(Entry) error
	line  int

	entry   Entry
	label   string // of the words that are being gathered
	cpu     string
	started int // the line of label
	words   []string
	// unreadable marks an entry with a message such as "<no entry>" in place of its value.
	unreadable bool
}

func parsePlain(text string, visit func(Entry) error) error {
	p := plainParser{visit: visit}
	headings := 0
	for _, line := range files.Lines(text) {
		p.line++
		line = strings.TrimSpace(line)
		if plainHeading.MatchString(line) {
			headings++
		} else if err := p.parseLine(line); err != nil {
			return err
		}
		if headings > 1 {
			return errSeveralMaps
		}
	}
	return p.endEntry()
}

func (p *plainParser) parseLine(line string) error {
	if strings.HasPrefix(line, "Found ") {
		return p.endEntry()
	}
	words := strings.Fields(line)
	for i := 0; i < len(words); i++ {
		var err error
		switch word := words[i]; {
		case word == "key:":
			err = p.endEntry()
			p.begin(word)
		case word == "value:" || word == "inner_map_id:":
			if p.label != "key:" { // a map without keys
				err = p.endEntry()
			} else {
				err = p.endDatum()
			}
			p.begin(word)
		case word == "value" && i+2 < len(words) && words[i+1] == "(CPU":
			err = p.endDatum()
			p.begin("value:")
			p.cpu = strings.TrimSuffix(words[i+2], "):")
			i += 2
		case p.label == "":
			return fmt.Errorf(`line %d: expected "[" or "key:", as bpftool map dump prints, found %.20q`, p.line, word)
		default:
			p.words = append(p.words, word)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *plainParser) begin(label string) {
	p.label = label
	p.cpu = ""
	p.started = p.line
	p.words = p.words[:0]
	if p.entry.Line == 0 {
		p.entry.Line = p.line
	}
}

func (p *plainParser) endDatum() error {
	if p.label == "" {
		return nil
	}
	if p.label == "value:" && isLookupError(p.words) {
		p.unreadable = true
		return nil
	}
	value, err := p.gathered()
	switch {
	case err != nil:
		return err
	case p.label == "key:":
		p.entry.Key.Value = value
	case p.cpu != "":
		return p.entry.setCPU(p.cpu, Datum{Value: value})
	default:
		p.entry.Values = []Datum{{Value: value}}
	}
	return nil
}

// isLookupError recognizes "<no entry>" and the text of an errno, such as "Unknown error 524".
func isLookupError(words []string) bool {
	if len(words) < 2 || len(words[1]) <= 2 {
		return false
	}
	first := words[0][0]
	return first == '<' || 'A' <= first && first <= 'Z' && !isHexByte(words[0])
}

func isHexByte(word string) bool {
	_, err := parseHexByte(word)
	return err == nil
}

func parseHexByte(word string) (byte, error) {
	b, err := strconv.ParseUint(strings.TrimPrefix(word, "0x"), 16, 8)
	return byte(b), err
}

func (p *plainParser) gathered() (Value, error) {
	// An inner map's id, or the name of a program or a map.
	if len(p.words) == 1 && (p.label == "inner_map_id:" || p.label == "value:" && len(p.words[0]) > 2 && !isHexByte(p.words[0])) {
		return Value{Kind: Scalar, Text: p.words[0], Line: p.started}, nil
	}
	raw := make([]byte, len(p.words))
	for i, word := range p.words {
		b, err := parseHexByte(word)
		if err != nil {
			return Value{}, fmt.Errorf("line %d: %.20q is not a byte in hex", p.started, word)
		}
		raw[i] = b
	}
	return Value{Kind: Bytes, Text: string(raw), Line: p.started}, nil
}

func (p *plainParser) endEntry() error {
	if err := p.endDatum(); err != nil {
		return err
	}
	entry := p.entry
	skip := p.label == "" || p.unreadable
	p.entry = Entry{}
	p.label = ""
	p.unreadable = false
	if skip {
		return nil
	}
	if entry.Values == nil {
		return fmt.Errorf("line %d: the entry has no value", entry.Line)
	}
	return p.visit(entry)
}
