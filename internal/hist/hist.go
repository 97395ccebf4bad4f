// Package hist adds samples up: into rows by any keys, into call trees, and by BPF program.
package hist

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/intmap"
	"github.com/bpfprof/bpfprof/internal/perffile"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

// Options configures a Histogram.
type Options struct {
	Keys []Key
	// Children also charges a sample to the rows of its callers.
	Children bool
	// Stacks keeps the distinct call stacks, which Tree and Histogram.Stacks need.
	Stacks bool
	// StackKey is what tells their frames apart.
	StackKey StackKey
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
	// cellAt finds the cell of a context and a location. It is the only table
	// that a known frame touches, so it holds all that the frame needs.
	cellAt  intmap.Map[cellRef]
	places  map[Place]int32
	placeOf intmap.Map[int32] // by Location.ID; places count from 1
	rowAt   intmap.Map[int32] // by context and place; row index + 1
	rows    []*Row
	counts  []rowCounts // by row index; apart from rows, to stay in cache
	stacks  stackTable
	sum     resolve.Weight
}

// cellRef is a row together with a frame of a call tree. Cells count from 1.
type cellRef struct{ row, cell int32 }

type rowCounts struct {
	self, total  resolve.Weight
	kernelPeriod uint64
	lastSample   uint64 // so that recursion counts once
}

// New returns an empty Histogram.
func New(opts Options) *Histogram {
	h := &Histogram{opts: opts, places: map[Place]int32{}}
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
	leaf := h.cellAt.Get(context | uint64(s.Leaf.ID))
	if leaf.cell == 0 {
		leaf = h.newCell(context, s, s.Leaf, 0)
	}
	own := &h.counts[leaf.row]
	own.self.Add(weight)
	own.total.Add(weight)
	if own.lastSample = h.sum.Samples; s.Leaf.Object.Mode == perffile.ModeKernel {
		own.kernelPeriod += s.Period
	}
	if len(s.Stack) == 0 || !h.opts.Children && !h.opts.Stacks {
		return
	}
	cells, children, serial := h.stacks.scratch[:0], h.opts.Children, h.sum.Samples
	for depth, frame := range s.Stack {
		ref := h.cellAt.Get(context | uint64(frame.ID))
		if ref.cell == 0 {
			ref = h.newCell(context, s, frame.Location, depth)
		}
		if c := &h.counts[ref.row]; children && c.lastSample != serial {
			c.lastSample = serial
			c.total.Add(weight)
		}
		cells = append(cells, ref.cell)
	}
	if h.stacks.scratch = cells; h.opts.Stacks {
		h.stacks.add(leaf.row, cells, weight)
	}
}

func (h *Histogram) newCell(context uint64, s *resolve.Sample, l *resolve.Location, depth int) cellRef {
	key := context | uint64(h.place(l))
	row := h.rowAt.Get(key) - 1
	if row < 0 {
		row = int32(len(h.rows))
		h.rowAt.Put(key, row+1)
		h.rows = append(h.rows, &Row{
			Identity: Identity{h.contexts.list[context>>32], h.keys.placeOf(l)},
			Thread:   s.Thread, Location: l, index: row, depth: int32(depth),
		})
		h.counts = append(h.counts, rowCounts{})
	}
	if !l.Excluded {
		h.rows[row].shown = true
	}
	ref := cellRef{row, 1}
	if h.opts.Stacks {
		ref.cell = h.stacks.cell(row, l, h.opts.StackKey)
	}
	h.cellAt.Put(context|uint64(l.ID), ref)
	return ref
}

func (h *Histogram) place(l *resolve.Location) int32 {
	id := h.placeOf.Get(uint64(l.ID))
	if id == 0 {
		place := h.keys.placeOf(l)
		if id = h.places[place]; id == 0 {
			id = int32(len(h.places)) + 1
			h.places[place] = id
		}
		h.placeOf.Put(uint64(l.ID), id)
	}
	return id
}

// Rows returns the rows that have samples, heaviest first. The next call updates them in place.
func (h *Histogram) Rows() []*Row {
	rows := make([]*Row, 0, len(h.rows))
	for i, row := range h.rows {
		c := &h.counts[i]
		if row.Self, row.Total, row.KernelPeriod = c.self, c.total, c.kernelPeriod; row.Total.Samples > 0 && row.shown {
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
