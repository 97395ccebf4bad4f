package hist

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// stackBatch is the stacks of some samples, end to end.
type stackBatch struct {
	samples []batchedSample
	cells   []cell
	rows    int // how many rows there are
}

type batchedSample struct {
	weight         resolve.Weight
	leafRow, depth int32
	hash           uint64
}

// batchCells makes a batch worth waking another core for.
const batchCells = 32 << 10

// stackSums charges samples to their callers, and holds each distinct stack
// once. Call trees are built from those later, and only for the rows shown.
type stackSums struct {
	children, keep bool

	inherited []inheritedCounts // by row
	serial    uint64

	stacks []stack
	byHash intmap.Map[int32] // index + 1
	block  []int32           // where the next stack's cells go
	found  []int32
}

type inheritedCounts struct {
	weight     resolve.Weight
	lastSample uint64 // so that recursion counts once
}

type stack struct {
	cells   []int32 // their numbers, innermost first
	weight  resolve.Weight
	leafRow int32
}

// add takes in a batch, and empties it.
func (t *stackSums) add(batch *stackBatch) {
	t.inherited = append(t.inherited, make([]inheritedCounts, max(0, batch.rows-len(t.inherited)))...)
	rest := batch.cells
	for i := range batch.samples {
		s := &batch.samples[i]
		cells := rest[:s.depth]
		if rest = rest[s.depth:]; t.children {
			t.inherit(s, cells)
		}
		if t.keep {
			s.hash = hashStack(s.leafRow, cells)
		}
	}
	if t.keep {
		t.keepStacks(batch)
	}
	batch.samples, batch.cells = batch.samples[:0], batch.cells[:0]
}

func (t *stackSums) inherit(s *batchedSample, cells []cell) {
	t.serial++
	t.inherited[s.leafRow].lastSample = t.serial
	for _, c := range cells {
		if row := &t.inherited[c.row]; row.lastSample != t.serial {
			row.lastSample = t.serial
			row.weight.Add(s.weight)
		}
	}
}

func hashStack(leafRow int32, cells []cell) uint64 {
	const prime = 0x9e3779b97f4a7c15
	hash := uint64(leafRow) + 1
	for _, c := range cells {
		hash = (hash ^ hash>>29 ^ uint64(c.number)) * prime
	}
	return hash
}

func (t *stackSums) keepStacks(batch *stackBatch) {
	// The table is far larger than any cache. Looking all stacks up in a loop
	// of its own lets the processor wait for many of them at once.
	t.found = t.found[:0]
	for i := range batch.samples {
		t.found = append(t.found, t.byHash.Get(batch.samples[i].hash))
	}
	rest := batch.cells
	for i := range batch.samples {
		s := &batch.samples[i]
		cells := rest[:s.depth]
		rest = rest[s.depth:]
		if t.found[i] == 0 || !t.stacks[t.found[i]-1].absorb(s, cells) {
			t.insert(s, cells)
		}
	}
}

func (s *stack) absorb(sample *batchedSample, cells []cell) bool {
	same := s.leafRow == sample.leafRow && slices.EqualFunc(s.cells, cells, func(n int32, c cell) bool { return n == c.number })
	if same {
		s.weight.Add(sample.weight)
	}
	return same
}

func (t *stackSums) insert(s *batchedSample, cells []cell) {
	const blockSize = 64 << 10
	hash := s.hash
	for ; t.byHash.Get(hash) != 0; hash++ {
		if t.stacks[t.byHash.Get(hash)-1].absorb(s, cells) {
			return
		}
	}
	if len(cells) > cap(t.block)-len(t.block) {
		t.block = make([]int32, 0, max(len(cells), min(blockSize, 2*cap(t.block)+256)))
	}
	start := len(t.block)
	for _, c := range cells {
		t.block = append(t.block, c.number)
	}
	if len(t.stacks) == cap(t.stacks) {
		t.stacks = slices.Grow(t.stacks, len(t.stacks)/2)
	}
	t.stacks = append(t.stacks, stack{t.block[start:], s.weight, s.leafRow})
	t.byHash.Put(hash, int32(len(t.stacks)))
}
