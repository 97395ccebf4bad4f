package page

import (
	"path"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/diff"
)

// changes is what the page of a comparison has and that of a profile lacks.
type changes struct {
	Lead     string    `json:"lead"` // the level of the table that opens
	Drift    float64   `json:"drift"`
	Wholes   [2]uint64 `json:"wholes"` // periods
	Samples  [2]uint64 `json:"samples"`
	Relative bool      `json:"relative,omitempty"`
	// With --same-work, Total is the whole job, and Scales turn each side's periods into amounts.
	Total        *changeRow `json:"total,omitempty"`
	Scales       [2]float64 `json:"scales"`
	PercentLimit float64    `json:"percentLimit,omitempty"`
	Failures     []text     `json:"failures"`
	Tables       []rowTable `json:"tables"`
}

type rowTable struct {
	Level string      `json:"level"`
	Unit  string      `json:"unit"` // "percent", "perRun", or the event's
	Rows  []changeRow `json:"rows"`
	// Hidden counts the rows under --percent-limit, and Omitted those that the page has no room for.
	Hidden  int `json:"hidden,omitempty"`
	Omitted int `json:"omitted,omitempty"`
}

type changeRow struct {
	Name     text `json:"name"`
	Object   text `json:"object,omitempty"`
	Function text `json:"function,omitempty"`
	Program  int  `json:"program,omitempty"` // a number
	Position text `json:"position,omitempty"`
	File     text `json:"file,omitempty"`
	Number   int  `json:"number,omitempty"`
	Text     text `json:"text,omitempty"`
	OldText  text `json:"oldText,omitempty"` // where it was edited
	Runs     text `json:"runs,omitempty"`    // of a whole program in nanoseconds a run, which its parts follow

	Old     float64      `json:"old"`
	New     float64      `json:"new"`
	Noise   float64      `json:"noise"`
	Verdict diff.Verdict `json:"verdict"`
}

const runsLevel = "runs"

// maxChangeRows bounds the rows of each table that are neither changed nor BPF.
const maxChangeRows = 2000

func (w *diffWriter) changes() *changes {
	c := &changes{
		Drift: w.Drift, Relative: w.Relative, PercentLimit: w.PercentLimit, Failures: texts(w.Outcome.Failures),
		Wholes: [2]uint64{w.Old.Whole.Period, w.New.Whole.Period}, Samples: [2]uint64{w.Old.Whole.Samples, w.New.Whole.Samples},
	}
	for i, s := range []*diff.Side{w.Old, w.New} {
		c.Scales[i] = s.Session.CPUTime(s.Event.Event).Scale()
	}
	if w.SameWork {
		c.Total = new(changeRow{Name: "In all"}.with(w.Total()))
	}
	if len(w.RunCosts()) > 0 {
		c.Tables = append(c.Tables, w.runTable())
	}
	for _, level := range []diff.Level{diff.ByFunction, diff.ByProgram, diff.ByLine, diff.ByObject, diff.ByCommand} {
		c.Tables = append(c.Tables, w.table(level))
	}
	c.Lead = w.lead(c.Tables)
	return c
}

// lead returns the level that the user chose or, without one, the level that says most about a change.
func (w *diffWriter) lead(tables []rowTable) string {
	if w.Outcome.OnlyLevel {
		return w.Level.String()
	}
	shows := func(level string, onlyBPF bool) bool {
		i := slices.IndexFunc(tables, func(t rowTable) bool { return t.Level == level })
		return i >= 0 && slices.ContainsFunc(tables[i].Rows, func(r changeRow) bool {
			return r.Verdict != diff.Noise && (!onlyBPF || r.Program != 0 && r.Number != 0)
		})
	}
	if shows(runsLevel, false) {
		return runsLevel
	}
	if shows(diff.ByLine.String(), true) {
		return diff.ByLine.String()
	}
	for _, table := range tables {
		if shows(table.Level, false) {
			return table.Level
		}
	}
	return tables[0].Level
}

func (w *diffWriter) table(level diff.Level) rowTable {
	table := rowTable{Level: level.String(), Unit: "percent", Rows: []changeRow{}}
	if w.SameWork {
		table.Unit = resolve.UnitOf(w.Old.Event.Event).String()
	}
	rows := w.Rows
	if level != w.Level {
		rows = w.Comparison.Rows(level)
	}
	for _, r := range rows {
		switch {
		case w.Hides(r):
			table.Hidden++
		case len(table.Rows) >= maxChangeRows && r.Verdict() == diff.Noise && r.Program.Name == "":
			table.Omitted++
		default:
			table.Rows = append(table.Rows, w.row(r))
		}
	}
	return table
}

func (w *diffWriter) row(r *diff.Row) changeRow {
	row := changeRow{
		Name: text(r.Qualified()), Object: text(r.Object), Function: text(r.Name), Program: w.programNumber(r.Program),
		Old: r.Old.Percent, New: r.New.Percent, Noise: r.Noise, Verdict: r.Verdict(),
	}
	if r.Name == "" { // a program, an object or a command
		row.Name = text(r.String())
		row.Object = ""
	}
	if line := r.Line(); line.Number != 0 {
		row.Position = text(r.Position())
		row.File = text(path.Base(line.File))
		row.Number = line.Number
		row.Text = text(line.Text)
		if r.Old.Line.Text != line.Text {
			row.OldText = text(r.Old.Line.Text)
		}
	}
	if r.Amount != nil {
		return row.with(r.Amount)
	}
	return row
}

// with returns the row in absolute terms.
func (r changeRow) with(a *diff.Amount) changeRow {
	r.Old = a.Old
	r.New = a.New
	r.Noise = a.Noise
	r.Verdict = a.Verdict()
	return r
}

// runTable has each timed program, and after it its lines or, without those, its functions.
func (w *diffWriter) runTable() rowTable {
	table := rowTable{Level: runsLevel, Unit: "perRun"}
	functions, lines := w.RunParts()
	for _, cost := range w.RunCosts() {
		runs := unit.Commas(cost.OldRuns.Runs) + " and " + unit.Counted(cost.NewRuns.Runs, "run")
		whole := changeRow{Name: text(cost.Program.Label()), Program: w.programNumber(cost.Program), Runs: text(runs)}
		table.Rows = append(table.Rows, whole.with(&cost.Amount))
		parts := lines[cost]
		if len(parts) == 0 && len(functions[cost]) > 1 {
			parts = functions[cost]
		}
		for _, part := range parts {
			if w.Hides(part.Row) && part.PerRun.Verdict() == diff.Noise {
				table.Hidden++
			} else {
				table.Rows = append(table.Rows, w.row(part.Row).with(&part.PerRun))
			}
		}
	}
	return table
}
