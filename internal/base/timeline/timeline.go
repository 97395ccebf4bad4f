// Package timeline answers what was at an address at a time, for memory that
// is freed and reused while a recording runs.
package timeline

import (
	"slices"
	"sort"
)

// Span is a range of addresses [Start, End) over a range of time [From, Until).
type Span[V comparable] struct {
	Start, End  uint64
	From, Until uint64
	// Loose marks a span whose End is only an upper bound. It yields to
	// whatever starts inside it.
	Loose bool
	Value V
}

// forever is the Until of a span that has not ended.
const forever = 1<<64 - 1

// Table holds spans, which must be added and ended in time order. The zero value is empty.
type Table[V comparable] struct {
	live      []*Span[V]            // by address, disjoint
	past      map[uint64][]*Span[V] // by bucket, in order of Until
	low, high uint64                // bound every span there ever was
}

const (
	bucketShift = 16
	// maxLength bounds the buckets that one span takes. No JIT image comes near it.
	maxLength = 64 << 20
)

// Add adds a span from now on. Its memory was free, so spans that it overlaps
// have ended, even if nobody said so.
func (t *Table[V]) Add(start, length, now uint64, loose bool, value V) {
	s := &Span[V]{Start: start, End: start + min(length, maxLength), From: now, Until: forever, Loose: loose, Value: value}
	if s.End <= s.Start {
		return
	}
	i := sort.Search(len(t.live), func(i int) bool { return t.live[i].End > start })
	if i < len(t.live) && t.live[i].Loose && t.live[i].Start < start {
		t.live[i].End = start
		i++
	}
	end := i
	for ; end < len(t.live) && t.live[end].Start < s.End; end++ {
		if loose && t.live[end].Start > start {
			s.End = t.live[end].Start
			break
		}
		t.retire(t.live[end], now)
	}
	t.live = slices.Replace(t.live, i, end, s)
	if t.high == 0 {
		t.low = s.Start
	}
	t.low, t.high = min(t.low, s.Start), max(t.high, s.End)
}

// Current returns the span that holds addr and has not ended, or nil.
func (t *Table[V]) Current(addr uint64) *Span[V] {
	if i := t.index(addr); i >= 0 {
		return t.live[i]
	}
	return nil
}

func (t *Table[V]) index(addr uint64) int {
	low, high := 0, len(t.live)
	for low < high {
		switch middle := int(uint(low+high) >> 1); {
		case addr < t.live[middle].Start:
			high = middle
		case addr >= t.live[middle].End:
			low = middle + 1
		default:
			return middle
		}
	}
	return -1
}

// End ends the span that starts at start, if there is one.
func (t *Table[V]) End(start, now uint64) {
	if i := t.index(start); i >= 0 && t.live[i].Start == start {
		t.retire(t.live[i], now)
		t.live = slices.Delete(t.live, i, i+1)
	}
}

func (t *Table[V]) retire(s *Span[V], now uint64) {
	s.Until = now
	if t.past == nil {
		t.past = map[uint64][]*Span[V]{}
	}
	for bucket := s.Start >> bucketShift; bucket <= (s.End-1)>>bucketShift; bucket++ {
		t.past[bucket] = append(t.past[bucket], s)
	}
}

// InBounds is a quick test: an address outside was never in any span.
func (t *Table[V]) InBounds(addr uint64) bool { return addr-t.low < t.high-t.low }

// At returns the value at an address and time, or the zero V.
func (t *Table[V]) At(addr, time uint64) (value V) {
	if s := t.Current(addr); s != nil && s.From <= time {
		return s.Value
	}
	past := t.past[addr>>bucketShift]
	for _, s := range past[sort.Search(len(past), func(i int) bool { return past[i].Until > time }):] {
		if s.Start <= addr && addr < s.End && s.From <= time {
			return s.Value
		}
	}
	return value
}

// Ever reports whether any span that is still remembered held addr.
func (t *Table[V]) Ever(addr uint64) bool {
	holds := func(s *Span[V]) bool { return s.Start <= addr && addr < s.End }
	return t.index(addr) >= 0 || slices.ContainsFunc(t.past[addr>>bucketShift], holds)
}

// Forget drops the spans that ended before a time.
func (t *Table[V]) Forget(before uint64) {
	for bucket, past := range t.past {
		if past = slices.DeleteFunc(past, func(s *Span[V]) bool { return s.Until < before }); len(past) == 0 {
			delete(t.past, bucket)
		} else {
			t.past[bucket] = past
		}
	}
}
