package top

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

type topJSON struct {
	Time        time.Time      `json:"time"`
	IntervalNS  int64          `json:"interval_ns"`
	RunStats    bool           `json:"run_stats"`
	LostSamples uint64         `json:"lost_samples"`
	Events      []topEventJSON `json:"events"`
	Notes       []string       `json:"notes"`
}

type topEventJSON struct {
	Name     string           `json:"name"`
	Samples  uint64           `json:"samples"`
	BPF      topCostJSON      `json:"bpf"`
	Programs []topProgramJSON `json:"programs"`
	Rows     []report.RowJSON `json:"rows"`
}

type topCostJSON struct {
	Total   unit.Share  `json:"total"`
	Self    unit.Share  `json:"self"`
	Helpers *unit.Share `json:"helpers,omitempty"`
}

type topProgramJSON struct {
	ID     uint32         `json:"id,omitempty"`
	Name   string         `json:"name"`
	Type   string         `json:"type"`
	Tag    string         `json:"tag"`
	Attach []string       `json:"attach"`
	Owners []topOwnerJSON `json:"owners"`
	Gone   bool           `json:"gone"`
	topCostJSON
	*topRunsJSON
	Lines []topLineJSON `json:"lines"`
}

type topOwnerJSON struct {
	PID  int    `json:"pid"`
	Comm string `json:"comm"`
}

type topRunsJSON struct {
	Runs          uint64  `json:"runs"`
	RunTimeNS     int64   `json:"run_time_ns"`
	Misses        uint64  `json:"recursion_misses"`
	RunsPerSecond float64 `json:"runs_per_second"`
	NanosPerRun   float64 `json:"ns_per_run"`
}

type topLineJSON struct {
	File  string     `json:"file"`
	Line  int        `json:"line"`
	Text  string     `json:"text"`
	Total unit.Share `json:"total"`
}

// WriteJSON writes the last interval alone, without decay, as one line.
func (l *TopLog) WriteJSON(w io.Writer, now time.Time) error {
	summary := l.Profile.Summary()
	doc := topJSON{
		Time: now.Truncate(time.Millisecond), IntervalNS: summary.Span.Nanoseconds(),
		LostSamples: summary.Lost, Notes: append([]string{}, summary.Notes...),
	}
	for i, event := range summary.Events {
		q := l.Query
		q.Event, q.Recent = i, true
		out := topEventJSON{
			Name: event.Name, Samples: event.Samples, BPF: l.cost(event.BPF, event.Self, event.Helpers),
			Programs: []topProgramJSON{}, Rows: []report.RowJSON{},
		}
		programs := l.Profile.Programs(q, MergeNone)
		doc.RunStats = programs.HasStats
		for _, p := range firstRows(slices.DeleteFunc(programs.Rows, func(p Program) bool { return p.Idle > 0 }), l.Entries) {
			out.Programs = append(out.Programs, l.program(p, programs.HasStats))
		}
		functions := l.Profile.Functions(q)
		for _, f := range firstRows(functions.Rows, l.Entries) {
			out.Rows = append(out.Rows, topRow(f, &functions))
		}
		doc.Events = append(doc.Events, out)
	}
	return safetext.WriteJSON(w, doc, false)
}

func hundredths(n float64) float64 { return math.Round(100*n) / 100 }

func topWeight(s Share) unit.Share {
	return unit.Share{Samples: uint64(math.Round(s.Samples)), Period: uint64(math.Round(s.Period)), Percent: math.Round(s.Percent*1e4) / 1e4}
}

func (l *TopLog) cost(total, self, helpers Share) topCostJSON {
	out := topCostJSON{Total: topWeight(total), Self: topWeight(self)}
	if !l.NoStacks || helpers.Samples > 0 { // an event may have asked for its own stacks
		out.Helpers = new(topWeight(helpers))
	}
	return out
}

func (l *TopLog) program(p *Program, hasStats bool) topProgramJSON {
	out := topProgramJSON{
		ID: p.Key.ID, Name: p.Key.Name, Type: p.Type, Tag: p.Key.Tag, Gone: p.Gone, topCostJSON: l.cost(p.Total, p.Self, p.Helpers),
		Attach: append([]string{}, p.Attach...), Owners: []topOwnerJSON{}, Lines: []topLineJSON{},
	}
	for _, o := range p.Owners {
		out.Owners = append(out.Owners, topOwnerJSON(o))
	}
	if hasStats && p.Loads > 0 {
		out.topRunsJSON = &topRunsJSON{p.Runs.Runs, p.Runs.RunTime.Nanoseconds(), p.Runs.Misses, hundredths(p.RunsPerSecond), hundredths(p.Runs.NanosPerRun())}
	}
	for _, line := range p.Lines {
		out.Lines = append(out.Lines, topLineJSON{line.File, line.Number, line.Text, topWeight(line.Share)})
	}
	return out
}

func topRow(f *Function, view *Functions) report.RowJSON {
	out := report.KeysAsJSON(view.Keys, &f.Identity, f.Thread.PID, f.Frame.Mode, f.Frame.Inlined)
	if out.Self = topWeight(f.Self); view.Children {
		out.Total = new(topWeight(f.Total))
	}
	return out
}
