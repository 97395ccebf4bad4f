package bpfprog

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"
)

// A series that reaches maxReadings is thinned evenly to about half, apart from
// its latest readings, which a live view is about to use.
const (
	maxReadings    = 1024
	latestReadings = 64
)

// RunReading is what a program had counted at a time on the samples' clock.
type RunReading struct {
	Time uint64
	RunStats
}

// RunSeries is a program's readings in order of time. The counts are cumulative,
// and the first reading is the baseline. It is empty if the program never ran.
// In a recording without times it has one reading, at time 0.
type RunSeries []RunReading

// Timed reports whether the counts can be told apart by time.
func (s RunSeries) Timed() bool { return len(s) == 0 || s[len(s)-1].Time != 0 }

// Total returns what the program counted since the recording began.
func (s RunSeries) Total() RunStats {
	if len(s) == 0 {
		return RunStats{}
	}
	return s[len(s)-1].RunStats
}

// Between returns what the program counted between two times, as if it ran
// evenly between readings. A to of 0 is the end. Without times, it is the Total.
func (s RunSeries) Between(from, to uint64) RunStats {
	if len(s) == 0 || !s.Timed() {
		return s.Total()
	}
	if to == 0 {
		to = math.MaxUint64
	}
	return s.at(max(from, to)).Sub(s.at(from))
}

// Steps returns the gain of each interval between readings in which the program
// ran, and whose middle lies between two times. A to of 0 is the end.
func (s RunSeries) Steps(from, to uint64) []RunStats {
	var steps []RunStats
	for i := 1; i < len(s); i++ {
		middle := s[i-1].Time + (s[i].Time-s[i-1].Time)/2
		gain := s[i].Sub(s[i-1].RunStats)
		if gain.Runs > 0 && middle >= from && (to == 0 || middle < to) {
			steps = append(steps, gain)
		}
	}
	return steps
}

// firstAfter returns the index of the first reading that is later than when.
func (s RunSeries) firstAfter(when uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].Time > when })
}

func (s RunSeries) at(when uint64) RunStats {
	next := s.firstAfter(when)
	switch next {
	case 0:
		return s[0].RunStats
	case len(s):
		return s.Total()
	}
	before := s[next-1]
	part := float64(when-before.Time) / float64(s[next].Time-before.Time)
	gain := s[next].Sub(before.RunStats)
	return before.Add(RunStats{
		Runs:    uint64(math.Round(part * float64(gain.Runs))),
		RunTime: time.Duration(math.Round(part * float64(gain.RunTime))),
		Misses:  uint64(math.Round(part * float64(gain.Misses))),
	})
}

// extended returns the series with the total that was reached during an interval.
func (s RunSeries) extended(from, to uint64, total RunStats) RunSeries {
	if to == 0 {
		return RunSeries{{RunStats: total}}
	}
	if len(s) == 0 || s[len(s)-1].Time < from {
		s = append(s, RunReading{from, s.Total()}) // it was idle until then
	}
	s = append(s, RunReading{max(to, s[len(s)-1].Time+1), total})
	if len(s) >= maxReadings {
		return s.thinned()
	}
	return s
}

func (s RunSeries) thinned() RunSeries {
	older := s[:len(s)-latestReadings]
	spacing := (older[len(older)-1].Time-older[0].Time)/(maxReadings/2) + 1
	kept := RunSeries{older[0]}
	for _, reading := range older[1:] {
		if reading.Time-kept[len(kept)-1].Time >= spacing {
			kept = append(kept, reading)
		}
	}
	return append(kept, s[len(older):]...)
}

// runTable is the run statistics of a recording.
type runTable struct {
	on       bool
	from, to uint64
	series   map[uint32]RunSeries
}

// AddRunStats adds the payload of a PrivateRunStats record.
func (c *Catalog) AddRunStats(data []byte) error {
	intervals, err := parseRunStats(data)
	if err != nil {
		return fmt.Errorf("BPF run statistics record: %w", err)
	}
	runs := &c.runs
	runs.on = true
	for _, interval := range intervals {
		if runs.to == 0 {
			runs.from = interval.From
		}
		runs.to = max(runs.to, interval.To)
		for id, total := range interval.Totals {
			setIn(&runs.series, id, runs.series[id].extended(interval.From, interval.To, total))
		}
	}
	return nil
}

// RunStatsOn reports whether the recording has run statistics, even if no program ran.
func (c *Catalog) RunStatsOn() bool { return c.runs.on }

// RunStatsSpan returns the time that the run statistics cover, if the recording says.
func (c *Catalog) RunStatsSpan() (from, to uint64, timed bool) {
	return c.runs.from, c.runs.to, c.runs.to != 0
}

// RunSeries returns a program's readings so far.
func (c *Catalog) RunSeries(id uint32) RunSeries { return slices.Clip(c.runs.series[id]) }

// RunStats returns what a program counted during the recording.
func (c *Catalog) RunStats(id uint32) (RunStats, bool) {
	series := c.runs.series[id]
	return series.Total(), len(series) > 0
}

// TrimRunSeries lets go of the readings that only tell of earlier times. Totals stay.
func (c *Catalog) TrimRunSeries(before uint64) {
	for id, series := range c.runs.series {
		if baseline := series.firstAfter(before) - 1; baseline > 0 {
			c.runs.series[id] = slices.Clone(series[baseline:])
		}
	}
}
