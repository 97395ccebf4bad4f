// Package export writes profiles in other tools' formats. All of them are made
// from one [Table] of distinct call stacks.
package export

import (
	"github.com/bpfprof/bpfprof/internal/base/intern"
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Detail says when two frames are the same.
type Detail uint8

// The levels of detail.
const (
	ByAddress Detail = iota
	// ByFunction also merges across recordings and across the loads of a program.
	// The unnamed code of an object is one frame.
	ByFunction
)

// Table holds each distinct frame, call stack and context once, and sums up the
// samples that share them. The samples may come from several Sessions, one after
// the other. The zero value is ready to use, and a sample like an earlier one
// allocates nothing.
type Table struct {
	Detail Detail
	// Frames has the first location seen of each frame.
	Frames   []*resolve.Location
	Contexts []Context
	Entries  Entries

	frameAt    intmap.Map[knownFrame] // by Location.ID, which Sessions reuse
	functions  map[functionKey]int32
	contexts   map[Context]int32
	recent     int32        // the latest sample's context
	callers    intern.Lists // innermost first
	entries    intern.Index
	newCallers []int32
}

// Context is what a sample has besides its stack.
type Context struct {
	Event  *perffile.Event
	Thread *resolve.Thread
	Load   *resolve.Load // nil outside BPF
}

type knownFrame struct {
	location *resolve.Location
	index    int32
}

type functionKey struct {
	object, name, program, tag string
	kind                       resolve.Kind
	inlined                    bool
}

// InHelper reports whether an entry's samples are in kernel code that a BPF program called.
func (t *Table) InHelper(e *Entry) bool {
	return t.Contexts[e.Context].Load != nil && t.Frames[e.leaf].Object.Load == nil
}

// Add adds a sample and returns the index of its entry.
func (t *Table) Add(s *resolve.Sample) int32 {
	leaf, callers := splitStack(s)
	e := Entry{Context: t.context(s), leaf: t.frame(leaf), callers: t.callersOf(callers)}
	i, isNew := t.entries.Number(intern.Hash(e.Context, e.leaf, e.callers), func(i int32) bool {
		known := t.Entries.At(i)
		return known.Context == e.Context && known.leaf == e.leaf && known.callers == e.callers
	})
	if isNew {
		t.Entries.append(e)
	}
	t.Entries.At(i).Add(s.Weight())
	return i
}

// Seal frees what only Add needs, which must not be called again.
func (t *Table) Seal() {
	t.frameAt, t.entries, t.functions, t.contexts = intmap.Map[knownFrame]{}, intern.Index{}, nil, nil
}

// AppendStack appends an entry's stack, innermost first, as indexes into Frames.
// It has at least one frame: where the samples landed.
func (t *Table) AppendStack(stack []int32, e *Entry) []int32 {
	return append(append(stack, e.leaf), t.callers.At(e.callers)...)
}

// splitStack makes sure that a stack starts at the sampled address. The call
// chain of a precise event starts a little later, and one may lack kernel frames.
func splitStack(s *resolve.Sample) (leaf *resolve.Location, callers []resolve.Frame) {
	if len(s.Stack) == 0 {
		return s.Leaf, nil
	}
	switch first := s.Stack[0]; {
	case first.Object == s.Leaf.Object && first.Addr == s.Leaf.Addr:
		return first.Location, s.Stack[1:]
	case first.Function != nil && first.Function == s.Leaf.Function:
		return s.Leaf, s.Stack[1:]
	}
	return s.Leaf, s.Stack
}

func (t *Table) context(s *resolve.Sample) int32 {
	c := Context{s.Event, s.Thread, s.Load}
	if t.contexts == nil {
		t.contexts = map[Context]int32{}
	} else if t.Contexts[t.recent] == c {
		return t.recent
	}
	i, known := t.contexts[c]
	if !known {
		i = int32(len(t.Contexts))
		t.Contexts, t.contexts[c] = append(t.Contexts, c), i
	}
	t.recent = i
	return i
}

func (t *Table) frame(l *resolve.Location) int32 {
	if known := t.frameAt.Get(uint64(l.ID)); known.location == l {
		return known.index
	}
	i := int32(len(t.Frames))
	if t.Detail == ByFunction {
		i = t.function(l, i)
	}
	if int(i) == len(t.Frames) {
		t.Frames = append(t.Frames, l)
	}
	t.frameAt.Put(uint64(l.ID), knownFrame{l, i})
	return i
}

// function returns the frame of a location's function, which is next if it is new.
func (t *Table) function(l *resolve.Location, next int32) int32 {
	key := functionKey{object: l.Object.Name, kind: l.Object.Kind}
	if f := l.Function; f != nil {
		key.name, key.inlined = f.Name, f.Inlined
	}
	if load := l.Object.Load; load != nil {
		key.program, key.tag = load.Name(), load.Tag
	}
	if i, known := t.functions[key]; known {
		return i
	}
	if t.functions == nil {
		t.functions = map[functionKey]int32{}
	}
	t.functions[key] = next
	return next
}

func (t *Table) callersOf(frames []resolve.Frame) int32 {
	list := t.newCallers[:0]
	for _, f := range frames {
		known := t.frameAt.Get(uint64(f.LocationID()))
		if known.location != f.Location {
			known.index = t.frame(f.Location)
		}
		list = append(list, known.index)
	}
	t.newCallers = list
	return t.callers.Number(list)
}
