package diff

import (
	"io"
	"math"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// The fields below are documented in docs/diff.md.

type diffJSON struct {
	By         string      `json:"by"`
	Old        sideJSON    `json:"old"`
	New        sideJSON    `json:"new"`
	FailAbove  *float64    `json:"fail_above,omitempty"`
	FailSlower *float64    `json:"fail_slower,omitempty"`
	Failed     bool        `json:"failed"`
	Failures   []rowJSON   `json:"failures"`
	Total      *amountJSON `json:"total,omitempty"`
	Rows       []rowJSON   `json:"rows"`
	RunStats   []runsJSON  `json:"run_stats"`
	Notes      []string    `json:"notes"`
}

type sideJSON struct {
	File    string `json:"file"`
	Event   string `json:"event"`
	Samples uint64 `json:"samples"`
	Period  uint64 `json:"period"`
}

type namesJSON struct {
	Comm     string `json:"comm,omitempty"`
	DSO      string `json:"dso,omitempty"`
	Prog     string `json:"prog,omitempty"`
	Attach   string `json:"attach,omitempty"`
	Function string `json:"function,omitempty"`
	Inlined  bool   `json:"inlined,omitempty"`
}

type rowJSON struct {
	namesJSON
	Old     measureJSON `json:"old"`
	New     measureJSON `json:"new"`
	Change  float64     `json:"change"`
	Noise   float64     `json:"noise"`
	Verdict Verdict     `json:"verdict"`
	Failed  bool        `json:"failed"`
	*percentJSON
}

type lineJSON struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text,omitempty"`
}

type measureJSON struct {
	unit.Share
	lineJSON
}

// percentJSON is the change of an absolute cost. A cost that is new has none.
type percentJSON struct {
	ChangePercent float64 `json:"change_percent"`
	ChangeLow     float64 `json:"change_low"`
	ChangeHigh    float64 `json:"change_high"`
}

type amountJSON struct {
	Old float64 `json:"old"`
	New float64 `json:"new"`
	*percentJSON
	Verdict Verdict `json:"verdict"`
}

type runsJSON struct {
	Prog   string     `json:"prog"`
	Attach string     `json:"attach,omitempty"`
	Old    timingJSON `json:"old"`
	New    timingJSON `json:"new"`
	*percentJSON
	Verdict   Verdict    `json:"verdict"`
	Failed    bool       `json:"failed"`
	Functions []partJSON `json:"functions,omitempty"`
	Lines     []partJSON `json:"lines,omitempty"`
}

type timingJSON struct {
	Runs      uint64  `json:"runs"`
	RunTimeNS int64   `json:"run_time_ns"`
	NSPerRun  float64 `json:"ns_per_run"`
}

type partJSON struct {
	namesJSON
	Old partSideJSON `json:"old"`
	New partSideJSON `json:"new"`
	*percentJSON
	Verdict Verdict `json:"verdict"`
}

type partSideJSON struct {
	NSPerRun float64 `json:"ns_per_run"`
	lineJSON
}

func round(x float64) float64 { return unit.Round(x, 4) }

func (a *Amount) percentAsJSON() *percentJSON {
	if a == nil || a.Old == 0 || math.IsInf(a.Noise, 0) {
		return nil
	}
	change := a.Change()
	return &percentJSON{round(change.Value), round(change.Low), round(change.High)}
}

func (r *Row) namesAsJSON() namesJSON {
	return namesJSON{Comm: r.Command, DSO: r.Object, Prog: r.Program.Name, Attach: r.Program.Attach, Function: r.Name, Inlined: r.Inlined}
}

func (m Measure) lineAsJSON() lineJSON { return lineJSON{m.Line.File, m.Line.Number, m.Line.Text} }

func (m Measure) asJSON() measureJSON {
	return measureJSON{unit.Share{Samples: m.Samples, Period: m.Period, Percent: round(m.Percent)}, m.lineAsJSON()}
}

func (v *View) rowsAsJSON(rows []*Row) []rowJSON {
	out := []rowJSON{}
	for _, r := range rows {
		out = append(out, rowJSON{
			namesJSON: r.namesAsJSON(), Old: r.Old.asJSON(), New: r.New.asJSON(), Change: round(r.Change()), Noise: round(r.Noise),
			Verdict: r.Verdict(), Failed: v.Outcome.failedRows[r], percentJSON: r.Amount.percentAsJSON(),
		})
	}
	return out
}

func partsAsJSON(parts []RunPart) (out []partJSON) {
	for _, p := range parts {
		out = append(out, partJSON{
			namesJSON: p.namesAsJSON(), percentJSON: p.PerRun.percentAsJSON(), Verdict: p.PerRun.Verdict(),
			Old: partSideJSON{round(p.PerRun.Old), p.Old.lineAsJSON()}, New: partSideJSON{round(p.PerRun.New), p.New.lineAsJSON()},
		})
	}
	return out
}

func (v *View) runsAsJSON() []runsJSON {
	timing := func(s bpfprog.RunStats) timingJSON {
		return timingJSON{s.Runs, s.RunTime.Nanoseconds(), round(s.NanosPerRun())}
	}
	out := []runsJSON{}
	functions, lines := v.RunParts()
	for _, c := range v.RunCosts() {
		out = append(out, runsJSON{
			Prog: c.Program.Name, Attach: c.Program.Attach, Old: timing(c.OldRuns), New: timing(c.NewRuns),
			percentJSON: c.percentAsJSON(), Verdict: c.Verdict(), Failed: v.Outcome.failedRuns[c],
			Functions: partsAsJSON(functions[c]), Lines: partsAsJSON(lines[c]),
		})
	}
	return out
}

// WriteJSON prints the comparison as one JSON object.
func (v *View) WriteJSON(w io.Writer, indent bool) error {
	side := func(s *Side) sideJSON { return sideJSON{s.Name, s.Event.Name, s.Whole.Samples, s.Whole.Period} }
	out := diffJSON{
		By: v.Level.String(), Old: side(v.Old), New: side(v.New),
		FailAbove: v.Outcome.FailAbove, FailSlower: v.Outcome.FailSlower, Failed: len(v.Outcome.Failures) > 0, Failures: v.rowsAsJSON(v.Outcome.Failed),
		Rows: v.rowsAsJSON(v.shownRows()), RunStats: v.runsAsJSON(), Notes: append([]string{}, v.Notes...),
	}
	if v.SameWork {
		total := v.Total()
		out.Total = &amountJSON{Old: total.Old, New: total.New, percentJSON: total.percentAsJSON(), Verdict: total.Verdict()}
	}
	return safetext.WriteJSON(w, out, indent)
}

// WriteCSV prints the comparison as one table, with the same columns at every level.
func (v *View) WriteCSV(w io.Writer) error {
	costs := map[Program]*RunCost{}
	for _, c := range v.RunCosts() {
		costs[c.Program] = c
	}
	column := func(field string, value func(*Row) table.Value) table.Column[*Row] {
		return table.Column[*Row]{Field: field, Value: value}
	}
	number := func(field string, value func(*Row) float64) table.Column[*Row] {
		return column(field, func(r *Row) table.Value { return table.Number(value(r), "") })
	}
	text := func(field string, value func(*Row) string) table.Column[*Row] {
		return column(field, func(r *Row) table.Value { return table.Name(value(r)) })
	}
	perRun := func(field string, value func(*RunCost) float64) table.Column[*Row] {
		return column(field, func(r *Row) table.Value {
			if costs[r.Program] == nil {
				return table.Value{}
			}
			return table.Number(value(costs[r.Program]), "")
		})
	}
	return table.WriteCSV(w, []table.Column[*Row]{
		number("old_percent", func(r *Row) float64 { return r.Old.Percent }),
		number("new_percent", func(r *Row) float64 { return r.New.Percent }),
		number("change", (*Row).Change),
		number("noise", func(r *Row) float64 { return r.Noise }),
		text("verdict", func(r *Row) string { return string(r.Verdict()) }),
		text("failed", func(r *Row) string { return strconv.FormatBool(v.Outcome.failedRows[r]) }),
		column("old_samples", func(r *Row) table.Value { return table.Count(r.Old.Samples) }),
		column("new_samples", func(r *Row) table.Value { return table.Count(r.New.Samples) }),
		text("dso", func(r *Row) string { return r.Object }),
		text("prog", func(r *Row) string { return r.Program.Name }),
		text("function", func(r *Row) string { return r.Name }),
		text("old_srcline", func(r *Row) string { return r.Old.Position() }),
		text("new_srcline", func(r *Row) string { return r.New.Position() }),
		text("text", func(r *Row) string { return safetext.Untab(r.Line().Text) }),
		perRun("old_ns_per_run", func(c *RunCost) float64 { return c.Old }),
		perRun("new_ns_per_run", func(c *RunCost) float64 { return c.New }),
		text("comm", func(r *Row) string { return r.Command }),
		text("attach", func(r *Row) string { return r.Program.Attach }),
		column("old_period", func(r *Row) table.Value { return table.Count(r.Old.Period) }),
		column("new_period", func(r *Row) table.Value { return table.Count(r.New.Period) }),
	}, v.shownRows())
}
