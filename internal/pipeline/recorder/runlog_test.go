//go:build linux

package recorder

import (
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// logged returns what a file gets when one program runs ten times in each round.
func logged(t *testing.T, length time.Duration) (catalog *bpfprog.Catalog, payloads int) {
	const start, round = uint64(time.Hour), uint64(200 * time.Millisecond)
	catalog = &bpfprog.Catalog{}
	log := runLog{sparse: true}
	write := func(payload []byte) {
		if payload == nil {
			return
		}
		payloads++
		if err := catalog.AddRunStats(payload); err != nil {
			t.Fatal(err)
		}
	}
	for at := start; at < start+uint64(length); at += round {
		log.add(map[uint32]bpfprog.RunStats{1: {Runs: 10}}, runSpan{at, at + round}, nil)
		write(log.take())
	}
	write(log.finish())
	if from, to, _ := catalog.RunStatsSpan(); from != start || to != start+uint64(length) {
		t.Errorf("the statistics cover %d to %d", from, to)
	}
	return catalog, payloads
}

func TestReadingsThinOutAsAFileAges(t *testing.T) {
	if short, _ := logged(t, 2*time.Second); len(short.RunSeries(1).Steps(0, 0)) != 10 {
		t.Errorf("two seconds have the readings %+v", short.RunSeries(1))
	}
	long, payloads := logged(t, time.Hour)
	if total, _ := long.RunStats(1); total.Runs != 180_000 || payloads > 1100 {
		t.Errorf("an hour has %d runs in %d records", total.Runs, payloads)
	}
}

func TestStatisticsAreOnEvenIfNothingRuns(t *testing.T) {
	log := runLog{sparse: true}
	log.add(nil, runSpan{5, 9}, nil)
	var catalog bpfprog.Catalog
	if err := catalog.AddRunStats(log.finish()); err != nil || !catalog.RunStatsOn() {
		t.Errorf("got %v", err)
	}
}
