package resolve

import (
	"slices"
	"sort"
)

// mapping places part of an Object in a process.
type mapping struct {
	start, size uint64
	bias        uint64 // an address minus bias is an address of the object
	object      *Object
}

func (m *mapping) holds(addr uint64) bool { return addr-m.start < m.size }

func (m *mapping) end() uint64 { return m.start + m.size }

// addressSpace is a process's mappings, sorted and disjoint.
type addressSpace struct {
	list   []mapping
	shared bool // with a parent or child, until either changes
	recent int  // the index that findAgain found last
}

func (a *addressSpace) share() addressSpace {
	a.shared = true
	return *a
}

// find returns the mapping that holds addr, or nil. It is valid until the next add.
func (a *addressSpace) find(addr uint64) *mapping {
	if i := a.search(addr); i >= 0 {
		return &a.list[i]
	}
	return nil
}

// findAgain is find for the Session's own goroutine, and quick if the answer is the same as last time.
func (a *addressSpace) findAgain(addr uint64) *mapping {
	if a.recent >= len(a.list) || !a.list[a.recent].holds(addr) {
		i := a.search(addr)
		if i < 0 {
			return nil
		}
		a.recent = i
	}
	return &a.list[a.recent]
}

func (a *addressSpace) search(addr uint64) int {
	low, high := 0, len(a.list)
	for low < high {
		middle := int(uint(low+high) >> 1)
		switch m := &a.list[middle]; {
		case m.holds(addr):
			return middle
		case addr < m.start:
			high = middle
		default:
			low = middle + 1
		}
	}
	return -1
}

// add maps m over whatever was there, as mmap does.
func (a *addressSpace) add(m mapping) {
	if m.size = min(m.size, 1<<64-1-m.start); m.size == 0 {
		return
	}
	if a.shared {
		a.list, a.shared = slices.Clone(a.list), false
	}
	first := sort.Search(len(a.list), func(i int) bool { return a.list[i].end() > m.start })
	last := sort.Search(len(a.list), func(i int) bool { return a.list[i].start >= m.end() })
	pieces := make([]mapping, 0, 3)
	if first < last && a.list[first].start < m.start {
		below := a.list[first]
		below.size = m.start - below.start
		pieces = append(pieces, below)
	}
	pieces = append(pieces, m)
	if first < last && a.list[last-1].end() > m.end() {
		above := a.list[last-1]
		above.start, above.size = m.end(), above.end()-m.end()
		pieces = append(pieces, above)
	}
	a.list = slices.Replace(a.list, first, last, pieces...)
}
