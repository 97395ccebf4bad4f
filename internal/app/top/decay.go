package top

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

const (
	// decay is what an interval leaves of older samples, as in perf top.
	decay = 7.0 / 8
	// faded is the weight, in samples, under which a stack is forgotten.
	faded = 1.0 / 20
	// maxStacks bounds the stacks that a live store carries into the next interval.
	maxStacks = 1 << 16
)

// amount is a resolve.Weight that can decay.
type amount struct{ samples, period float64 }

func amountOf(w resolve.Weight) amount { return amount{float64(w.Samples), float64(w.Period)} }

// scaled returns the amount times a factor, as a weight of at least one sample.
func (a amount) scaled(factor float64) resolve.Weight {
	return resolve.Weight{Samples: uint64(max(1, math.Round(a.samples*factor))), Period: uint64(math.Round(a.period * factor))}
}

// tally follows an amount through the intervals that have ended.
type tally struct {
	recent  amount // of the last
	decayed amount // of all
}

func (t *tally) advance(fresh amount) {
	t.recent = fresh
	t.decayed = amount{t.decayed.samples*decay + fresh.samples, t.decayed.period*decay + fresh.period}
}

func (t tally) get(recent bool) amount {
	if recent {
		return t.recent
	}
	return t.decayed
}

// decayingStore holds each distinct stack once. Views replay it, which is what lets
// them zoom without reading the samples again. Its entries' own weights are those of
// the interval under way, or of all of a saved recording.
type decayingStore struct {
	*stacks.Store
	newTags func() *keys.Tuples // nil if no key tells samples apart
	tags    *keys.Tuples

	tallies []tally // by entry; nil for a saved recording
	// shown has the entries that have not faded, heaviest first, so that a row's first sample is a typical one.
	shown []int32
}

func newDecayingStore(detail stacks.Detail, newTags func() *keys.Tuples) *decayingStore {
	d := &decayingStore{Store: &stacks.Store{Detail: detail}, newTags: newTags}
	if newTags != nil {
		d.tags = newTags()
	}
	return d
}

func (d *decayingStore) add(s *resolve.Sample, frames []resolve.Frame) {
	if d.tags == nil {
		d.Add(s, frames, stacks.Mark{})
		return
	}
	tag, _ := d.tags.OfSample(s)
	if context := &d.Contexts[d.Add(s, frames, stacks.Mark{Tag: tag})]; context.Example == nil {
		context.Example = &resolve.Sample{Caller: s.Caller}
		context.Example.SampleID = s.SampleID
		context.Example.Cgroup = s.Cgroup
		context.Example.Raw = slices.Clone(s.Raw)
	}
}

func (d *decayingStore) tally(entry int32) tally {
	if d.tallies != nil {
		return d.tallies[entry]
	}
	all := amountOf(d.At(entry).Weight)
	return tally{all, all}
}

// finish shows a saved recording, after which nothing can be added.
func (d *decayingStore) finish() {
	d.Seal()
	d.shown = make([]int32, d.Len())
	for i := range d.shown {
		d.shown[i] = int32(i)
	}
	d.sortShown()
}

func (d *decayingStore) sortShown() {
	slices.SortFunc(d.shown, func(a, b int32) int { return cmp.Compare(d.tally(b).decayed.period, d.tally(a).decayed.period) })
}

// advance ends an interval. With discard its samples count nowhere.
func (d *decayingStore) advance(discard bool) {
	d.Flush()
	d.tallies = append(d.tallies, make([]tally, d.Len()-len(d.tallies))...)
	d.shown = d.shown[:0]
	for i, entry := range d.All() {
		if !discard {
			d.tallies[i].advance(amountOf(entry.Weight))
		}
		entry.Weight = resolve.Weight{}
		if d.tallies[i].decayed.samples >= faded {
			d.shown = append(d.shown, i)
		}
	}
	d.sortShown()
	if len(d.shown) > maxStacks {
		idle := func(entry int32) bool { return d.tallies[entry].recent.samples == 0 }
		d.shown = d.shown[:maxStacks+len(slices.DeleteFunc(d.shown[maxStacks:], idle))]
	}
	if dropped := d.Len() - len(d.shown); 4*dropped > len(d.shown) {
		d.compact()
	}
}

// compact lets go of the entries that are not shown, and of all that only they refer to.
func (d *decayingStore) compact() {
	kept := newDecayingStore(d.Detail, d.newTags)
	kept.tallies = make([]tally, 0, len(d.shown))
	var moved []int32
	kept.Observe = func(t stacks.Tick, _ uint32) { moved = append(moved, t.Entry) }
	var sample resolve.Sample
	for _, entry := range d.shown {
		d.Replay(&sample, d.At(entry), resolve.Weight{})
		kept.add(&sample, sample.Stack)
	}
	kept.Flush()
	kept.Observe = nil
	for i, entry := range moved {
		if int(entry) == len(kept.tallies) {
			kept.tallies = append(kept.tallies, d.tallies[d.shown[i]])
			kept.shown = append(kept.shown, entry)
		}
		kept.At(entry).Weight = resolve.Weight{}
	}
	*d = *kept
}

// selected yields the entries that have an amount and a context that a query asks for.
func (d *decayingStore) selected(q *Query) iter.Seq2[int32, amount] {
	return func(yield func(int32, amount) bool) {
		wanted := make([]bool, len(d.Contexts))
		for i := range d.Contexts {
			wanted[i] = q.keepsContext(&d.Contexts[i])
		}
		for _, entry := range d.shown {
			if a := d.tally(entry).get(q.Recent); a.samples > 0 && wanted[d.At(entry).Context] && !yield(entry, a) {
				return
			}
		}
	}
}
