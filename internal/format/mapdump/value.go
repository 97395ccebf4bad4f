// Package mapdump reads the entries of a BPF map as "bpftool map dump" prints
// them, and turns them into bytes by the map's BTF types.
package mapdump

import (
	"encoding/json"
	"fmt"
	"strings"
)

const maxDepth = 64

// Kind is the syntactic form of a Value.
type Kind uint8

// The kinds of Value.
const (
	Absent Kind = iota
	Scalar      // a number, a name or a string
	Bytes       // a run of hex bytes
	List
	Record
)

// Value is a key or a value as it was written. Its meaning depends on the type that it is encoded as.
type Value struct {
	Kind   Kind
	Text   string // of a Scalar, or the Bytes themselves
	Quoted bool
	Items  []Value // of a List, or the fields of a Record
	Name   string  // in its Record; bpftool names every anonymous member ""
	Line   int
}

func (v Value) field(name string) Value {
	for _, item := range v.Items {
		if v.Kind == Record && item.Name == name {
			return item
		}
	}
	return Value{}
}

// ParseValue reads one value, such as 7, "eth0", MODE_FAST or {"hop": 1}.
func ParseValue(text string) (Value, error) {
	text = strings.TrimSpace(text)
	if text == "" || !strings.ContainsRune(`[{"'`, rune(text[0])) {
		return Value{Kind: Scalar, Text: text}, nil
	}
	p := parser{rest: text, line: 1}
	value, err := p.value(0)
	if err != nil {
		return Value{}, err
	}
	return value, p.end()
}

// parser reads JSON as bpftool writes it. No JSON library does: bit fields are
// bare hex numbers, characters are not escaped, and names repeat.
type parser struct {
	rest string
	line int
}

func (p *parser) unexpected(want string) error {
	if p.rest == "" {
		return fmt.Errorf("line %d: expected %s, but the text ends", p.line, want)
	}
	found, _, _ := strings.Cut(p.rest[:min(len(p.rest), 20)], "\n")
	return fmt.Errorf("line %d: expected %s, found %q", p.line, want, found)
}

func (p *parser) skipSpace() {
	for p.rest != "" {
		switch p.rest[0] {
		case '\n':
			p.line++
		case ' ', '\t', '\r':
		default:
			return
		}
		p.rest = p.rest[1:]
	}
}

// take consumes c if it comes next.
func (p *parser) take(c byte) bool {
	p.skipSpace()
	if p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) end() error {
	p.skipSpace()
	if p.rest != "" {
		return p.unexpected("the end")
	}
	return nil
}

// sequence calls item for each element up to the closing bracket.
func (p *parser) sequence(closing byte, item func() error) error {
	for !p.take(closing) {
		if err := item(); err != nil {
			return err
		}
		if p.take(closing) {
			break
		}
		if !p.take(',') {
			return p.unexpected(fmt.Sprintf("a comma or %c", closing))
		}
	}
	return nil
}

func (p *parser) value(depth int) (Value, error) {
	p.skipSpace()
	if depth > maxDepth {
		return Value{}, fmt.Errorf("line %d: values are nested more than %d deep", p.line, maxDepth)
	}
	value := Value{Line: p.line}
	var err error
	switch {
	case p.take('['):
		value.Kind = List
		err = p.sequence(']', func() error {
			item, err := p.value(depth + 1)
			value.Items = append(value.Items, item)
			return err
		})
	case p.take('{'):
		value.Kind = Record
		err = p.sequence('}', func() error {
			field, err := p.field(depth + 1)
			value.Items = append(value.Items, field)
			return err
		})
	default:
		return p.scalar()
	}
	return value, err
}

func (p *parser) field(depth int) (Value, error) {
	p.skipSpace()
	if !strings.HasPrefix(p.rest, `"`) {
		return Value{}, p.unexpected("a name in double quotes")
	}
	name, err := p.quoted()
	if err != nil {
		return Value{}, err
	}
	if !p.take(':') {
		return Value{}, p.unexpected("a colon")
	}
	value, err := p.value(depth)
	value.Name = name
	return value, err
}

func (p *parser) scalar() (Value, error) {
	value := Value{Kind: Scalar, Line: p.line}
	if p.atCharacter() {
		value.Text = p.rest[1:2]
		value.Quoted = true
		p.rest = p.rest[3:]
		return value, nil
	}
	if strings.HasPrefix(p.rest, `"`) {
		var err error
		value.Quoted = true
		value.Text, err = p.quoted()
		return value, err
	}
	length := strings.IndexAny(p.rest, " \t\r\n,:[]{}\"")
	if length < 0 {
		length = len(p.rest)
	}
	if length == 0 {
		return value, p.unexpected("a value")
	}
	value.Text = p.rest[:length]
	p.rest = p.rest[length:]
	return value, nil
}

// atCharacter recognizes a char that bpftool did not escape: """, "\" or, in older versions, 'c'.
func (p *parser) atCharacter() bool {
	switch {
	case len(p.rest) < 3:
		return false
	case p.rest[0] == '\'':
		return p.rest[2] == '\''
	case strings.HasPrefix(p.rest, `"\"`):
		return len(p.rest) > 3 && strings.ContainsRune(",]}\r\n", rune(p.rest[3]))
	}
	return strings.HasPrefix(p.rest, `"""`)
}

func (p *parser) quoted() (string, error) {
	escaped := false
	for i := 1; i < len(p.rest) && p.rest[i] != '\n'; i++ {
		switch p.rest[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			text := p.rest[1:i]
			if escaped && json.Unmarshal([]byte(p.rest[:i+1]), &text) != nil {
				return "", p.unexpected("a string with JSON's escapes")
			}
			p.rest = p.rest[i+1:]
			return text, nil
		}
	}
	return "", p.unexpected("a string that ends on its line")
}
