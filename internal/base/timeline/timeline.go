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
	live      []*Span[V] // by address, disjoint
	past      map[uint64]*bucket[V]
	low, high uint64 // bound every span there ever was
}

// bucket has the ended spans that touch one stretch of addresses.
type bucket[V comparable] struct {
	spans []*Span[V] // in order of Until
	held  []extent   // their union, by address
}

type extent struct{ start, end uint64 }

func (b *bucket[V]) add(s *Span[V]) {
	b.spans = append(b.spans, s)
	joined := extent{s.Start, s.End}
	first := sort.Search(len(b.held), func(i int) bool { return b.held[i].end >= s.Start })
	last := first
	for ; last < len(b.held) && b.held[last].start <= s.End; last++ {
		joined.start = min(joined.start, b.held[last].start)
		joined.end = max(joined.end, b.held[last].end)
	}
	b.held = slices.Replace(b.held, first, last, joined)
}

func (b *bucket[V]) holds(addr uint64) bool {
	if b == nil {
		return false
	}
	i := sort.Search(len(b.held), func(i int) bool { return b.held[i].end > addr })
	return i < len(b.held) && b.held[i].start <= addr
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
		t.past = map[uint64]*bucket[V]{}
	}
	for number := s.Start >> bucketShift; number <= (s.End-1)>>bucketShift; number++ {
		if t.past[number] == nil {
			t.past[number] = &bucket[V]{}
		}
		t.past[number].add(s)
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
	if !past.holds(addr) {
		return value
	}
	first := sort.Search(len(past.spans), func(i int) bool { return past.spans[i].Until > time })
	for _, s := range past.spans[first:] {
		if addr < s.Start || addr >= s.End {
			continue
		}
		if s.From <= time {
			return s.Value
		}
		break // the spans that held addr after this one began later still
	}
	return value
}

// Ever reports whether any span that is still remembered held addr.
func (t *Table[V]) Ever(addr uint64) bool {
	return t.index(addr) >= 0 || t.past[addr>>bucketShift].holds(addr)
}

// Forget drops the spans that ended before a time.
func (t *Table[V]) Forget(before uint64) {
	for number, past := range t.past {
		kept := &bucket[V]{}
		for _, s := range past.spans {
			if s.Until >= before {
				kept.add(s)
			}
		}
		if len(kept.spans) == 0 {
			delete(t.past, number)
		} else {
			t.past[number] = kept
		}
	}
}
