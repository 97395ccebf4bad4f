package stat

import (
	"github.com/bpfprof/bpfprof/internal/base/histogram"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/source/runprobe"
)

// In these types, a nil pointer is a figure that is unknown.

type document struct {
	Interval  *float64      `json:"interval,omitempty"`
	Elapsed   int64         `json:"elapsed_ns"`
	ProbeCost *probeCost    `json:"probe_cost"`
	Programs  []programJSON `json:"programs"`
}

type probeCost struct {
	Added  uint64             `json:"added_ns"`
	Floor  uint64             `json:"subtracted_ns"`
	Events map[string]float64 `json:"events_per_run"`
}

type programJSON struct {
	Name          string              `json:"name"`
	ID            uint32              `json:"id"`
	Type          string              `json:"type"`
	Tag           string              `json:"tag"`
	Attach        string              `json:"attach"`
	Runs          uint64              `json:"runs"`
	RunsPerSecond float64             `json:"runs_per_second"`
	RunTime       uint64              `json:"run_time_ns"`
	CPUPercent    float64             `json:"cpu_percent"`
	Mean          *float64            `json:"mean_ns"`
	TimedRuns     uint64              `json:"timed_runs"`
	P50           *uint64             `json:"p50_ns"`
	P90           *uint64             `json:"p90_ns"`
	P99           *uint64             `json:"p99_ns"`
	P999          *uint64             `json:"p999_ns"`
	Max           *uint64             `json:"max_ns"`
	Histogram     []histogram.Range   `json:"histogram"`
	Events        map[string]*uint64  `json:"events"`
	EventsPerRun  map[string]*float64 `json:"events_per_run"`
	Notes         []string            `json:"notes"`
}

func (s *survey) writeDocument() error {
	d := document{Elapsed: s.span.length.Nanoseconds(), Programs: []programJSON{}}
	if s.Interval > 0 {
		d.Interval = new(s.span.end.Seconds())
	}
	if cost := s.session.Overhead; cost != nil {
		d.ProbeCost = &probeCost{Added: cost.Added, Floor: cost.Floor, Events: map[string]float64{}}
		for event, counter := range s.counters {
			if !counter.Unsupported {
				d.ProbeCost.Events[counter.Name] = unit.Round(cost.Events[event], 2)
			}
		}
	}
	for i := range s.figures {
		d.Programs = append(d.Programs, s.describe(&s.figures[i]))
	}
	return safetext.WriteJSON(s.Out, d, s.Indent && s.Interval == 0)
}

func (s *survey) describe(f *runprobe.Figures) programJSON {
	p := programJSON{
		Name: f.Program.Name, ID: f.Program.ID, Type: f.Program.Type.String(), Tag: f.Program.TagString(), Attach: f.Program.Attach,
		Runs: f.Runs, RunsPerSecond: unit.Round(s.perSecond(f.Runs), 2), TimedRuns: timedRuns(f),
		RunTime: f.RunTime, CPUPercent: unit.Round(unit.Percent(f.RunTime, uint64(s.span.length)), 4),
		Histogram: []histogram.Range{}, Events: map[string]*uint64{}, EventsPerRun: map[string]*float64{},
		Notes: append([]string{}, notesOn(f)...),
	}
	if f.Runs > 0 {
		p.Mean = new(unit.Round(float64(f.RunTime)/float64(f.Runs), 2))
	}
	if p.TimedRuns > 0 {
		p.P50 = new(f.Times.Percentile(50))
		p.P90 = new(f.Times.Percentile(90))
		p.P99 = new(f.Times.Percentile(99))
		p.P999 = new(f.Times.Percentile(99.9))
		p.Max = new(f.Times.Max)
		p.Histogram = f.Times.Ranges(histogram.Buckets)
	}
	for event, counter := range s.counters {
		p.Events[counter.Name] = nil
		p.EventsPerRun[counter.Name] = nil
		count, known := s.count(f, event)
		if known {
			p.Events[counter.Name] = new(count.Value)
		}
		if known && p.TimedRuns > 0 {
			p.EventsPerRun[counter.Name] = new(unit.Round(float64(count.Value)/float64(p.TimedRuns), 2))
		}
	}
	return p
}
