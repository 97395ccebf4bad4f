package bpfprog

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/payload"
)

// RunStats is the kernel's count of a program's runs. It advances only while
// run statistics are on.
type RunStats struct {
	Runs    uint64
	RunTime time.Duration // of all runs, with the helpers and tail calls they made
	Misses  uint64        // runs skipped to prevent recursion
}

// Sub returns what s counts beyond an earlier reading.
func (s RunStats) Sub(earlier RunStats) RunStats {
	return RunStats{s.Runs - earlier.Runs, s.RunTime - earlier.RunTime, s.Misses - earlier.Misses}
}

// Add returns the sum of two counts.
func (s RunStats) Add(other RunStats) RunStats {
	return RunStats{s.Runs + other.Runs, s.RunTime + other.RunTime, s.Misses + other.Misses}
}

// NanosPerRun returns the mean time of a run, or 0 if there was none.
func (s RunStats) NanosPerRun() float64 {
	if s.Runs == 0 {
		return 0
	}
	return float64(s.RunTime) / float64(s.Runs)
}

// RunStatsAtFetch returns the counts that the kernel had when the program was read.
func (p *Program) RunStatsAtFetch() RunStats { return runStatsIn(p.info.raw[:], p.Order) }

func runStatsIn(info []byte, order binary.ByteOrder) RunStats {
	return RunStats{
		Runs:    order.Uint64(info[infoRunCount:]),
		RunTime: time.Duration(order.Uint64(info[infoRunTime:])),
		Misses:  order.Uint64(info[infoMisses:]),
	}
}

// The fields of a run statistics payload.
const (
	fieldRunStats = iota + 1
	fieldRunInterval
)

// RunInterval is a stretch of time on the samples' clock, with what each program
// that ran in it, by id, had counted by its end since the recording began.
type RunInterval struct {
	From, To uint64
	Totals   map[uint32]RunStats
}

// RunIntervalsPayload encodes the payload of a PrivateRunStats record.
func RunIntervalsPayload(intervals ...RunInterval) []byte {
	e := payload.New()
	for _, interval := range intervals {
		e.Field(fieldRunInterval, func(e *payload.Encoder) {
			e.Uint(interval.From)
			e.Uint(interval.To - interval.From)
		})
		for _, id := range slices.Sorted(maps.Keys(interval.Totals)) {
			total := interval.Totals[id]
			e.Field(fieldRunStats, func(e *payload.Encoder) {
				e.Uint32(id)
				e.Uint(total.Runs)
				e.Uint(uint64(total.RunTime))
				e.Uint(total.Misses)
			})
		}
	}
	return e
}

// parseRunStats puts counts that have no time in an interval from 0 to 0.
func parseRunStats(data []byte) ([]RunInterval, error) {
	var intervals []RunInterval
	err := payload.Open(data).Fields(func(tag uint64, d *payload.Decoder) {
		switch tag {
		case fieldRunInterval:
			from := d.Uint()
			to := from + d.Uint()
			if to < from || to > math.MaxInt64 {
				d.Fail(errors.New("a time is out of range"))
			}
			intervals = append(intervals, RunInterval{From: from, To: to})
		case fieldRunStats:
			if len(intervals) == 0 {
				intervals = []RunInterval{{}}
			}
			last := &intervals[len(intervals)-1]
			setIn(&last.Totals, d.Uint32(), RunStats{Runs: d.Uint(), RunTime: time.Duration(d.Uint()), Misses: d.Uint()})
		}
	})
	return intervals, err
}
