// Package hist adds samples up: into rows by any keys, into call trees, and by BPF program.
package hist

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/relay"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Options configures a Histogram.
type Options struct {
	Keys []Key
	// Children also charges a sample to the rows of its callers.
	Children bool
	// Stacks keeps the distinct call stacks, which Tree needs.
	Stacks bool
	// StackKey is what tells their frames apart.
	StackKey StackKey
	// FullPaths keeps the directories of source files.
	FullPaths bool
	// Cgroup and Trace name a sample's values for KeyCgroup and KeyTrace.
	Cgroup func(id uint64) string
	Trace  func(*resolve.Sample) string
}

// Row is the sum of the samples that share an Identity.
type Row struct {
	Identity
	Self  resolve.Weight // samples taken here
	Total resolve.Weight // and, with Options.Children, in what it called
	// KernelPeriod is the part of Self that was in kernel mode.
	KernelPeriod uint64
	// Thread and Location are those of the row's first sample.
	Thread   *resolve.Thread
	Location *resolve.Location

	index int32
	depth int32 // of that first frame in its stack
	shown bool  // the filter admits one of its locations
}

// Histogram sums up the samples of one event. Once it has seen a sample's
// frames, adding another like it allocates nothing.
type Histogram struct {
	opts Options
	keys keySet

	contexts contexts
	kinds    kindTable
	cells    cellIndex
	rowAt    intmap.Map[int32] // by context and place; row index + 1
	rows     []*Row
	own      []ownCounts // by row index; apart from rows, to stay in cache
	sum      resolve.Weight

	// Whatever walks whole stacks needs only numbers, so another core does it.
	pending relay.Relay[stackBatch]
	sums    stackSums
	index   occurrenceIndex
}

type ownCounts struct {
	weight       resolve.Weight
	kernelPeriod uint64
}

// New returns an empty Histogram.
func New(opts Options) *Histogram {
	h := &Histogram{opts: opts, kinds: newKindTable()}
	h.sums.children, h.sums.keep = opts.Children, opts.Stacks
	for _, k := range opts.Keys {
		h.keys |= 1 << k
	}
	return h
}

// Sum returns the weight of all samples added.
func (h *Histogram) Sum() resolve.Weight { return h.sum }

// Add adds a sample.
func (h *Histogram) Add(s *resolve.Sample) {
	weight := s.Weight()
	h.sum.Add(weight)
	context := uint64(h.contexts.of(h, s)) << 32
	id, inKernel := s.LeafID()
	leaf, known := h.cells.recent(context | uint64(h.kinds.byLocation.Get(id)))
	if !known {
		leaf = h.findCell(context, s, s.Leaf, 0)
	}
	own := &h.own[leaf.row]
	if own.weight.Add(weight); inKernel {
		own.kernelPeriod += s.Period
	}
	if len(s.Stack) == 0 || !h.opts.Children && !h.opts.Stacks {
		return
	}
	batch := h.pending.Batch()
	cells := slices.Grow(batch.cells, len(s.Stack))[:len(batch.cells)+len(s.Stack)]
	added := cells[len(batch.cells):]
	for depth := h.fillKnown(added, s.Stack, context); depth < len(added); depth += h.fillKnown(added[depth:], s.Stack[depth:], context) {
		added[depth] = h.findCell(context, s, s.Stack[depth].Location, depth)
		depth++
	}
	batch.cells, batch.rows = cells, len(h.rows)
	batch.samples = append(batch.samples, batchedSample{weight: weight, leafRow: leaf.row, depth: int32(len(s.Stack))})
	if len(cells) >= batchCells {
		h.pending.Pass(h.sums.add)
	}
}

// fillKnown finds the cells of frames up to the first that is not at hand, and returns their number.
func (h *Histogram) fillKnown(cells []cell, frames []resolve.Frame, context uint64) int {
	cells = cells[:len(frames)]
	for i := range frames {
		c, known := h.cells.recent(context | uint64(h.kinds.byLocation.Get(frames[i].LocationID())))
		if !known {
			return i
		}
		cells[i] = c
	}
	return len(frames)
}

// settle brings the sums of the stacks up to date.
func (h *Histogram) settle() {
	h.pending.Wait()
	if batch := h.pending.Batch(); len(batch.samples) > 0 || len(h.sums.inherited) < len(h.rows) {
		batch.rows = len(h.rows)
		h.sums.add(batch)
	}
}

func (h *Histogram) total(row int32) resolve.Weight {
	w := h.own[row].weight
	w.Add(h.sums.inherited[row].weight)
	return w
}

func (h *Histogram) findCell(context uint64, s *resolve.Sample, l *resolve.Location, depth int) cell {
	kindNumber := h.kindOf(l)
	if c, known := h.cells.get(context | uint64(kindNumber)); known {
		return c
	}
	k := h.kinds.list[kindNumber]
	row := h.rowAt.Get(context|uint64(k.place)) - 1
	if row < 0 {
		row = int32(len(h.rows))
		h.rowAt.Put(context|uint64(k.place), row+1)
		h.rows = append(h.rows, &Row{
			Identity: Identity{h.contexts.list[context>>32], h.keys.placeOf(l, h.opts.FullPaths)},
			Thread:   s.Thread, Location: l, index: row, depth: int32(depth),
		})
		h.own = append(h.own, ownCounts{})
	}
	if !k.excluded {
		h.rows[row].shown = true
	}
	return h.cells.add(context|uint64(kindNumber), row, k.site)
}

// Rows returns the rows that have samples, heaviest first. The next call updates them in place.
func (h *Histogram) Rows() []*Row {
	h.settle()
	rows := make([]*Row, 0, len(h.rows))
	for i, row := range h.rows {
		row.Self, row.Total, row.KernelPeriod = h.own[i].weight, h.total(row.index), h.own[i].kernelPeriod
		if row.Total.Samples > 0 && row.shown {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, func(a, b *Row) int {
		order := cmp.Compare(b.Total.Period, a.Total.Period)
		if order == 0 && h.opts.Children {
			order = cmp.Compare(b.depth, a.depth) // callers before their callees
		}
		for _, k := range h.opts.Keys {
			if order != 0 {
				break
			}
			order = k.Compare(&a.Identity, &b.Identity)
		}
		return cmp.Or(order, cmp.Compare(a.index, b.index))
	})
	return rows
}
