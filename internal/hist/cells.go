package hist

import (
	"github.com/bpfprof/bpfprof/internal/intmap"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

// cell is what a frame comes to in one context: its row, and its frame in call trees.
type cell struct {
	row  int32
	site int32 // counts from 1
}

// cellIndex finds the cell of a context (the high half of a key) and a
// Location.ID. It is the only table that a known frame touches.
type cellIndex struct {
	all intmap.Map[cell]
	// front is a direct-mapped cache. Hashing would scatter the locations over
	// memory, but their IDs are dense, and the busiest come first.
	front []keyedCell
}

type keyedCell struct {
	key uint64
	cell
}

func (x *cellIndex) slot(key uint64) uint64 {
	const contextStride = 40503
	return (key + key>>32*contextStride) & uint64(len(x.front)-1)
}

func (x *cellIndex) recent(key uint64) (cell, bool) {
	if i := x.slot(key); i < uint64(len(x.front)) && x.front[i].key == key {
		return x.front[i].cell, true
	}
	return cell{}, false
}

func (x *cellIndex) get(key uint64) (cell, bool) {
	c := x.all.Get(key)
	if c.site != 0 {
		x.front[x.slot(key)] = keyedCell{key, c}
	}
	return c, c.site != 0
}

func (x *cellIndex) put(key uint64, c cell) {
	if x.all.Put(key, c); x.all.Len() > len(x.front) {
		x.front = make([]keyedCell, max(64, 2*len(x.front)))
	}
	x.front[x.slot(key)] = keyedCell{key, c}
}

// placeTable numbers distinct Places, from 1.
type placeTable struct {
	numbers    map[Place]int32
	byFunction map[*resolve.Function]int32
	byLocation intmap.Map[int32]
}

// number returns the number of placeOf(l). wholeFunction says that this is the
// same all through a function.
func (t *placeTable) number(l *resolve.Location, wholeFunction bool, placeOf func(*resolve.Location) Place) int32 {
	if t.numbers == nil {
		t.numbers, t.byFunction = map[Place]int32{}, map[*resolve.Function]int32{}
	}
	wholeFunction = wholeFunction && l.Function != nil
	n := t.byLocation.Get(uint64(l.ID))
	if wholeFunction {
		n = t.byFunction[l.Function]
	}
	if n != 0 {
		return n
	}
	place := placeOf(l)
	if n = t.numbers[place]; n == 0 {
		n = int32(len(t.numbers)) + 1
		t.numbers[place] = n
	}
	if wholeFunction {
		t.byFunction[l.Function] = n
	} else {
		t.byLocation.Put(uint64(l.ID), n)
	}
	return n
}

// StackKey says when two frames of a call tree are the same.
type StackKey uint8

// The stack keys.
const (
	ByFunction StackKey = iota
	BySourceLine
	ByAddress
)

// siteTable numbers the frames that call trees tell apart.
type siteTable struct {
	places placeTable
	first  []*resolve.Location // the first location of each site, by number - 1
}

func (t *siteTable) of(l *resolve.Location, key StackKey) int32 {
	site := t.places.number(l, key == ByFunction, func(l *resolve.Location) Place {
		place := Place{Object: l.Object.Name}
		place.identifyFunction(l)
		switch {
		case key == BySourceLine:
			place.SourceLine = SourceLine(l)
		case key == ByAddress && l.Function != nil:
			place.start += l.Addr - l.Function.Start
		}
		return place
	})
	if int(site) > len(t.first) {
		t.first = append(t.first, l)
	}
	return site
}
