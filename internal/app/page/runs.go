package page

import (
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// runs is run statistics: the ledger's totals, and the steps from which the script cuts a stretch.
type runs struct {
	Count uint64 `json:"count"`
	Time  uint64 `json:"time"`
	Steps []step `json:"steps,omitempty"`
}

// step is a start and an end on the profile's clock, and the runs and run time that lie evenly between them.
type step [4]float64

func (s *runs) addStep(r *stacks.Recording, from, to uint64, count, time float64) {
	if time > 0 && from < to {
		s.Steps = append(s.Steps, step{float64(r.Elapsed(from)), float64(r.Elapsed(to)), count, time})
	}
}

func (s *runs) addRow(r *stacks.Recording, row *ledger.Row, timed []resolve.TimeRange) {
	s.Count += row.Runs.Runs
	s.Time += uint64(row.Runs.RunTime)
	if row.Runs.Runs == 0 {
		return
	}
	for _, load := range row.Loads {
		for _, span := range timed {
			s.addSeries(r, r.Session.Catalog().RunSeries(load.ID), max(span.Start, r.Start), min(span.End, r.End))
		}
	}
}

func (s *runs) addSeries(r *stacks.Recording, series bpfprog.RunSeries, from, to uint64) {
	if !series.Timed() {
		return
	}
	advance := func(until uint64) {
		gain := series.Between(from, until)
		s.addStep(r, from, until, float64(gain.Runs), float64(gain.RunTime))
		from = until
	}
	// A late one of very many recordings is narrower than a bucket, and needs no detail.
	if (r.End-r.Start)*mostBuckets > r.Offset {
		for _, reading := range series {
			if from < reading.Time && reading.Time < to {
				advance(reading.Time)
			}
		}
	}
	advance(to)
}

func (s *runs) addCapacity(r *stacks.Recording, scope *ledger.Scope, timed []resolve.TimeRange) {
	s.Time += uint64(scope.Elapsed) * uint64(scope.CPUs)
	for _, span := range timed {
		from := max(span.Start, r.Start)
		to := min(span.End, r.End)
		s.addStep(r, from, to, 0, float64(to-from)*float64(scope.CPUs))
	}
}

// fit leaves at most one step for each bucket.
func (s *runs) fit(c clock) {
	if len(s.Steps) <= c.Buckets {
		return
	}
	steps := make([]step, c.Buckets)
	for i := range steps {
		steps[i][0] = float64(uint64(i) * c.Width)
		steps[i][1] = float64(uint64(i+1) * c.Width)
	}
	for _, old := range s.Steps {
		for bucket, overlap := range c.overlaps(uint64(old[0]), uint64(old[1])) {
			part := float64(overlap) / max(old[1]-old[0], 1)
			steps[bucket][2] += part * old[2]
			steps[bucket][3] += part * old[3]
		}
	}
	s.Steps = steps
}
