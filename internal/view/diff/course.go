package diff

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
)

const (
	// exactSamples is how many samples a course keeps one by one.
	exactSamples = 1 << 16
	// mostStretches is far above sliceCount, so that summing up blurs a slice but little.
	mostStretches = 512
)

// course is how the samples of an event spread over a recording. It sums the older
// ones up, so that it grows with the distinct stacks and not with the samples.
type course struct {
	older     []summedStretch
	doublings int          // of the samples in each of older
	latest    stacks.Ticks // whose times are where they end
}

// stretch is a part of an event's period.
type stretch struct{ from, to uint64 }

type summedStretch struct {
	stretch
	sums []entrySum
}

// entrySum is some samples of one entry of the store.
type entrySum struct {
	entry   int32
	samples uint32
	period  uint64
	squares float32 // of the samples' periods
}

func sampleOf(t stacks.Tick) (stretch, entrySum) {
	return stretch{t.Time - min(t.Period, t.Time), t.Time}, entrySum{t.Entry, 1, t.Period, float32(t.Period) * float32(t.Period)}
}

func (c *course) add(t stacks.Tick) {
	c.latest.Append(t)
	size := exactSamples / (mostStretches / 2) << c.doublings
	if c.latest.Len() < max(exactSamples, size) {
		return
	}
	var open summedStretch
	for i, tick := range c.latest.All() {
		over, sum := sampleOf(tick)
		if i%size == 0 {
			open = summedStretch{stretch: over, sums: open.sums[:0]}
		}
		open.to = over.to
		open.sums = append(open.sums, sum)
		if i%size == size-1 {
			c.older = append(c.older, summedStretch{open.stretch, slices.Clone(summed(open.sums))})
		}
	}
	c.latest.Reset()
	if len(c.older) >= mostStretches {
		c.halve()
	}
}

// halve joins the stretches in pairs.
func (c *course) halve() {
	var joined []summedStretch
	var both []entrySum
	for pair := range slices.Chunk(c.older, 2) {
		first, last := pair[0], pair[len(pair)-1]
		if len(pair) == 2 {
			both = append(append(both[:0], first.sums...), last.sums...)
			first.to = last.to
			first.sums = append(first.sums[:0], summed(both)...)
		}
		joined = append(joined, first)
	}
	c.older = joined
	c.doublings++
}

// summed shortens a list, in place, to one that has each entry once.
func summed(sums []entrySum) []entrySum {
	slices.SortFunc(sums, func(a, b entrySum) int { return cmp.Compare(a.entry, b.entry) })
	last := 0
	for _, sum := range sums[1:] {
		if into := &sums[last]; sum.entry == into.entry {
			into.samples += sum.samples
			into.period += sum.period
			into.squares += sum.squares
		} else {
			last++
			sums[last] = sum
		}
	}
	return sums[:last+1]
}

// all yields every sample, alone or in a sum, with the stretch that it lies in.
func (c *course) all() iter.Seq2[stretch, entrySum] {
	return func(yield func(stretch, entrySum) bool) {
		for _, older := range c.older {
			for _, sum := range older.sums {
				if !yield(older.stretch, sum) {
					return
				}
			}
		}
		for _, tick := range c.latest.All() {
			if !yield(sampleOf(tick)) {
				return
			}
		}
	}
}
