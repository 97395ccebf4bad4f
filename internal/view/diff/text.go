package diff

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// View is a comparison at one level, ready to be printed.
type View struct {
	*Comparison
	Level   Level
	Rows    []*Row
	Outcome *Outcome
	// PercentLimit hides the rows that are below it in both recordings and changed by no more than noise.
	PercentLimit float64
	Color, Quiet bool
}

// View adds the comparison up at a level, and applies a gate.
func (c *Comparison) View(level Level, gate Gate) *View {
	v := &View{Comparison: c, Level: level, Rows: c.Rows(level)}
	v.Outcome = c.Judge(gate, level, v.Rows)
	return v
}

// Hides reports whether PercentLimit hides a row.
func (v *View) Hides(r *Row) bool {
	return r.Verdict() == Noise && max(r.Old.Percent, r.New.Percent) < v.PercentLimit
}

func (v *View) shownRows() []*Row { return slices.DeleteFunc(slices.Clone(v.Rows), v.Hides) }

// WriteText prints the comparison. Absolute costs, where there are any, come first.
func (v *View) WriteText(out io.Writer) error {
	w := bufio.NewWriter(out)
	rows := v.shownRows()
	if !v.Quiet {
		v.writeHeading(w)
	}
	layout := newLayout(v, slices.Concat(v.figureColumns(), v.nameColumns()), (*Row).Verdict)
	if err := layout.Write(w, rows); err != nil {
		return err
	}
	if hidden := len(v.Rows) - len(rows); hidden > 0 && !v.Quiet {
		fmt.Fprintf(w, "\n# Not shown: %s under %g%% and within noise; see --percent-limit.\n", unit.Counted(uint64(hidden), "row"), v.PercentLimit)
	}
	return w.Flush()
}

func (v *View) writeHeading(w *bufio.Writer) {
	for i, s := range v.sides() {
		fmt.Fprintf(w, "# %s: %s, %s of %s\n", [...]string{"Old", "New"}[i],
			safetext.String(s.Name), unit.Counted(s.Whole.Samples, "sample"), safetext.String(s.Event.Name))
	}
	if len(v.RunCosts()) > 0 {
		w.WriteString("# Nanoseconds a run, as the kernel timed them. Chance could explain a change marked \"noise\".\n\n")
		_ = newLayout(v, runColumns(), func(r runRow) Verdict { return r.Verdict() }).Write(w, v.runRows()) // Flush reports it
		w.WriteString("\n")
	}
	if v.SameWork {
		total := v.Total()
		fmt.Fprintf(w, "# In all: %s: %s.\n\n", total.describe(resolve.UnitOf(v.Old.Event.Event), ""), total.Verdict())
		return
	}
	w.WriteString("# Change and Noise are in percentage points. Chance could explain a change marked \"noise\".\n\n")
}

func newLayout[R any](v *View, columns []table.Column[R], verdict func(R) Verdict) table.Plain[R] {
	const widest = 40 // one long name must not push every row apart
	layout := table.Plain[R]{Columns: columns, Indent: "  ", Widest: widest, NoTitles: v.Quiet}
	if v.Color {
		layout.Ink = func(row R) ink.Ink { return map[Verdict]ink.Ink{Grew: ink.Hot, Shrank: ink.Warm}[verdict(row)] }
	}
	return layout
}

func figure[R any](title string, text func(R) string) table.Column[R] {
	return table.Column[R]{Title: title, Role: table.Figure, Value: func(row R) table.Value { return table.Name(text(row)) }}
}

func words[R any](title string, text func(R) string) table.Column[R] {
	return table.Column[R]{Title: title, Value: func(row R) table.Value { return table.Value{Text: safetext.String(text(row)), Drawn: true} }}
}

// amountColumns show absolute costs, and their change and noise in percent of the old one.
func amountColumns[R any](format func(float64) string, amountOf func(R) *Amount) []table.Column[R] {
	cost := func(amount float64) string {
		if amount == 0 {
			return ""
		}
		return format(amount)
	}
	ofOld := func(row R, layout string, difference float64) string {
		if amountOf(row).Old == 0 {
			return ""
		}
		return fmt.Sprintf(layout, 100*difference/amountOf(row).Old)
	}
	return []table.Column[R]{
		figure("Old", func(row R) string { return cost(amountOf(row).Old) }),
		figure("New", func(row R) string { return cost(amountOf(row).New) }),
		figure("Change", func(row R) string { return ofOld(row, "%+.1f%%", amountOf(row).New-amountOf(row).Old) }),
		figure("Noise", func(row R) string { return ofOld(row, "±%.1f%%", amountOf(row).Noise) }),
		words("Verdict", func(row R) string { return string(amountOf(row).Verdict()) }),
	}
}

func (v *View) figureColumns() []table.Column[*Row] {
	if v.SameWork {
		return amountColumns(resolve.UnitOf(v.Old.Event.Event).Format, func(r *Row) *Amount { return r.Amount })
	}
	share := func(m Measure) string {
		if m.Samples == 0 {
			return ""
		}
		return table.Percent(m.Percent).Text
	}
	return []table.Column[*Row]{
		figure("Old", func(r *Row) string { return share(r.Old) }),
		figure("New", func(r *Row) string { return share(r.New) }),
		figure("Change", func(r *Row) string { return fmt.Sprintf("%+.2f", r.Change()) }),
		figure("Noise", func(r *Row) string { return fmt.Sprintf("±%.2f", r.Noise) }),
		words("Verdict", func(r *Row) string { return string(r.Verdict()) }),
	}
}

func (v *View) nameColumns() []table.Column[*Row] {
	function := words("Function", func(r *Row) string { return r.Qualified() })
	switch v.Level {
	case ByProgram:
		return []table.Column[*Row]{words("Program", (*Row).String)}
	case ByObject:
		return []table.Column[*Row]{words("Object", (*Row).String)}
	case ByCommand:
		return []table.Column[*Row]{words("Command", (*Row).String)}
	case ByFunction:
		return []table.Column[*Row]{words("Object", func(r *Row) string { return r.Object }), function}
	}
	return []table.Column[*Row]{words("Line", func(r *Row) string { return cmp.Or(r.Position(), r.Object) }), function, words("Source", sourceOf)}
}

func sourceOf(r *Row) string { return strings.Join(strings.Fields(r.Line().Text), " ") }

// runRow is a program, or one of its functions or lines, in nanoseconds a run.
type runRow struct {
	*Amount
	name, detail string
}

func runColumns() []table.Column[runRow] {
	return append(amountColumns(func(ns float64) string { return unit.Fixed(ns, 1) }, func(r runRow) *Amount { return r.Amount }),
		words("Program", func(r runRow) string { return r.name }), words("Runs or source", func(r runRow) string { return r.detail }))
}

// runRows has each program, and under it the functions and lines that changed or weigh most.
func (v *View) runRows() (rows []runRow) {
	var functions, lines map[*RunCost][]RunPart
	if v.Level == ByFunction || v.Level == ByLine {
		functions, lines = v.RunParts()
	}
	for _, cost := range v.RunCosts() {
		runs := unit.Commas(cost.OldRuns.Runs) + " and " + unit.Counted(cost.NewRuns.Runs, "run")
		rows = append(rows, runRow{&cost.Amount, cost.Program.Label(), runs})
		if v.Level == ByFunction && len(functions[cost]) > 1 {
			for _, part := range notable(cost, functions[cost], true) {
				rows = append(rows, runRow{&part.PerRun, "  " + part.Qualified(), ""})
			}
		}
		for _, part := range notable(cost, lines[cost], v.Level == ByLine) {
			rows = append(rows, runRow{&part.PerRun, "  " + part.Position(), sourceOf(part.Row)})
		}
	}
	return rows
}

// notable returns the first few parts that changed or, with heavyToo, that are a good part of a run.
func notable(cost *RunCost, parts []RunPart, heavyToo bool) []RunPart {
	const most, heavy = 10, 0.05
	parts = slices.DeleteFunc(slices.Clone(parts), func(p RunPart) bool {
		isHeavy := math.Max(p.PerRun.Old/cost.Old, p.PerRun.New/cost.New) >= heavy
		return p.PerRun.Verdict() == Noise && (!heavyToo || !isHeavy)
	})
	return parts[:min(len(parts), most)]
}
