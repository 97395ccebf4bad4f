package tracefmt

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// Format describes the raw data of one tracepoint. It is safe for concurrent use.
type Format struct {
	System, Name string

	machine
	fields    []field
	fixedSize int // of the raw data, without what dynamic fields point to
	printFmt  string

	compileOnce sync.Once
	pieces      []piece // nil if printFmt cannot be evaluated
}

// placement says where a field's bytes are.
type placement uint8

const (
	inline   placement = iota
	dataLoc            // the field holds a length and an offset from the start of the data
	relLoc             // the same, with an offset from the end of the field
	trailing           // an array that takes the rest of the data
)

type field struct {
	name         string
	offset, size int
	placement    placement
	kind         Kind
	element      intType // of an array's elements, else of the field
}

// parseFormat reads a tracefs "format" file.
func parseFormat(system, text string, longSize int) (f *Format, id uint64, err error) {
	if len(text) > maxFormatSize {
		return nil, 0, fmt.Errorf("%d bytes, over the limit of %d", len(text), maxFormatSize)
	}
	head, printFmt, _ := strings.Cut(text, "\nprint fmt:")
	f = &Format{System: system, printFmt: printFmt}
	err = errors.New("no ID")
	for line := range strings.Lines(head) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch key {
		case "name":
			f.Name = strings.TrimSpace(value)
		case "ID":
			if id, err = strconv.ParseUint(strings.TrimSpace(value), 10, 64); err != nil {
				return nil, 0, errors.New("bad ID")
			}
		case "field", "field special":
			field, ok := parseField(value, longSize)
			if !ok {
				return nil, 0, fmt.Errorf("bad field %.80q", value)
			}
			if len(f.fields) == maxFields {
				return nil, 0, fmt.Errorf("more than %d fields", maxFields)
			}
			f.fields = append(f.fields, field)
			f.fixedSize = max(f.fixedSize, field.offset+field.size)
		}
	}
	return f, id, err
}

// parseField reads, for example, "char comm[16]; offset:8; size:16; signed:0;".
func parseField(text string, longSize int) (f field, ok bool) {
	declaration, attributes, _ := strings.Cut(text, ";")
	numbers := map[string]int{}
	for attribute := range strings.SplitSeq(attributes, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(attribute), ":")
		if n, err := strconv.ParseUint(value, 10, 24); err == nil {
			numbers[key] = int(n)
		}
	}
	_, hasOffset := numbers["offset"]
	_, hasSize := numbers["size"]
	f.offset, f.size = numbers["offset"], numbers["size"]

	// The brackets follow the name, or in a dynamic field, the type.
	before, rest, isArray := strings.Cut(declaration, "[")
	length, after := "", ""
	if end := strings.LastIndex(rest, "]"); end >= 0 {
		length, after = rest[:end], rest[end+1:]
	}
	words := strings.Fields(strings.ReplaceAll(before+" "+after, "*", " * "))
	if len(words) < 2 || !hasOffset || !hasSize {
		return f, false
	}
	f.name, words = words[len(words)-1], words[:len(words)-1]
	switch {
	case words[0] == "__data_loc":
		f.placement, words = dataLoc, words[1:]
	case words[0] == "__rel_loc":
		f.placement, words = relLoc, words[1:]
	case f.size == 0:
		f.placement = trailing
	}

	declared, known := namedType(words, longSize)
	f.element = intType{size: f.size, signed: numbers["signed"] == 1}
	last := ""
	if len(words) > 0 {
		last = words[len(words)-1]
	}
	switch {
	case isArray || f.placement != inline || !isIntSize(f.size):
		f.kind, f.element.size = Array, 1
		if n, _ := strconv.Atoi(length); n > 0 && f.placement == inline && f.size%n == 0 && isIntSize(f.size/n) {
			f.element.size = f.size / n
		} else if known && (isArray || f.placement != inline) {
			f.element = declared
		}
		if last == "char" && words[0] != "unsigned" {
			f.kind = String
		}
	case last == "*":
		f.kind, f.element.signed = Address, false
	case f.element.signed:
		f.kind = Signed
	default:
		f.kind = Unsigned
	}
	return f, true
}

// bytes returns the field's data, cut to what raw holds.
func (f *field) bytes(raw []byte, m *machine) []byte {
	start, end := f.offset, f.offset+f.size
	switch f.placement {
	case trailing:
		end = len(raw)
	case dataLoc, relLoc:
		location := readNumber(clip(raw, start, end), m.order)
		if start = int(location & 0xffff); f.placement == relLoc {
			start += end
		}
		end = start + int(location>>16&0xffff)
	}
	return clip(raw, start, end)
}

func clip(b []byte, start, end int) []byte {
	end = min(end, len(b))
	return b[min(start, end):end]
}
