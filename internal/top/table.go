package top

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/intern"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

const (
	// decay is what an interval leaves of older samples, as in perf top.
	decay = 7.0 / 8
	// faded is the weight, in samples, under which a stack is forgotten.
	faded = 1.0 / 20
	// maxStacks bounds the stacks that a live table carries into the next interval.
	maxStacks = 1 << 16
)

// amount is a resolve.Weight that can decay.
type amount struct{ samples, period float64 }

func (a *amount) add(b amount) { a.samples, a.period = a.samples+b.samples, a.period+b.period }

// tally follows an amount through the intervals.
type tally struct {
	fresh   amount // of the interval under way, which no view shows
	recent  amount // of the last whole interval
	decayed amount // of all whole intervals
}

func (t *tally) advance() {
	t.decayed = amount{t.decayed.samples*decay + t.fresh.samples, t.decayed.period*decay + t.fresh.period}
	t.recent, t.fresh = t.fresh, amount{}
}

func (t *tally) get(recent bool) amount {
	if recent {
		return t.recent
	}
	return t.decayed
}

// entry is the sum of the samples that a table cannot tell apart. It holds
// numbers, not pointers, so that the collector need not read millions of them.
type entry struct {
	tally
	entryKey
}

type entryKey struct {
	origin, leaf int32
	frames       int32 // a list of places, innermost first
}

// table holds each distinct stack once. Views replay it, which is what lets
// them zoom without reading the samples again.
type table struct {
	entries []entry
	index   intern.Index
	origins originTable
	places  placeTable
	frames  intern.Lists
	dropped int // entries whose origins, places and frames may still be held
	scratch []int32
}

func newTable(byAddress bool) table { return table{places: placeTable{byAddress: byAddress}} }

func (t *table) add(from origin, s *resolve.Sample, frames []resolve.Frame) {
	t.scratch = t.scratch[:0]
	for _, frame := range frames {
		t.scratch = append(t.scratch, t.places.number(frame.Location))
	}
	key := entryKey{t.origins.number(from), t.places.number(s.Leaf), t.frames.Number(t.scratch)}
	i, isNew := t.find(key)
	if isNew {
		t.entries = append(t.entries, entry{entryKey: key})
	}
	t.entries[i].fresh.add(amount{1, float64(s.Period)})
}

func (t *table) find(key entryKey) (i int32, isNew bool) {
	return t.index.Number(intern.Hash(key.origin, key.leaf, key.frames), func(i int32) bool { return t.entries[i].entryKey == key })
}

// advance ends an interval. With discard its samples count nowhere. The entries
// are left heaviest first, so that a row's first sample is a typical one.
func (t *table) advance(discard bool) {
	for i := range t.entries {
		if e := &t.entries[i]; discard {
			e.fresh = amount{}
		} else {
			e.advance()
		}
	}
	slices.SortFunc(t.entries, func(a, b entry) int { return cmp.Compare(b.decayed.period, a.decayed.period) })
	before, rank := len(t.entries), 0
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool {
		rank++
		return e.decayed.samples < faded || rank > maxStacks && e.recent.samples == 0
	})
	if t.dropped += before - len(t.entries); 4*t.dropped > len(t.entries) {
		t.renumber()
	}
	t.index.Reset()
	for i := range t.entries {
		t.find(t.entries[i].entryKey)
	}
}

// renumber lets go of what no entry refers to any more.
func (t *table) renumber() {
	old := *t
	t.origins, t.places, t.frames, t.dropped = originTable{}, placeTable{byAddress: old.places.byAddress}, intern.Lists{}, 0
	for i := range t.entries {
		e := &t.entries[i]
		t.scratch = t.scratch[:0]
		for _, place := range old.frames.At(e.frames) {
			t.scratch = append(t.scratch, t.places.number(old.places.first[place]))
		}
		e.entryKey = entryKey{t.origins.number(old.origins.all[e.origin]), t.places.number(old.places.first[e.leaf]), t.frames.Number(t.scratch)}
	}
}

// stack is an entry spelled out.
type stack struct {
	*origin
	*tally
	leaf   *resolve.Location
	frames []*resolve.Location // innermost first
	key    entryKey
}

// stacks yields the entries, each valid until the next.
func (t *table) stacks() iter.Seq[*stack] {
	return func(yield func(*stack) bool) {
		var s stack
		for i := range t.entries {
			e := &t.entries[i]
			s = stack{&t.origins.all[e.origin], &e.tally, t.places.first[e.leaf], s.frames[:0], e.entryKey}
			for _, place := range t.frames.At(e.frames) {
				s.frames = append(s.frames, t.places.first[place])
			}
			if !yield(&s) {
				return
			}
		}
	}
}

// fill makes sample stand for a stack, with an amount that is rounded to at least one sample.
func (s *stack) fill(sample *resolve.Sample, frames []*resolve.Location, a amount) {
	sample.Thread, sample.Load, sample.CPU, sample.Cgroup, sample.Leaf = s.thread, s.load, s.cpu, s.cgroup, s.leaf
	sample.Repeats, sample.Period = uint64(max(1, math.Round(a.samples)))-1, uint64(math.Round(a.period))
	sample.Stack = sample.Stack[:0]
	for _, l := range frames {
		sample.Stack = append(sample.Stack, resolve.Frame{Location: l})
	}
}
