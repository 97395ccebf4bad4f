package hist

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// StackKey says when two frames of a call tree are the same.
type StackKey uint8

// The stack keys.
const (
	ByFunction StackKey = iota
	BySourceLine
	ByAddress
)

// kind is all that a Histogram tells locations apart by. There are mostly as
// few kinds as functions, so the tables by kind stay in the processor's cache.
type kind struct {
	place    int32 // in rows
	site     int32 // in call trees
	excluded bool
}

// kindTable numbers kinds, places and sites, each from 1.
type kindTable struct {
	byLocation intmap.Dense[uint32]
	byFunction map[*resolve.Function]uint32 // where all of a function is of one kind
	numbers    map[kind]uint32
	list       []kind

	places, sites map[Place]int32
	siteFrames    []*resolve.Location // the first location of each site, by number - 1
}

func newKindTable() kindTable {
	return kindTable{
		byFunction: map[*resolve.Function]uint32{}, numbers: map[kind]uint32{}, list: []kind{{}},
		places: map[Place]int32{}, sites: map[Place]int32{},
	}
}

// kindOf returns the number of a location's kind.
func (h *Histogram) kindOf(l *resolve.Location) uint32 {
	t := &h.kinds
	known := t.byLocation.At(l.ID)
	wholeFunction := l.Function != nil && !h.keys.has(KeySourceLine, KeySourceFile) && (!h.opts.Stacks || h.opts.StackKey == ByFunction)
	if *known == 0 && wholeFunction {
		*known = t.byFunction[l.Function]
	}
	if *known != 0 {
		return *known
	}
	k := kind{place: number(t.places, h.keys.placeOf(l, h.opts.FullPaths)), excluded: l.Excluded}
	if h.opts.Stacks {
		if k.site = number(t.sites, h.opts.StackKey.placeOf(l, h.opts.FullPaths)); int(k.site) > len(t.siteFrames) {
			t.siteFrames = append(t.siteFrames, l)
		}
	}
	if *known = t.numbers[k]; *known == 0 {
		*known, t.list = uint32(len(t.list)), append(t.list, k)
		t.numbers[k] = *known
	}
	if wholeFunction {
		t.byFunction[l.Function] = *known
	}
	return *known
}

func number(numbers map[Place]int32, p Place) int32 {
	n := numbers[p]
	if n == 0 {
		n = int32(len(numbers)) + 1
		numbers[p] = n
	}
	return n
}

func (key StackKey) placeOf(l *resolve.Location, fullPath bool) Place {
	place := Place{Object: l.Object.Name}
	place.identifyFunction(l)
	switch {
	case key == BySourceLine:
		place.SourceLine = SourceLine(l, fullPath)
	case key == ByAddress && l.Function != nil:
		place.start += l.Addr - l.Function.Start
	}
	return place
}
