package hist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/keys"
)

// Measure is a figure that a row has.
type Measure struct {
	Name, Title string
	Field       string // its name in JSON, if the weights do not hold it
	Scale       Scale
	Of          func(*Counts) uint64
}

// Scale says how a measure is shown.
type Scale uint8

// The scales.
const (
	Plain   Scale = iota
	OfEvent       // as a percentage of the event's period
	OfRow         // as a percentage of the row's own period
)

// Figure returns the number that is shown for a row. whole is the event's period.
func (m *Measure) Figure(c *Counts, whole uint64) float64 {
	switch m.Scale {
	case OfEvent:
		return unit.Percent(m.Of(c), whole)
	case OfRow:
		return unit.Percent(m.Of(c), c.Self.Period)
	}
	return float64(m.Of(c))
}

// The measures.
var (
	Overhead = &Measure{"overhead", "Overhead", "", OfEvent, func(c *Counts) uint64 { return c.Self.Period }}
	System   = &Measure{"overhead_sys", "sys", "kernel_percent", OfEvent, func(c *Counts) uint64 { return c.KernelPeriod }}
	User     = &Measure{"overhead_us", "usr", "user_percent", OfEvent, func(c *Counts) uint64 { return c.Self.Period - c.KernelPeriod }}
	Children = &Measure{"overhead_children", "Children", "", OfEvent, func(c *Counts) uint64 { return c.Total.Period }}
	BPF      = &Measure{"overhead_bpf", "bpf", "bpf_percent", OfRow, func(c *Counts) uint64 { return c.BPF.Period }}
	Samples  = &Measure{"sample", "Samples", "", Plain, func(c *Counts) uint64 { return c.Self.Samples }}
	Period   = &Measure{"period", "Period", "", Plain, func(c *Counts) uint64 { return c.Self.Period }}
	Locks    = &Measure{"locks", "Locks", "lock_percent", OfRow, func(c *Counts) uint64 { return c.LockPeriod }}

	measures = []*Measure{Overhead, System, User, Children, BPF, Samples, Period, Locks}
)

// Column is a word of --sort or --fields: a key or a measure.
type Column struct {
	Key     *keys.Key
	Measure *Measure
}

// Name returns the word for the column.
func (c Column) Name() string {
	if c.Key != nil {
		return c.Key.Name
	}
	return c.Measure.Name
}

// Columns is a list in which no column is twice.
type Columns []Column

// KeyColumns returns a column for each key.
func KeyColumns(list ...*keys.Key) (columns Columns) {
	for _, k := range list {
		columns = columns.With(Column{Key: k})
	}
	return columns
}

// MeasureColumns returns a column for each measure.
func MeasureColumns(list ...*Measure) (columns Columns) {
	for _, m := range list {
		columns = columns.With(Column{Measure: m})
	}
	return columns
}

// allColumns is in the order in which abbreviations are tried: perf's come first.
func allColumns() Columns {
	own := slices.Index(keys.All, keys.Owner)
	return slices.Concat(KeyColumns(keys.All[:own]...), MeasureColumns(measures...), KeyColumns(keys.All[own:]...))
}

// KeyNames lists the keys, for help.
func KeyNames() string { return KeyColumns(keys.All...).String() }

// MeasureNames lists the measures, for help.
func MeasureNames() string { return MeasureColumns(measures...).String() }

func (list Columns) String() string {
	names := make([]string, len(list))
	for i, c := range list {
		names[i] = c.Name()
	}
	return strings.Join(names, ", ")
}

// ParseColumns reads the list of --sort or --fields.
func ParseColumns(text string) (list Columns, err error) {
	all := allColumns()
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		i := slices.IndexFunc(all, func(c Column) bool { return strings.HasPrefix(c.Name(), word) || word == c.Name()+"s" })
		if i < 0 {
			return nil, fmt.Errorf("bpfprof has no key %q; it has %s, %s", word, KeyNames(), MeasureNames())
		}
		list = list.With(all[i])
	}
	if len(list) == 0 {
		return nil, fmt.Errorf("%q names no key", text)
	}
	return list, nil
}

// With returns the list with those of more that it lacks.
func (list Columns) With(more ...Column) Columns {
	list = slices.Clip(list)
	for _, c := range more {
		if !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}

// Has reports whether a measure is in the list.
func (list Columns) Has(m *Measure) bool { return slices.Contains(list, Column{Measure: m}) }

// Keys returns the keys in the list.
func (list Columns) Keys() (found keys.List) {
	for _, c := range list {
		if c.Key != nil {
			found = append(found, c.Key)
		}
	}
	return found
}

// Measures returns the measures in the list.
func (list Columns) Measures() (found []*Measure) {
	for _, c := range list {
		if c.Measure != nil {
			found = append(found, c.Measure)
		}
	}
	return found
}

// Fields returns, as JSON has them, the measures of the list that a row's weights do
// not hold. The shares of the two modes come as a pair.
func (list Columns) Fields(c *Counts, whole uint64) (fields []table.Field) {
	if list.Has(System) || list.Has(User) {
		list = MeasureColumns(System, User).With(list...)
	}
	for _, m := range list.Measures() {
		if m.Field != "" {
			fields = append(fields, table.FieldOf(m.Field, unit.Round(m.Figure(c, whole), 4)))
		}
	}
	return fields
}
