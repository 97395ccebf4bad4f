package stacks

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
)

// Ticks is a list that stores each Tick as its difference from the one before,
// in about a quarter of the memory. The zero value is empty.
type Ticks struct {
	packed   []byte
	count    int
	last     Tick
	unsorted bool
}

// Append adds a tick at the end.
func (t *Ticks) Append(tick Tick) {
	t.packed = binary.AppendVarint(t.packed, int64(tick.Time-t.last.Time))
	t.packed = binary.AppendVarint(t.packed, int64(tick.Period-t.last.Period))
	t.packed = binary.AppendVarint(t.packed, int64(tick.Entry-t.last.Entry))
	t.unsorted = t.unsorted || tick.Time < t.last.Time
	t.count++
	t.last = tick
}

// Reset empties the list, and keeps its memory.
func (t *Ticks) Reset() { *t = Ticks{packed: t.packed[:0]} }

// Len returns the number of ticks.
func (t *Ticks) Len() int { return t.count }

// All yields the ticks in order, with their indexes.
func (t *Ticks) All() iter.Seq2[int, Tick] {
	return func(yield func(int, Tick) bool) {
		rest := t.packed
		next := func() int64 {
			difference, size := binary.Varint(rest)
			rest = rest[size:]
			return difference
		}
		var tick Tick
		for i := range t.count {
			tick.Time += uint64(next())
			tick.Period += uint64(next())
			tick.Entry += int32(next())
			if !yield(i, tick) {
				return
			}
		}
	}
}

// SortByTime seldom has work to do, since a session delivers samples in that order.
func (t *Ticks) SortByTime() {
	if !t.unsorted {
		return
	}
	all := make([]Tick, t.count)
	for i, tick := range t.All() {
		all[i] = tick
	}
	slices.SortStableFunc(all, func(a, b Tick) int { return cmp.Compare(a.Time, b.Time) })
	*t = Ticks{}
	for _, tick := range all {
		t.Append(tick)
	}
}
