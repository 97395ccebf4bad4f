package top

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
)

// The fields below are documented in docs/top.md.

type intervalJSON struct {
	Time        time.Time   `json:"time"`
	IntervalNS  int64       `json:"interval_ns"`
	RunStats    bool        `json:"run_stats"`
	LostSamples uint64      `json:"lost_samples"`
	Events      []eventJSON `json:"events"`
	Notes       []string    `json:"notes"`
}

type eventJSON struct {
	Name     string         `json:"name"`
	Samples  uint64         `json:"samples"`
	BPF      billJSON       `json:"bpf"`
	Programs []programJSON  `json:"programs"`
	Rows     []table.Object `json:"rows"`
}

type costJSON struct {
	Total   unit.Share  `json:"total"`
	Self    unit.Share  `json:"self"`
	Helpers *unit.Share `json:"helpers,omitempty"`
	Hook    unit.Share  `json:"hook"`
}

type billJSON struct {
	costJSON
	TimedPercent float64 `json:"timed_percent,omitempty"`
	WholePercent float64 `json:"whole_percent"`
	CPUs         float64 `json:"cpus,omitempty"`
}

type programJSON struct {
	ID     uint32      `json:"id,omitempty"`
	Name   string      `json:"name"`
	Type   string      `json:"type"`
	Tag    string      `json:"tag"`
	Attach []string    `json:"attach"`
	Owners []ownerJSON `json:"owners"`
	Gone   bool        `json:"gone"`
	costJSON
	Load         unit.Share `json:"load"`
	Source       string     `json:"source"`
	WholePercent *float64   `json:"whole_percent,omitempty"`
	*runsJSON
	Reaches   []string   `json:"reaches,omitempty"`
	ReachedBy []string   `json:"reached_by,omitempty"`
	Lines     []lineJSON `json:"lines"`
}

type ownerJSON struct {
	PID  int    `json:"pid"`
	Comm string `json:"comm"`
}

type runsJSON struct {
	Runs          uint64  `json:"runs"`
	RunTimeNS     int64   `json:"run_time_ns"`
	Misses        uint64  `json:"recursion_misses"`
	RunsPerSecond float64 `json:"runs_per_second"`
	NanosPerRun   float64 `json:"ns_per_run"`
	TimedPercent  float64 `json:"timed_percent"`
}

type lineJSON struct {
	File  string     `json:"file"`
	Line  int        `json:"line"`
	Text  string     `json:"text"`
	Total unit.Share `json:"total"`
}

// WriteJSON writes the last interval alone, without decay, as one line.
func (l *Log) WriteJSON(w io.Writer, now time.Time) error {
	summary := l.Profile.Summary()
	doc := intervalJSON{
		Time: now.Truncate(time.Millisecond), IntervalNS: summary.Span.Nanoseconds(),
		LostSamples: summary.Lost, Notes: append([]string{}, summary.Notes...),
	}
	for i, event := range summary.Events {
		q := l.Query
		q.Event = i
		q.Recent = true
		out := eventJSON{Name: event.Name, Samples: event.Samples, Programs: []programJSON{}, Rows: l.Profile.rowsAsJSON(q, l.Entries)}
		out.BPF = billJSON{
			costJSON: l.cost(event.Self.plus(event.Trampolines), event.Helpers, event.Hook), CPUs: unit.Round(event.CPUs, 4),
			TimedPercent: unit.Round(event.Timed, 4), WholePercent: unit.Round(event.Percent, 4),
		}
		programs := l.Profile.Programs(q, MergeNone)
		doc.RunStats = programs.HasStats
		for _, p := range firstRows(slices.DeleteFunc(programs.Rows, func(p Program) bool { return p.Idle > 0 }), l.Entries) {
			out.Programs = append(out.Programs, l.program(p, &programs))
		}
		doc.Events = append(doc.Events, out)
	}
	return safetext.WriteJSON(w, doc, false)
}

func (s Share) plus(other Share) Share {
	return Share{Percent: s.Percent + other.Percent, Samples: s.Samples + other.Samples, Period: s.Period + other.Period}
}

func (s Share) asJSON() unit.Share {
	return unit.Share{Samples: uint64(math.Round(s.Samples)), Period: uint64(math.Round(s.Period)), Percent: unit.Round(s.Percent, 4)}
}

func (l *Log) cost(self, helpers, hook Share) costJSON {
	out := costJSON{Total: self.plus(helpers).asJSON(), Self: self.asJSON(), Hook: hook.asJSON()}
	if !l.NoStacks || helpers.Samples > 0 { // an event may have asked for its own stacks
		out.Helpers = new(helpers.asJSON())
	}
	return out
}

func (l *Log) program(p *Program, view *Programs) programJSON {
	out := programJSON{
		ID: p.ID, Name: p.Name, Type: p.Type, Tag: p.Tag, Gone: p.Gone, Attach: p.Attach, Owners: []ownerJSON{}, Lines: []lineJSON{},
		costJSON: l.cost(p.Self, p.Helpers, p.Hook), Load: p.Load.asJSON(), Source: p.Source.String(),
		Reaches: ledger.Names(p.Reaches), ReachedBy: ledger.Names(p.ReachedBy),
	}
	if p.HasPercent(view.WholeMachine) {
		out.WholePercent = new(unit.Round(p.Percent, 4))
	}
	for _, o := range p.Owners {
		out.Owners = append(out.Owners, ownerJSON(o))
	}
	if view.HasStats && !p.IsStandIn() {
		out.runsJSON = &runsJSON{
			Runs: p.Runs.Runs, RunTimeNS: p.Runs.RunTime.Nanoseconds(), Misses: p.Runs.Misses, TimedPercent: unit.Round(p.TimedPercent, 4),
			RunsPerSecond: unit.Round(p.RunsPerSecond, 2), NanosPerRun: unit.Round(p.Runs.NanosPerRun(), 2),
		}
	}
	for _, line := range p.Lines {
		out.Lines = append(out.Lines, lineJSON{line.File, line.Number, line.Text, line.Share.asJSON()})
	}
	return out
}

// rowsAsJSON returns the first rows of the functions view, as report's JSON has them.
func (p *Profile) rowsAsJSON(q Query, limit int) []table.Object {
	p.mu.Lock()
	defer p.mu.Unlock()
	view := p.histogram(q, false).snapshot
	rows := []table.Object{}
	for _, f := range firstRows(view.Rows, limit) {
		row := table.Object{table.FieldOf("self", f.Self.asJSON())}
		if view.Children {
			row = append(row, table.FieldOf("total", f.Total.asJSON()))
		}
		rows = append(rows, slices.Concat(row, view.Measures.Fields(&f.row.Counts, uint64(view.whole*view.scale)), f.row.Fields()))
	}
	return rows
}
