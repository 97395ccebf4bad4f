package stacks

import (
	"iter"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/prefetch"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Table holds each distinct pair of a context and a stack once. Both are numbers
// that its user gives out. It holds no pointers, since a recording has millions
// of entries. The zero value is ready to use.
type Table struct {
	// ShareCallers stores once the callers of stacks that differ only in their
	// leaf. That pays where addresses are told apart.
	ShareCallers bool

	entries [][]Entry // in blocks: one array would be held twice whenever it grew
	count   int32
	byHash  hashIndex

	frames        frameBlocks
	sharedCallers []span
	callersByHash hashIndex
}

// Entry is the sum of the samples with one context and one stack.
type Entry struct {
	resolve.Weight
	Context int32
	Leaf    int32 // the innermost frame
	callers span
}

// Batch is some samples, with their stacks end to end.
type Batch struct {
	Samples []Sample
	Frames  []int32 // innermost first
}

// Sample is a sample in a Batch.
type Sample struct {
	resolve.Weight
	Context int32
	Depth   int32 // the number of its frames, which is at least one
	Entry   int32 // set by Table.Add
	hash    uint32
}

// AddSample adds the sample whose frames are the last of Frames.
func (b *Batch) AddSample(weight resolve.Weight, context int32, depth int) {
	// Filling it in place spares a copy that would stall on the stores before it.
	b.Samples = append(b.Samples, Sample{})
	s := &b.Samples[len(b.Samples)-1]
	s.Weight = weight
	s.Context = context
	s.Depth = int32(depth)
}

// IsFull reports whether the batch is worth waking another core for.
func (b *Batch) IsFull() bool { return len(b.Frames) >= 32<<10 || len(b.Samples) >= 4<<10 }

// Reset empties the batch, and keeps its memory.
func (b *Batch) Reset() {
	b.Samples = b.Samples[:0]
	b.Frames = b.Frames[:0]
}

// All yields each sample with its frames.
func (b *Batch) All() iter.Seq2[*Sample, []int32] {
	return func(yield func(*Sample, []int32) bool) {
		rest := b.Frames
		for i := range b.Samples {
			s := &b.Samples[i]
			if !yield(s, rest[:s.Depth]) {
				return
			}
			rest = rest[s.Depth:]
		}
	}
}

// Add adds the samples of a batch, and tells each its entry.
func (t *Table) Add(batch *Batch) {
	for s, frames := range batch.All() {
		s.hash = hashOf(s.Context, frames)
	}
	// The index is far larger than any cache. Looking all stacks up in a loop
	// of its own lets the processor wait for many of them at once.
	for i := range batch.Samples {
		batch.Samples[i].Entry = t.byHash.guess(batch.Samples[i].hash)
	}
	for i := range batch.Samples {
		if entry := batch.Samples[i].Entry; entry >= 0 {
			prefetch.Value(t.At(entry))
		}
	}
	for i := range batch.Samples {
		if entry := batch.Samples[i].Entry; entry >= 0 {
			prefetch.Slice(t.Callers(t.At(entry)))
		}
	}
	for s, frames := range batch.All() {
		if s.Entry < 0 || !t.holds(s.Entry, s.Context, frames) {
			s.Entry = t.entryFor(s, frames)
		}
		t.At(s.Entry).Add(s.Weight)
	}
}

func (t *Table) holds(entry, context int32, frames []int32) bool {
	e := t.At(entry)
	return e.Context == context && e.Leaf == frames[0] && slices.Equal(t.Callers(e), frames[1:])
}

const entriesPerBlock = 1 << 10

func (t *Table) entryFor(s *Sample, frames []int32) int32 {
	entry, isNew := t.byHash.number(s.hash, func(entry int32) bool { return t.holds(entry, s.Context, frames) })
	if !isNew {
		return entry
	}
	if t.count%entriesPerBlock == 0 {
		t.entries = append(t.entries, make([]Entry, entriesPerBlock))
	}
	t.count++
	*t.At(entry) = Entry{Context: s.Context, Leaf: frames[0], callers: t.storeCallers(frames[1:])}
	return entry
}

func (t *Table) storeCallers(callers []int32) span {
	if !t.ShareCallers {
		return t.frames.add(callers)
	}
	same := func(n int32) bool { return slices.Equal(t.frames.at(t.sharedCallers[n]), callers) }
	n, isNew := t.callersByHash.number(hashOf(0, callers), same)
	if isNew {
		t.sharedCallers = append(t.sharedCallers, t.frames.add(callers))
	}
	return t.sharedCallers[n]
}

// Seal frees what only Add needs, which must not be called again.
func (t *Table) Seal() {
	t.byHash = hashIndex{}
	t.callersByHash = hashIndex{}
	t.sharedCallers = nil
}

// Len returns the number of entries.
func (t *Table) Len() int { return int(t.count) }

// At returns the entry with an index.
func (t *Table) At(i int32) *Entry {
	return &t.entries[uint32(i)/entriesPerBlock][uint32(i)%entriesPerBlock]
}

// All yields the entries with their indexes, in the order in which they were first seen.
func (t *Table) All() iter.Seq2[int32, *Entry] {
	return func(yield func(int32, *Entry) bool) {
		for i := range t.count {
			if !yield(i, t.At(i)) {
				return
			}
		}
	}
}

// Callers returns an entry's frames after its leaf, innermost first. They must not be changed.
func (t *Table) Callers(e *Entry) []int32 { return t.frames.at(e.callers) }

// AppendStack appends all of an entry's frames, innermost first.
func (t *Table) AppendStack(stack []int32, e *Entry) []int32 {
	return append(append(stack, e.Leaf), t.Callers(e)...)
}

// Depth returns the number of an entry's frames.
func (e *Entry) Depth() int32 { return int32(e.callers.length) + 1 }
