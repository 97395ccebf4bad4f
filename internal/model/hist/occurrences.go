package hist

import (
	"math"
	"slices"
)

// occurrenceIndex says where each row's call tree starts in each stack.
type occurrenceIndex struct {
	opts    TreeOptions
	samples uint64 // how many had been added when it was built
	byRow   [][]walk
}

// walk is what is left of one stack on the way down a tree.
type walk struct {
	stack int32
	next  int32 // index into its cells; out of range at the end
}

// occurrences returns the index for opts. It visits the stacks in the order in
// which they are stored, where a search for each row would jump all over memory.
func (h *Histogram) occurrences(opts TreeOptions) *occurrenceIndex {
	index := &h.index
	if index.byRow != nil && index.samples == h.sum.Samples && index.opts == opts {
		return index
	}
	*index = occurrenceIndex{opts: opts, samples: h.sum.Samples, byRow: make([][]walk, len(h.rows))}
	// Counting first spares the copies that growing millions of entries would leave behind.
	counts := make([]int32, len(h.rows))
	h.visitOccurrences(opts, func(row int32, _ walk) { counts[row]++ })
	for row, count := range counts {
		index.byRow[row] = make([]walk, 0, count)
	}
	h.visitOccurrences(opts, func(row int32, w walk) { index.byRow[row] = append(index.byRow[row], w) })
	return index
}

// visitOccurrences finds each row's first frame in each stack, in the direction of opts.
func (h *Histogram) visitOccurrences(opts TreeOptions, visit func(row int32, w walk)) {
	const unwanted = math.MaxInt32
	lastStack := slices.Repeat([]int32{-1}, len(h.rows))
	for row := range lastStack {
		if h.total(int32(row)).Period < opts.MinPeriod {
			lastStack[row] = unwanted
		}
	}
	step := opts.step()
	for i := range int32(len(h.sums.stacks)) {
		s := &h.sums.stacks[i]
		start := func(row, at int32) {
			if lastStack[row] < i {
				lastStack[row] = i
				visit(row, walk{i, at})
			}
		}
		first := int32(0)
		if opts.Callees {
			first = int32(len(s.cells)) - 1
		}
		if opts.WholeOwnStacks {
			start(s.leafRow, first)
		}
		for at := first; uint(at) < uint(len(s.cells)); at += step {
			if row := h.cells.rows[s.cells[at]]; h.opts.Children || row == s.leafRow {
				start(row, at)
			}
		}
		start(s.leafRow, 0) // in case the stack lacks the sampled address
	}
}
