package bpfprog

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func addInterval(t testing.TB, c *Catalog, from, to, runs uint64) {
	t.Helper()
	total := RunStats{Runs: runs, RunTime: time.Duration(10 * runs)}
	must(t, c.AddRunStats(RunIntervalsPayload(RunInterval{from, to, map[uint32]RunStats{1: total}})))
}

func TestRunsAreCountedWhenTheyHappened(t *testing.T) {
	var c Catalog
	addInterval(t, &c, 100, 200, 50)
	addInterval(t, &c, 900, 1000, 80)
	series := c.RunSeries(1)
	for span, want := range map[[2]uint64]uint64{{0, 0}: 80, {0, 150}: 25, {200, 900}: 0, {150, 950}: 40, {950, 0}: 15, {2000, 0}: 0} {
		if got := series.Between(span[0], span[1]); got.Runs != want || got.RunTime != time.Duration(10*want) {
			t.Errorf("between %v: got %+v, want %d runs", span, got, want)
		}
	}
	if got := series.Steps(0, 0); !slices.Equal(got, []RunStats{{50, 500, 0}, {30, 300, 0}}) {
		t.Errorf("the steps are %v", got)
	}
	c.TrimRunSeries(920)
	if got := c.RunSeries(1); len(got) != 2 || got.Total().Runs != 80 || got.Between(950, 0).Runs != 15 {
		t.Errorf("after trimming: %+v", got)
	}
}

func TestCountsWithoutTimesReplaceEarlierOnes(t *testing.T) {
	var c Catalog
	// Version 1, and then fields of id, runs, nanoseconds and misses.
	must(t, c.AddRunStats([]byte{1, 1, 4, 1, 1, 0, 0, 1, 4, 2, 2, 0, 0}))
	must(t, c.AddRunStats([]byte{1, 1, 4, 1, 4, 100, 3}))
	first := c.RunSeries(1)
	second, _ := c.RunStats(2)
	_, _, timed := c.RunStatsSpan()
	if first.Timed() || timed || !c.RunStatsOn() || first.Between(5, 6) != (RunStats{4, 100, 3}) || second.Runs != 2 {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestLongSeriesStaysSmallAndAddsUp(t *testing.T) {
	const rounds, step = 20_000, 1000
	var c Catalog
	for i := uint64(1); i <= rounds; i++ {
		addInterval(t, &c, i*step, (i+1)*step, 7*i)
	}
	series := c.RunSeries(1)
	if len(series) > maxReadings || series.Between(rounds*step, 0).Runs != 7 {
		t.Fatalf("%d readings, and %+v in the last round", len(series), series.Between(rounds*step, 0))
	}
	rapid.Check(t, func(t *rapid.T) {
		round := rapid.Uint64Range(1, rounds).Draw(t, "round")
		before := series.Between(0, round*step).Runs
		if after := series.Between(round*step, 0).Runs; before != 7*(round-1) || before+after != 7*rounds {
			t.Errorf("%d runs before and %d after", before, after)
		}
	})
}
