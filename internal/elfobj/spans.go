package elfobj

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

// isLive reports whether a range describes code that exists. Linkers leave the
// DWARF of discarded functions in place, at address 0, 1 or -1.
func isLive(start, end uint64) bool { return start > 1 && start < end }

func (s *spans[T]) add(ranges [][2]uint64, value T) {
	for _, r := range ranges {
		if isLive(r[0], r[1]) {
			*s = append(*s, span[T]{start: r[0], end: r[1], value: value})
		}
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
