package bpfprog

import (
	"encoding/binary"
	"maps"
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

const fieldRunStats = 1

// RunStatsPayload encodes the payload of a PrivateRunStats record from what each
// program, by id, has counted since the recording began. For a program it
// replaces earlier payloads.
func RunStatsPayload(stats map[uint32]RunStats) []byte {
	e := payload.New()
	for _, id := range slices.Sorted(maps.Keys(stats)) {
		s := stats[id]
		e.Field(fieldRunStats, func(e *payload.Encoder) { e.Uint32(id); e.Uint(s.Runs); e.Uint(uint64(s.RunTime)); e.Uint(s.Misses) })
	}
	return e
}

func parseRunStats(data []byte) (map[uint32]RunStats, error) {
	var stats map[uint32]RunStats
	err := payload.Open(data).Fields(func(tag uint64, d *payload.Decoder) {
		if tag == fieldRunStats {
			setIn(&stats, d.Uint32(), RunStats{Runs: d.Uint(), RunTime: time.Duration(d.Uint()), Misses: d.Uint()})
		}
	})
	return stats, err
}
