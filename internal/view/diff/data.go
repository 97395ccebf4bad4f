package diff

import (
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// The fields below are documented in docs/diff.md.

type diffJSON struct {
	By        string         `json:"by"`
	Old       diffSideJSON   `json:"old"`
	New       diffSideJSON   `json:"new"`
	FailAbove *float64       `json:"fail_above,omitempty"`
	Failed    bool           `json:"failed"`
	Failures  []diffRowJSON  `json:"failures"`
	Rows      []diffRowJSON  `json:"rows"`
	RunStats  []diffRunsJSON `json:"run_stats"`
	Notes     []string       `json:"notes"`
}

type diffSideJSON struct {
	File    string `json:"file"`
	Event   string `json:"event"`
	Samples uint64 `json:"samples"`
	Period  uint64 `json:"period"`
}

type diffRowJSON struct {
	Comm     string          `json:"comm,omitempty"`
	DSO      string          `json:"dso,omitempty"`
	Prog     string          `json:"prog,omitempty"`
	Function string          `json:"function,omitempty"`
	Old      diffMeasureJSON `json:"old"`
	New      diffMeasureJSON `json:"new"`
	Change   float64         `json:"change"`
	Noise    float64         `json:"noise"`
	Verdict  Verdict         `json:"verdict"`
	Failed   bool            `json:"failed"`
}

type diffMeasureJSON struct {
	unit.Share
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text,omitempty"`
}

type diffRunsJSON struct {
	Prog          string         `json:"prog"`
	Old           diffTimingJSON `json:"old"`
	New           diffTimingJSON `json:"new"`
	ChangePercent float64        `json:"change_percent"`
}

type diffTimingJSON struct {
	Runs      uint64  `json:"runs"`
	RunTimeNS int64   `json:"run_time_ns"`
	NSPerRun  float64 `json:"ns_per_run"`
}

func diffRound(x float64) float64 { return math.Round(x*1e4)/1e4 + 0 } // adding 0 turns -0 into 0

func (d *Diff) fails(r *Row) bool { return d.FailAbove != nil && r.Fails(*d.FailAbove) }

// WriteJSON prints the comparison as one JSON object.
func (d *Diff) WriteJSON(w io.Writer, indent bool) error {
	side := func(s *Side) diffSideJSON {
		return diffSideJSON{s.Name, s.Event.Name, s.Whole.Samples, s.Whole.Period}
	}
	measure := func(m Measure) diffMeasureJSON {
		return diffMeasureJSON{unit.Share{Samples: m.Samples, Period: m.Period, Percent: diffRound(m.Percent)}, m.Line.File, m.Line.Number, m.Line.Text}
	}
	timing := func(s bpfprog.RunStats) diffTimingJSON {
		return diffTimingJSON{s.Runs, s.RunTime.Nanoseconds(), diffRound(s.NanosPerRun())}
	}
	out := diffJSON{
		By: d.Level.String(), Old: side(d.Old), New: side(d.New), FailAbove: d.FailAbove, Failed: slices.ContainsFunc(d.Watched, d.fails),
		Failures: []diffRowJSON{}, Rows: []diffRowJSON{}, RunStats: []diffRunsJSON{}, Notes: append([]string{}, d.Notes...),
	}
	row := func(r *Row) diffRowJSON {
		return diffRowJSON{r.Command, r.Object, r.Program, r.Name, measure(r.Old), measure(r.New), diffRound(r.Change()), diffRound(r.Noise), r.Verdict(), d.fails(r)}
	}
	for _, r := range d.Watched {
		if d.fails(r) {
			out.Failures = append(out.Failures, row(r))
		}
	}
	for _, r := range d.shownRows() {
		out.Rows = append(out.Rows, row(r))
	}
	for _, c := range d.RunCosts() {
		out.RunStats = append(out.RunStats, diffRunsJSON{c.Program, timing(c.Old), timing(c.New), diffRound(c.Change())})
	}
	return safetext.WriteJSON(w, out, indent)
}

// WriteCSV prints the comparison as one table, with the same columns at every level.
func (d *Diff) WriteCSV(w io.Writer) error {
	records := [][]string{{
		"old_percent", "new_percent", "change", "noise", "verdict", "failed", "old_samples", "new_samples",
		"dso", "prog", "function", "old_srcline", "new_srcline", "text", "old_ns_per_run", "new_ns_per_run", "comm",
	}}
	figure := func(x float64) string { return strconv.FormatFloat(diffRound(x), 'f', -1, 64) }
	timings := map[string][2]string{}
	for _, c := range d.RunCosts() {
		timings[c.Program] = [2]string{figure(c.Old.NanosPerRun()), figure(c.New.NanosPerRun())}
	}
	for _, r := range d.shownRows() {
		record := []string{
			figure(r.Old.Percent), figure(r.New.Percent), figure(r.Change()), figure(r.Noise), string(r.Verdict()), strconv.FormatBool(d.fails(r)),
			strconv.FormatUint(r.Old.Samples, 10), strconv.FormatUint(r.New.Samples, 10),
		}
		for _, name := range []string{r.Object, r.Program, r.Name, r.Old.Position(), r.New.Position(), safetext.Untab(r.Line().Text)} {
			record = append(record, safetext.Cell(name))
		}
		records = append(records, append(record, timings[r.Program][0], timings[r.Program][1], safetext.Cell(r.Command)))
	}
	return csv.NewWriter(w).WriteAll(records)
}
