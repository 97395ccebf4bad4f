// Package keys has the sort keys: whatever rows can be told apart by. Flags, help,
// columns, JSON, CSV and the browser all follow from a key's entry in [All].
package keys

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Key is something that rows are told apart by. Only Name, Title, Help and Identify are required.
type Key struct {
	Name  string // in --sort and --fields, in CSV, and by default in JSON
	Title string
	Help  string
	Needs Needs

	// OfSample numbers a sample cheaply: equal numbers must have equal IDs. It
	// is nil for a key of a frame, which each caller of a sample has too.
	OfSample func(*Reader, *resolve.Sample) uint64
	// Identify runs once for each new number, or for each new location.
	Identify func(*Reader, *resolve.Sample, *resolve.Location) ID
	// Selects leaves out the samples for which OfSample returns 0.
	Selects bool

	// Text is the value in CSV and in the browser; by default the ID's Name.
	Text func(*Value) string
	// Cell is the value in perf's layout; by default Text.
	Cell func(*Value) string
	// Fields are the value in JSON; by default the ID's Name, under the key's.
	Fields func(*Value) []table.Field
	// Details are columns that follow the key's own.
	Details []table.Column[*Value]

	// IsNumber makes Text a number in CSV.
	IsNumber bool
	// Ragged keeps the last column from being padded, as perf does.
	Ragged bool
	// Reserved is the width that perf keeps for a row that has no symbol.
	Reserved int
	// Drop is the column's rank on a narrow screen that also shows the symbol.
	Drop int
	// Leads orders the rows by this key before their weight.
	Leads bool
	// Flat says that the key is about cost, not code: without a key of frames, it gets no call graphs unasked.
	Flat bool
	// Filter returns the filter's values for this key. A single one makes the column needless.
	Filter func(*resolve.Filter) []string
	// Zoom is what the browser opens for a row.
	Zoom Zoom
}

// Needs is what a key must have read or recorded.
type Needs struct {
	Addresses bool                // the addresses within a function differ
	Stacks    bool                // whole call stacks
	Locks     bool                // the part of the time that went to locks is shown
	Field     perffile.SampleType // a field of the samples
	Lack      string              // the note for a recording without that field
}

// Zoom is what a row of the browser leads to.
type Zoom uint8

// The zooms.
const (
	ZoomNone Zoom = iota
	ZoomCode
	ZoomObject
	ZoomThread
	ZoomCommand // all threads of a name
	ZoomProcess
)

// ID tells a key's values apart, and orders them.
type ID struct {
	Name     string
	Number   int64
	Function ident.Function
	Program  *ident.Program // one for each program of a Reader
}

// Compare orders IDs.
func (a *ID) Compare(b *ID) int {
	order := cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Number, b.Number), a.Function.Compare(b.Function))
	if order != 0 || a.Program == nil || b.Program == nil {
		return order
	}
	return a.Program.Compare(*b.Program)
}

// Example is the first frame that was seen of a row, with what it needs of its sample.
type Example struct {
	Thread   *resolve.Thread
	Location *resolve.Location
	Caller   *resolve.Location // in BPF code, or nil
	Payer    *resolve.Load     // that the sample is a part of running, or nil
}

// ExampleOf returns the example for a frame of a sample.
func ExampleOf(s *resolve.Sample, l *resolve.Location) Example {
	return Example{Thread: s.Thread, Location: l, Caller: s.Caller, Payer: runner(s)}
}

// Value is a row's value for one key.
type Value struct {
	*ID
	*Example
	Reader *Reader
}

// TextOf returns a value as CSV has it.
func (k *Key) TextOf(v *Value) string {
	if k.Text == nil {
		return v.Name
	}
	return k.Text(v)
}

// CellOf returns a value as perf prints it.
func (k *Key) CellOf(v *Value) string {
	if k.Cell == nil {
		return k.TextOf(v)
	}
	return k.Cell(v)
}

// FieldsOf returns a value as JSON has it.
func (k *Key) FieldsOf(v *Value) []table.Field {
	if k.Fields != nil {
		return k.Fields(v)
	}
	return textField(k.Name, v.Name)
}

// textField returns a field, or none for an unknown value.
func textField(name, text string) []table.Field {
	if text == "" {
		return nil
	}
	return []table.Field{table.TextField(name, text)}
}

// List is some keys in order.
type List []*Key

// Has reports whether a key is in the list.
func (l List) Has(k *Key) bool { return slices.Contains(l, k) }

// Zooms reports whether a key of the list has one of some zooms.
func (l List) Zooms(zooms ...Zoom) bool {
	return slices.ContainsFunc(l, func(k *Key) bool { return slices.Contains(zooms, k.Zoom) })
}

// Needs returns what the keys need together.
func (l List) Needs() (all Needs) {
	for _, k := range l {
		all.Addresses = all.Addresses || k.Needs.Addresses
		all.Stacks = all.Stacks || k.Needs.Stacks
		all.Locks = all.Locks || k.Needs.Locks
		all.Field |= k.Needs.Field
	}
	return all
}

// Lacks returns a note for each key whose field a recording does not have.
func (l List) Lacks(h *perffile.Header) (notes []string) {
	for _, k := range l {
		if k.Needs.Field != 0 && !resolve.SamplesHave(h, k.Needs.Field) {
			notes = append(notes, k.Needs.Lack)
		}
	}
	return notes
}

// AreFlat reports whether the list has a key that is Flat, and none of frames.
func (l List) AreFlat() bool {
	_, ofFrames := l.Split()
	return len(ofFrames) == 0 && slices.ContainsFunc(l, func(k *Key) bool { return k.Flat })
}
