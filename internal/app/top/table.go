package top

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intern"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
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

// tally follows an amount through the intervals that have ended.
type tally struct {
	recent  amount // of the last
	decayed amount // of all
}

func (t *tally) advance(fresh amount) {
	t.recent, t.decayed = fresh, amount{t.decayed.samples*decay + fresh.samples, t.decayed.period*decay + fresh.period}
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
	entryKey
	fresh amount // of the interval under way, or of all of a saved recording
}

type talliedEntry struct {
	entryKey
	tally
}

type entryKey struct {
	origin, leaf int32
	frames       int32 // a list of places, innermost first
}

// table holds each distinct stack once. Views replay it, which is what lets
// them zoom without reading the samples again.
type table struct {
	entries []entry
	// shown has the first entries as they were when the last interval ended.
	// A finished table shows its entries themselves.
	shown    []talliedEntry
	finished bool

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
	for i, e := range t.entries {
		if i == len(t.shown) {
			t.shown = append(t.shown, talliedEntry{entryKey: e.entryKey})
		}
		if !discard {
			t.shown[i].advance(e.fresh)
		}
	}
	slices.SortFunc(t.shown, func(a, b talliedEntry) int { return cmp.Compare(b.decayed.period, a.decayed.period) })
	rank := 0
	t.shown = slices.DeleteFunc(t.shown, func(e talliedEntry) bool {
		rank++
		return e.decayed.samples < faded || rank > maxStacks && e.recent.samples == 0
	})
	if t.dropped += len(t.entries) - len(t.shown); 4*t.dropped > len(t.shown) {
		t.renumber()
	}
	t.index.Reset()
	t.entries = t.entries[:0]
	for _, e := range t.shown {
		t.find(e.entryKey)
		t.entries = append(t.entries, entry{entryKey: e.entryKey})
	}
}

// finish is advance for a saved recording, after which nothing can be added.
func (t *table) finish() {
	slices.SortFunc(t.entries, func(a, b entry) int { return cmp.Compare(b.fresh.period, a.fresh.period) })
	t.finished, t.index = true, intern.Index{}
	t.frames.Freeze()
}

// renumber lets go of what no entry refers to any more.
func (t *table) renumber() {
	old := *t
	t.origins, t.places, t.frames, t.dropped = originTable{}, placeTable{byAddress: old.places.byAddress}, intern.Lists{}, 0
	for i := range t.shown {
		e := &t.shown[i]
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
	tally
	leaf   *resolve.Location
	frames []*resolve.Location // innermost first
	key    entryKey
}

// stacks yields the entries, each valid until the next.
func (t *table) stacks() iter.Seq[*stack] {
	return func(yield func(*stack) bool) {
		var s stack
		for i := range t.entries {
			e := talliedEntry{t.entries[i].entryKey, tally{t.entries[i].fresh, t.entries[i].fresh}}
			if !t.finished {
				if i == len(t.shown) {
					return
				}
				e = t.shown[i]
			}
			s = stack{&t.origins.all[e.origin], e.tally, t.places.first[e.leaf], s.frames[:0], e.entryKey}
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
