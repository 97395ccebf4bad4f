package histogram

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestPercentilesAreWithinFourPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Uint64Range(0, 500e9), 1, 300).Draw(t, "times")
		var h Histogram
		for _, ns := range times {
			h.Add(ns)
		}
		slices.Sort(times)
		for _, percent := range []int{50, 90, 99, 100} {
			want := float64(times[(len(times)*percent+99)/100-1])
			if got := float64(h.Percentile(float64(percent))); math.Abs(got-want) > 0.04*want {
				t.Fatalf("p%d is %v, want %v", percent, got, want)
			}
		}
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		ranges := h.Ranges(limit)
		for _, r := range ranges {
			from, _ := slices.BinarySearch(times, r.From)
			to, _ := slices.BinarySearch(times, r.To)
			if r.Count != uint64(to-from) {
				t.Fatalf("%+v should have %d", r, to-from)
			}
		}
		if len(ranges) > limit || ranges[0].From > times[0] || ranges[len(ranges)-1].To <= h.Max {
			t.Fatalf("the ranges are %+v", ranges)
		}
	})
}

func TestAnIntervalHasItsOwnMaximum(t *testing.T) {
	var h Histogram
	h.Add(1_000_000)
	earlier := h
	h.Add(1000)
	if gain := h.Since(&earlier); gain.Count() != 1 || gain.Sum != 1000 || gain.Max < 970 || gain.Max > 1030 {
		t.Errorf("the gain has %d times, of %d ns in all and %d at most", gain.Count(), gain.Sum, gain.Max)
	}
}

func TestARareRunIsVisible(t *testing.T) {
	var h Histogram
	for range 100_000 {
		h.Add(300)
	}
	h.Add(1500)
	want := ` 256 ns -  512 ns  100,000  ████████████
 512 ns - 1.02 µs        0
1.02 µs - 2.05 µs        1  ▏`
	if got := strings.Join(h.Draw(40, 10), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
