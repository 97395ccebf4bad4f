package hist

import (
	"iter"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/base/relay"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
)

// TreeOptions shapes the call tree of a row, which starts at the row's frame.
type TreeOptions struct {
	calltree.Options
	// WholeOwnStacks starts the stacks of the row's own samples at their far end, as perf does.
	WholeOwnStacks bool
}

func (h *Histogram) builder(opts TreeOptions) calltree.Builder {
	return calltree.Builder{Options: opts.Options, Table: &h.sums.table, Labels: h.frames.labels, Frames: h.classes.labelled}
}

// Tree returns a row's call tree. It needs Options.Stacks.
func (h *Histogram) Tree(row *Row, opts TreeOptions) *calltree.Node {
	builder := h.builder(opts)
	return builder.Build(h.startsByRow(opts)[row.index])
}

// Trees yields the call trees of rows, which it builds on all cores, a few
// ahead. A nil row has an empty tree.
func (h *Histogram) Trees(rows []*Row, opts TreeOptions) iter.Seq2[int, *calltree.Node] {
	return func(yield func(int, *calltree.Node) bool) {
		starts := h.startsByRow(opts)
		builders := slices.Repeat([]calltree.Builder{h.builder(opts)}, runtime.GOMAXPROCS(0))
		var ahead relay.Relay[[]*calltree.Node]
		defer ahead.Wait()
		step := 32 * len(builders)
		for done := -step; done < len(rows); done += step {
			following := rows[min(done+step, len(rows)):min(done+2*step, len(rows))]
			ahead.Pass(func(trees *[]*calltree.Node) { *trees = buildTogether(builders, following, starts) })
			for i, tree := range *ahead.Batch() {
				if !yield(done+i, tree) {
					return
				}
			}
		}
	}
}

func buildTogether(builders []calltree.Builder, rows []*Row, starts [][]calltree.Start) []*calltree.Node {
	trees := make([]*calltree.Node, len(rows))
	var taken atomic.Int32
	var working sync.WaitGroup
	for i := range builders {
		working.Go(func() {
			for n := int(taken.Add(1)) - 1; n < len(rows); n = int(taken.Add(1)) - 1 {
				if rows[n] == nil {
					trees[n] = &calltree.Node{}
				} else {
					trees[n] = builders[i].Build(starts[rows[n].index])
				}
			}
		})
	}
	working.Wait()
	return trees
}

// startIndex says where each row's call tree starts in each stack.
type startIndex struct {
	opts    TreeOptions
	samples uint64 // how many had been added when it was built
	byRow   [][]calltree.Start
}

// startsByRow visits the stacks in the order in which they are stored, where a
// search for each row would jump all over memory.
func (h *Histogram) startsByRow(opts TreeOptions) [][]calltree.Start {
	h.settle()
	if h.starts.byRow != nil && h.starts.samples == h.sum.Samples && h.starts.opts == opts {
		return h.starts.byRow
	}
	// Counting first spares the copies that growing millions of entries would leave behind.
	const entriesPerCore, mostCores = 16 << 10, 8
	next := make([][]int32, min(runtime.GOMAXPROCS(0), 1+h.sums.table.Len()/entriesPerCore, mostCores)) // by part and row
	h.inParts(len(next), func(part int, from, to int32) {
		counts := make([]int32, len(h.rows))
		h.visitStarts(opts, from, to, func(row int32, _ calltree.Start) { counts[row]++ })
		next[part] = counts
	})
	byRow := make([][]calltree.Start, len(h.rows))
	for row := range byRow {
		var total int32
		for _, counts := range next {
			count := counts[row]
			counts[row] = total
			total += count
		}
		byRow[row] = make([]calltree.Start, total)
	}
	h.inParts(len(next), func(part int, from, to int32) {
		h.visitStarts(opts, from, to, func(row int32, start calltree.Start) {
			byRow[row][next[part][row]] = start
			next[part][row]++
		})
	})
	h.starts = startIndex{opts: opts, samples: h.sum.Samples, byRow: byRow}
	return byRow
}

// inParts divides the stacks evenly, and works on all parts at once.
func (h *Histogram) inParts(parts int, work func(part int, from, to int32)) {
	entries := h.sums.table.Len()
	var working sync.WaitGroup
	for part := range parts {
		working.Go(func() { work(part, int32(entries*part/parts), int32(entries*(part+1)/parts)) })
	}
	working.Wait()
}

// visitStarts finds each row's first frame in a range of the stacks, in the direction of opts.
func (h *Histogram) visitStarts(opts TreeOptions, from, to int32, visit func(row int32, start calltree.Start)) {
	const unwanted = math.MaxInt32
	lastEntry := slices.Repeat([]int32{-1}, len(h.rows))
	for row := range lastEntry {
		if h.total(int32(row)).Period < opts.MinPeriod {
			lastEntry[row] = unwanted
		}
	}
	step := opts.Step()
	var stack []int32
	for i := from; i < to; i++ {
		entry := h.sums.table.At(i)
		start := func(row, depth int32) {
			if lastEntry[row] < i {
				lastEntry[row] = i
				visit(row, calltree.Start{Entry: i, Depth: depth})
			}
		}
		ownRow, first := entry.Context, int32(0)
		if opts.Callees {
			first = entry.Depth() - 1
		}
		if opts.WholeOwnStacks {
			start(ownRow, first)
		}
		stack = h.sums.table.AppendStack(stack[:0], entry)
		for depth := first; uint(depth) < uint(len(stack)); depth += step {
			if row := h.frames.rows[stack[depth]]; h.opts.Children || row == ownRow {
				start(row, depth)
			}
		}
		start(ownRow, 0) // in case the stack lacks the sampled address
	}
}
