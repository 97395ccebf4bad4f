package hist

import "github.com/bpfprof/bpfprof/internal/base/intmap"

// cell is what a kind of frame comes to in one context.
type cell struct {
	number int32 // counts from 1
	row    int32
}

// cellIndex finds the cell of a context (the high half of a key) and a kind.
type cellIndex struct {
	all intmap.Map[cell]
	// front is a direct-mapped cache. Hashing would scatter the kinds over
	// memory, but their numbers are dense, and the busiest come first.
	front []keyedCell
	// These are by number. The site is the cell's frame in call trees.
	rows, sites []int32
}

type keyedCell struct {
	notKey uint64 // inverted, so that an empty slot matches none
	cell
}

func (x *cellIndex) slot(key uint64) uint64 {
	const contextStride = 40503
	return (key + key>>32*contextStride) & uint64(len(x.front)-1)
}

func (x *cellIndex) recent(key uint64) (cell, bool) {
	if i := x.slot(key); i < uint64(len(x.front)) && x.front[i].notKey == ^key {
		return x.front[i].cell, true
	}
	return cell{}, false
}

func (x *cellIndex) get(key uint64) (cell, bool) {
	c := x.all.Get(key)
	if c.number != 0 {
		x.front[x.slot(key)] = keyedCell{^key, c}
	}
	return c, c.number != 0
}

func (x *cellIndex) add(key uint64, row, site int32) cell {
	if x.rows == nil {
		x.rows, x.sites = []int32{0}, []int32{0}
	}
	c := cell{int32(len(x.rows)), row}
	x.rows, x.sites = append(x.rows, row), append(x.sites, site)
	if x.all.Put(key, c); x.all.Len() > len(x.front) {
		x.front = make([]keyedCell, max(64, 2*len(x.front)))
	}
	x.front[x.slot(key)] = keyedCell{^key, c}
	return c
}
