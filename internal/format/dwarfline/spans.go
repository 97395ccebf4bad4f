package dwarfline

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// spans maps address ranges, which may overlap, to values.
type spans[T any] []span[T]

type span[T any] struct {
	start, end uint64
	reach      uint64 // the highest end up to here
	value      T
}

// add leaves out the ranges of discarded functions, whose DWARF linkers keep at address 0, 1 or -1.
func (s *spans[T]) add(start, end uint64, value T) {
	if start > 1 && start < end {
		*s = append(*s, span[T]{start: start, end: end, value: value})
	}
}

// seal prepares for lookups.
func (s *spans[T]) seal() {
	slices.SortStableFunc(*s, func(a, b span[T]) int { return cmp.Compare(a.start, b.start) })
	var reach uint64
	for i := range *s {
		reach = max(reach, (*s)[i].end)
		(*s)[i].reach = reach
	}
}

// covering yields the values whose ranges hold addr, by start and then in the order added.
func (s spans[T]) covering(addr uint64) iter.Seq[T] {
	return func(yield func(T) bool) {
		first := sort.Search(len(s), func(i int) bool { return s[i].reach > addr })
		for i := first; i < len(s) && s[i].start <= addr; i++ {
			if addr < s[i].end && !yield(s[i].value) {
				return
			}
		}
	}
}
