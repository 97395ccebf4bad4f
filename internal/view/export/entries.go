package export

import (
	"iter"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Entry is the sum of the samples with one context and one stack.
type Entry struct {
	resolve.Weight
	Context int32 // index into Contexts
	// A stack is kept in two parts, since many differ only in where the sample landed.
	leaf, callers int32
}

// Leaf returns the frame in which the samples landed, as an index into Frames.
func (e *Entry) Leaf() int32 { return e.leaf }

// Entries is a list in blocks: one array would be held twice whenever it grew.
type Entries struct {
	blocks [][]Entry
	count  int32
}

const entriesPerBlock = 1 << 10

// Len returns the number of entries.
func (l *Entries) Len() int { return int(l.count) }

// At returns the entry with an index.
func (l *Entries) At(i int32) *Entry {
	return &l.blocks[uint32(i)/entriesPerBlock][uint32(i)%entriesPerBlock]
}

// All yields the entries with their indexes.
func (l *Entries) All() iter.Seq2[int32, *Entry] {
	return func(yield func(int32, *Entry) bool) {
		for i := range l.count {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

func (l *Entries) append(e Entry) {
	if l.count%entriesPerBlock == 0 {
		l.blocks = append(l.blocks, make([]Entry, entriesPerBlock))
	}
	*l.At(l.count) = e
	l.count++
}
