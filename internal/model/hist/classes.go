package hist

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// StackKey says when two frames of a call tree are the same.
type StackKey uint8

// The stack keys.
const (
	ByFunction StackKey = iota
	BySourceLine
	ByAddress
)

// class is the locations that a Histogram does not tell apart. There are mostly as
// few classes as functions, so the tables by class stay in the processor's cache.
type class struct {
	place    uint32 // in rows
	label    int32  // in call trees
	excluded bool
}

// labelKey is what a StackKey tells apart.
type labelKey struct {
	function ident.Function
	address  uint64
	line     string
}

// classTable numbers classes and labels, each from 1.
type classTable struct {
	byLocation intmap.Dense[uint32]
	byFunction map[*resolve.Function]uint32 // nil if the addresses of a function differ
	numbers    map[class]uint32
	list       []class

	labels   map[labelKey]int32
	labelled []*resolve.Location // the first location of each label
}

func newClassTable(opts Options) classTable {
	t := classTable{numbers: map[class]uint32{}, list: []class{{}}, labels: map[labelKey]int32{}}
	if !opts.TellsAddresses() {
		t.byFunction = map[*resolve.Function]uint32{}
	}
	return t
}

// TellsAddresses reports whether the addresses within a function make a difference.
func (o *Options) TellsAddresses() bool {
	return o.Keys.Needs().Addresses || o.Stacks && o.StackKey != ByFunction
}

// classOf returns the number of a location's class.
func (h *Histogram) classOf(l *resolve.Location) uint32 {
	t := &h.classes
	number := t.byLocation.At(l.ID)
	wholeFunction := l.Function != nil && t.byFunction != nil
	if *number == 0 && wholeFunction {
		*number = t.byFunction[l.Function]
	}
	if *number != 0 {
		return *number
	}
	c := class{place: h.places.OfFrame(l), excluded: l.Excluded}
	if h.opts.Stacks {
		c.label = h.labelOf(l)
	}
	if t.numbers[c] == 0 {
		t.numbers[c] = uint32(len(t.list))
		t.list = append(t.list, c)
	}
	*number = t.numbers[c]
	if wholeFunction {
		t.byFunction[l.Function] = *number
	}
	return *number
}

func (h *Histogram) labelOf(l *resolve.Location) int32 {
	key := labelKey{function: ident.FunctionOf(l)}
	switch {
	case l.Function == nil:
		key.address = l.Addr
	case h.opts.StackKey == BySourceLine:
		key.line = h.opts.Reader.SourceLine(l)
	case h.opts.StackKey == ByAddress:
		key.address = l.Addr - l.Function.Start
	}
	t := &h.classes
	if t.labels[key] == 0 {
		h.opts.Reader.Functions.Add(l)
		t.labelled = append(t.labelled, l)
		t.labels[key] = int32(len(t.labelled))
	}
	return t.labels[key]
}
