package top

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/intmap"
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

// origin is what a sample has besides its stack. Fields that no sort key needs stay zero.
type origin struct {
	thread *resolve.Thread
	load   *resolve.Load
	cpu    int32
	cgroup uint64
	trace  string
}

// stack is the sum of the samples that a table cannot tell apart.
type stack struct {
	origin
	tally
	leaf   *resolve.Location
	frames []*resolve.Location // innermost first
	hash   uint64
}

// table holds each distinct stack once. Views replay it, which is what lets
// them zoom without reading the samples again.
type table struct {
	byAddress bool // otherwise all of a function is one place
	stacks    []*stack
	byHash    intmap.Map[*stack]
}

func (t *table) add(from origin, s *resolve.Sample, frames []resolve.Frame) {
	const prime = 0x9e3779b97f4a7c15
	hash := (uint64(from.thread.Serial)<<32 ^ uint64(from.cpu) ^ from.cgroup) * prime
	for i := range len(from.trace) {
		hash = (hash ^ uint64(from.trace[i])) * prime
	}
	hash = (hash ^ hash>>29 ^ t.key(s.Leaf)) * prime
	for _, frame := range frames {
		hash = (hash ^ hash>>29 ^ t.key(frame.Location)) * prime
	}
	found := t.byHash.Get(hash)
	for probe := hash; found != nil && !t.matches(found, from, s.Leaf, frames); found = t.byHash.Get(probe) {
		probe++
	}
	if found == nil {
		found = &stack{origin: from, leaf: s.Leaf, frames: make([]*resolve.Location, len(frames)), hash: hash}
		for i, frame := range frames {
			found.frames[i] = frame.Location
		}
		t.stacks = append(t.stacks, found)
		t.index(found)
	}
	found.fresh.add(amount{1, float64(s.Period)})
}

func (t *table) key(l *resolve.Location) uint64 {
	if t.byAddress || l.Function == nil {
		return uint64(l.ID)
	}
	if load := l.Object.Load; load != nil {
		return l.Function.Start + uint64(load.Serial)<<40 // programs reuse addresses
	}
	return l.Function.Start
}

func (t *table) matches(s *stack, from origin, leaf *resolve.Location, frames []resolve.Frame) bool {
	same := func(a, b *resolve.Location) bool {
		return a == b || !t.byAddress && a.Function == b.Function && a.Function != nil
	}
	if s.origin != from || len(s.frames) != len(frames) || !same(s.leaf, leaf) {
		return false
	}
	for i, l := range s.frames {
		if !same(l, frames[i].Location) {
			return false
		}
	}
	return true
}

func (t *table) index(s *stack) {
	probe := s.hash
	for t.byHash.Get(probe) != nil {
		probe++
	}
	t.byHash.Put(probe, s)
}

// advance ends an interval. With discard its samples count nowhere. The stacks
// are left heaviest first, so that a row's first sample is a typical one.
func (t *table) advance(discard bool) {
	for _, s := range t.stacks {
		if discard {
			s.fresh = amount{}
		} else {
			s.advance()
		}
	}
	slices.SortFunc(t.stacks, func(a, b *stack) int { return cmp.Compare(b.decayed.period, a.decayed.period) })
	before, rank := len(t.stacks), 0
	t.stacks = slices.DeleteFunc(t.stacks, func(s *stack) bool {
		rank++
		return s.decayed.samples < faded || rank > maxStacks && s.recent.samples == 0
	})
	if len(t.stacks) < before {
		t.byHash = intmap.Map[*stack]{}
		for _, s := range t.stacks {
			t.index(s)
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
