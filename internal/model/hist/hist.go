// Package hist adds samples up into rows, by any keys, and gives each row its call tree.
package hist

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/relay"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Options configures a Histogram.
type Options struct {
	Keys   keys.List
	Reader *keys.Reader
	// Children also charges a sample to the rows of its callers.
	Children bool
	// Stacks keeps the distinct call stacks, which Tree needs.
	Stacks bool
	// StackKey is what tells their frames apart.
	StackKey StackKey
}

// Histogram sums up the samples of one event. Once it has seen a sample's
// frames, adding another like it allocates nothing.
//
// A row is a context, which is a sample's values for the keys of samples, and a
// place, which is a frame's values for the others.
type Histogram struct {
	opts Options

	contexts, places *keys.Tuples
	classes          classTable
	frames           frameIndex
	rowAt            intmap.Map[int32] // by context and place; row index + 1
	rows             []*Row
	own              ownSums
	sum              resolve.Weight

	// Whatever walks whole stacks needs only numbers, so another core does it.
	pending relay.Relay[stackBatch]
	sums    stackSums
	starts  startIndex
}

// New returns an empty Histogram.
func New(opts Options) *Histogram {
	ofSamples, ofFrames := opts.Keys.Split()
	return &Histogram{
		opts: opts, classes: newClassTable(opts), sums: stackSums{children: opts.Children, keep: opts.Stacks},
		contexts: keys.NewTuples(opts.Reader, ofSamples), places: keys.NewTuples(opts.Reader, ofFrames),
	}
}

// Sum returns the weight of all samples added.
func (h *Histogram) Sum() resolve.Weight { return h.sum }

// Add adds a sample, unless a key leaves it out.
func (h *Histogram) Add(s *resolve.Sample) {
	tuple, selected := h.contexts.OfSample(s)
	if !selected {
		return
	}
	h.sum.Add(s.Weight())
	context := uint64(tuple) << 32
	id, inKernel := s.LeafID()
	leaf, known := h.frames.recent(context | uint64(h.classes.byLocation.Get(id)))
	if !known {
		leaf = h.findFrame(context, s, s.Leaf, 0)
	}
	h.own.add(s, leaf.row, inKernel)
	if len(s.Stack) > 0 && (h.opts.Children || h.opts.Stacks) {
		h.addStack(s, context, leaf.row)
	}
}

func (h *Histogram) findFrame(context uint64, s *resolve.Sample, l *resolve.Location, depth int) frame {
	classNumber := h.classOf(l)
	if f, known := h.frames.get(context | uint64(classNumber)); known {
		return f
	}
	class := h.classes.list[classNumber]
	row := h.rowAt.Get(context|uint64(class.place)) - 1
	if row < 0 {
		row = int32(len(h.rows))
		h.rowAt.Put(context|uint64(class.place), row+1)
		h.rows = append(h.rows, &Row{
			Example: keys.ExampleOf(s, l), histogram: h, context: uint32(context >> 32), place: class.place, index: row, depth: int32(depth),
		})
		h.own.byRow = append(h.own.byRow, ownCounts{})
	}
	if !class.excluded {
		h.rows[row].shown = true
	}
	return h.frames.add(context|uint64(classNumber), row, class.label)
}

func (h *Histogram) total(row int32) resolve.Weight {
	w := h.own.byRow[row].weight
	w.Add(h.sums.inherited[row].weight)
	return w
}

// Rows returns the rows that have samples, heaviest first. The next call updates them in place.
func (h *Histogram) Rows() []*Row {
	h.settle()
	rows := make([]*Row, 0, len(h.rows))
	for i, row := range h.rows {
		own := &h.own.byRow[i]
		row.Counts = Counts{Self: own.weight, Total: h.total(row.index), BPF: own.bpf, KernelPeriod: own.kernelPeriod, LockPeriod: own.lockPeriod}
		if row.Total.Samples > 0 && row.shown {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, h.compare)
	return rows
}

func (h *Histogram) compare(a, b *Row) int {
	if a.Total.Period != b.Total.Period {
		return cmp.Compare(b.Total.Period, a.Total.Period)
	}
	if h.opts.Children && a.depth != b.depth {
		return cmp.Compare(b.depth, a.depth) // callers before their callees
	}
	for _, k := range h.opts.Keys {
		if order := a.CompareBy(k, b); order != 0 {
			return order
		}
	}
	return cmp.Compare(a.index, b.index)
}
