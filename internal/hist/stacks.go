package hist

import (
	"iter"
	"slices"

	"github.com/bpfprof/bpfprof/internal/intmap"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

// StackKey says when two frames of a call tree are the same.
type StackKey uint8

// The stack keys.
const (
	ByFunction StackKey = iota
	BySourceLine
	ByAddress
)

// stackTable holds each distinct stack once, as a run of cells. Call trees
// are built from it later, and only for the rows that are shown.
type stackTable struct {
	sites     []*resolve.Location // the frames that trees tell apart
	siteByKey map[Place]int32
	siteOf    intmap.Map[int32] // by Location.ID; index + 1
	cells     []cell            // the first is unused
	cellAt    intmap.Map[int32] // by row and site

	stacks  []stack
	byHash  intmap.Map[int32] // index + 1
	block   []int32           // where the next stack's cells go
	scratch []int32

	occurrences occurrenceIndex
}

type cell struct{ row, site int32 }

type stack struct {
	cells   []int32 // innermost first
	weight  resolve.Weight
	leafRow int32
}

func (t *stackTable) cell(row int32, l *resolve.Location, key StackKey) int32 {
	if t.cells == nil {
		t.cells, t.siteByKey = make([]cell, 1), map[Place]int32{}
	}
	site := t.site(l, key)
	id := t.cellAt.Get(uint64(row)<<32 | uint64(site))
	if id == 0 {
		id = int32(len(t.cells))
		t.cells = append(t.cells, cell{row, site})
		t.cellAt.Put(uint64(row)<<32|uint64(site), id)
	}
	return id
}

func (t *stackTable) site(l *resolve.Location, key StackKey) int32 {
	if site := t.siteOf.Get(uint64(l.ID)); site != 0 {
		return site - 1
	}
	place := Place{Object: l.Object.Name}
	place.identifyFunction(l)
	switch {
	case key == BySourceLine:
		place.SourceLine = SourceLine(l)
	case key == ByAddress && l.Function != nil:
		place.start += l.Addr - l.Function.Start
	}
	site, known := t.siteByKey[place]
	if !known {
		site = int32(len(t.sites))
		t.sites, t.siteByKey[place] = append(t.sites, l), site
	}
	t.siteOf.Put(uint64(l.ID), site+1)
	return site
}

func (t *stackTable) add(leafRow int32, cells []int32, weight resolve.Weight) {
	const prime, blockSize = 0x9e3779b97f4a7c15, 64 << 10
	hash := uint64(leafRow) + 1
	for _, c := range cells {
		hash = (hash ^ hash>>29 ^ uint64(c)) * prime
	}
	for ; t.byHash.Get(hash) != 0; hash++ {
		if s := &t.stacks[t.byHash.Get(hash)-1]; s.leafRow == leafRow && slices.Equal(s.cells, cells) {
			s.weight.Add(weight)
			return
		}
	}
	if len(cells) > cap(t.block)-len(t.block) {
		t.block = make([]int32, 0, max(len(cells), min(blockSize, 2*cap(t.block)+256)))
	}
	start := len(t.block)
	t.block = append(t.block, cells...)
	t.stacks = append(t.stacks, stack{t.block[start:], weight, leafRow})
	t.byHash.Put(hash, int32(len(t.stacks)))
}

// Stack is one distinct call stack.
type Stack struct {
	Frames []*resolve.Location // innermost first
	Row    *Row                // of its leaf
	Weight resolve.Weight
}

// Stacks yields the stacks that were kept. Frames is reused from one to the next.
func (h *Histogram) Stacks() iter.Seq[Stack] {
	return func(yield func(Stack) bool) {
		t := &h.stacks
		var frames []*resolve.Location
		for _, s := range t.stacks {
			frames = frames[:0]
			for _, c := range s.cells {
				frames = append(frames, t.sites[t.cells[c].site])
			}
			if !yield(Stack{frames, h.rows[s.leafRow], s.weight}) {
				return
			}
		}
	}
}

// occurrenceIndex lists, for each row, the stacks that it has a share in.
type occurrenceIndex struct {
	byRow     [][]int32
	minPeriod uint64 // lighter rows were left out
	samples   uint64 // how many had been added
}

// stacksOf returns the stacks of a row whose total is at least minPeriod.
func (h *Histogram) stacksOf(row *Row, minPeriod uint64) []int32 {
	t := &h.stacks
	index := &t.occurrences
	if index.byRow != nil && index.samples == h.sum.Samples && index.minPeriod <= minPeriod {
		return index.byRow[row.index]
	}
	*index = occurrenceIndex{byRow: make([][]int32, len(h.rows)), minPeriod: minPeriod, samples: h.sum.Samples}
	wanted := make([]bool, len(h.rows))
	for i := range h.counts {
		wanted[i] = h.counts[i].total.Period >= minPeriod
	}
	note := func(row, stack int32) {
		if list := index.byRow[row]; len(list) == 0 || list[len(list)-1] != stack {
			index.byRow[row] = append(list, stack)
		}
	}
	for i, s := range t.stacks {
		if wanted[s.leafRow] {
			note(s.leafRow, int32(i))
		}
		if !h.opts.Children {
			continue
		}
		for _, c := range s.cells {
			if row := t.cells[c].row; wanted[row] {
				note(row, int32(i))
			}
		}
	}
	return index.byRow[row.index]
}
