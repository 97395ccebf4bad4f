package mapdump

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const maxCPUs = 8192

var errSeveralMaps = errors.New("the dump holds several maps; dump one, with 'bpftool map dump id ID'")

// Entry is one entry of a map.
type Entry struct {
	Line int
	Key  Datum // its Kind is Absent in a data section or a queue
	// Values has one value or, in a dump of a per-CPU map, one for each CPU.
	// The Kind is Absent for a CPU that was left out.
	Values []Datum
	PerCPU bool
}

// Datum is a key or a value, which bpftool -j prints twice.
type Datum struct {
	Value
	Formatted Value // the same by its BTF type, where Value is in hex
}

// Parse calls visit for each entry of a dump, in any of bpftool's forms.
// It leaves out those that bpftool could not read.
func Parse(text string, visit func(Entry) error) error {
	p := parser{rest: text, line: 1}
	var err error
	switch {
	case p.take('['):
		err = p.entries(visit)
	case p.rest == "":
		return errors.New("the file is empty; an empty map is written []")
	case p.rest[0] == '{': // as "bpftool map lookup" prints an entry, and jq a series of them
		for err == nil && p.rest != "" {
			err = p.entry(visit)
			p.skipSpace()
		}
	default:
		return parsePlain(text, visit)
	}
	if err != nil {
		return err
	}
	return p.end()
}

// Entries calls visit for each entry of a List, which stands for an inner map.
func (v Value) Entries(visit func(Entry) error) error {
	for _, item := range v.Items {
		if err := visitRecord(item, visit); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) entries(visit func(Entry) error) error {
	maps := 0
	return p.sequence(']', func() error {
		record, err := p.value(0)
		if err != nil {
			return err
		}
		elements := record.field("elements")
		if elements.Kind != List {
			return visitRecord(record, visit)
		}
		maps++
		if maps > 1 {
			return errSeveralMaps
		}
		return elements.Entries(visit)
	})
}

func (p *parser) entry(visit func(Entry) error) error {
	record, err := p.value(0)
	if err != nil {
		return err
	}
	return visitRecord(record, visit)
}

func visitRecord(record Value, visit func(Entry) error) error {
	if record.Kind != Record {
		return fmt.Errorf(`line %d: expected an entry such as {"key": 7, "value": 1}`, record.Line)
	}
	for _, field := range record.Items {
		switch field.Name {
		case "key", "value", "values", "formatted", "inner_map_id":
		case "error":
			return fmt.Errorf("line %d: this is not a dump but bpftool's error %q", field.Line, field.Text)
		default:
			return fmt.Errorf("line %d: an entry has a key and a value, but no %q", field.Line, field.Name)
		}
	}
	formatted := record.field("formatted")
	entry := Entry{Line: record.Line, Key: datum(record, formatted, "key")}
	value := datum(record, formatted, "value")
	if entry.Key.Kind == Bytes && value.field("error").Quoted {
		return nil
	}
	if value.Kind == Absent {
		value.Value = record.field("inner_map_id")
	}
	if value.Kind != Absent {
		entry.Values = []Datum{value}
		return visit(entry)
	}
	formattedValues := formatted.field("values").Items
	for i, item := range record.field("values").Items {
		var formattedItem Value
		if i < len(formattedValues) {
			formattedItem = formattedValues[i]
		}
		value := datum(item, formattedItem, "value")
		if value.Kind == Absent {
			return fmt.Errorf(`line %d: expected one CPU's value, such as {"cpu": 0, "value": 1}`, item.Line)
		}
		if err := entry.setCPU(item.field("cpu").Text, value); err != nil {
			return err
		}
	}
	if entry.Values == nil {
		return fmt.Errorf("line %d: the entry has no value", record.Line)
	}
	return visit(entry)
}

func (e *Entry) setCPU(number string, value Datum) error {
	cpu, err := strconv.Atoi(number)
	if err != nil || cpu < 0 || cpu >= maxCPUs {
		return fmt.Errorf("line %d: %q is not the number of a CPU", value.Line, number)
	}
	for len(e.Values) <= cpu {
		e.Values = append(e.Values, Datum{})
	}
	e.Values[cpu] = value
	e.PerCPU = true
	return nil
}

func datum(record, formatted Value, name string) Datum {
	return Datum{Value: asBytes(record.field(name)), Formatted: formatted.field(name)}
}

// asBytes recognizes a list such as ["0x07", "0x00"], and returns other values as they are.
func asBytes(v Value) Value {
	if v.Kind != List || len(v.Items) == 0 {
		return v
	}
	raw := make([]byte, len(v.Items))
	for i, item := range v.Items {
		digits, isHex := strings.CutPrefix(item.Text, "0x")
		b, err := strconv.ParseUint(digits, 16, 8)
		if !item.Quoted || !isHex || err != nil {
			return v
		}
		raw[i] = byte(b)
	}
	return Value{Kind: Bytes, Text: string(raw), Line: v.Line}
}
