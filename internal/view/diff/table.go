package diff

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// Diff prints a comparison.
type Diff struct {
	*Comparison
	Level Level
	Rows  []*Row
	// PercentLimit hides the rows that are below it in both recordings and changed by no more than noise.
	PercentLimit float64
	// FailAbove is the gate's limit in percentage points, or nil.
	FailAbove *float64
	// Watched are the rows that can trip the gate: Rows, and perhaps some of another level.
	Watched      []*Row
	Color, Quiet bool
}

func (d *Diff) shownRows() []*Row {
	return slices.DeleteFunc(slices.Clone(d.Rows), func(r *Row) bool {
		return r.Verdict() == Noise && max(r.Old.Percent, r.New.Percent) < d.PercentLimit
	})
}

// Write prints the comparison as text.
func (d *Diff) Write(out io.Writer) error {
	w := bufio.NewWriter(out)
	if !d.Quiet {
		for i, s := range []*Side{d.Old, d.New} {
			fmt.Fprintf(w, "# %s: %s, %s of %s\n", [...]string{"Old", "New"}[i],
				safetext.String(s.Name), unit.Counted(s.Whole.Samples, "sample"), safetext.String(s.Event.Name))
		}
		w.WriteString("# Change and Noise are in percentage points. Chance could explain a change marked \"noise\".\n\n")
	}
	rows := d.shownRows()
	const figures = 4
	lines := [][]string{append([]string{"Old", "New", "Change", "Noise", "Verdict"}, d.nameHeads()...)}
	inks := []ink.Ink{ink.Bold}
	for _, r := range rows {
		lines = append(lines, append([]string{
			diffShare(r.Old), diffShare(r.New), fmt.Sprintf("%+.2f", r.Change()), fmt.Sprintf("±%.2f", r.Noise), string(r.Verdict()),
		}, d.names(r)...))
		inks = append(inks, map[Verdict]ink.Ink{Grew: ink.Hot, Shrank: ink.Warm}[r.Verdict()])
	}
	d.writeTable(w, lines, inks, figures)
	if d.Quiet {
		return w.Flush()
	}
	if hidden := len(d.Rows) - len(rows); hidden > 0 {
		fmt.Fprintf(w, "\n# Not shown: %s under %g%% and within noise; see --percent-limit.\n", unit.Counted(uint64(hidden), "row"), d.PercentLimit)
	}
	d.writeRunCosts(w)
	return w.Flush()
}

func diffShare(m Measure) string {
	if m.Samples == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f%%", m.Percent)
}

func (d *Diff) nameHeads() []string {
	return map[Level][]string{
		ByFunction: {"Object", "Function"}, ByProgram: {"Program"}, ByLine: {"Line", "Function", "Source"},
		ByObject: {"Object"}, ByCommand: {"Command"},
	}[d.Level]
}

func (d *Diff) names(r *Row) []string {
	switch d.Level {
	case ByProgram:
		return []string{r.Program}
	case ByObject, ByCommand:
		return []string{r.String()}
	case ByFunction:
		return []string{r.Object, r.Qualified()}
	}
	return []string{cmp.Or(r.Position(), r.Object), r.Qualified(), strings.Join(strings.Fields(r.Line().Text), " ")}
}

func (d *Diff) writeRunCosts(w *bufio.Writer) {
	costs := d.RunCosts()
	if len(costs) == 0 {
		return
	}
	w.WriteString("\n# Nanoseconds a run, as the kernel timed them.\n\n")
	const figures = 5
	lines := [][]string{{"Old", "New", "Change", "Old runs", "New runs", "Program"}}
	for _, c := range costs {
		lines = append(lines, []string{
			fmt.Sprintf("%.1f", c.Old.NanosPerRun()), fmt.Sprintf("%.1f", c.New.NanosPerRun()), fmt.Sprintf("%+.1f%%", c.Change()),
			unit.Commas(c.Old.Runs), unit.Commas(c.New.Runs), c.Program,
		})
	}
	d.writeTable(w, lines, append([]ink.Ink{ink.Bold}, make([]ink.Ink, len(costs))...), figures)
}

// writeTable prints a heading and rows, each in its ink, whose first columns are figures.
func (d *Diff) writeTable(w *bufio.Writer, lines [][]string, inks []ink.Ink, figures int) {
	const widest = 40 // one long name must not push every row apart
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i := range cells {
			cells[i] = safetext.String(cells[i])
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cells[i]), widest))
		}
	}
	for n, cells := range lines {
		if n == 0 && d.Quiet {
			continue
		}
		for i, cell := range cells {
			if padding := table.Spaces(widths[i] - utf8.RuneCountInString(cell)); i < figures {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		line := strings.TrimRight(strings.Join(cells, "  "), " ")
		if d.Color {
			line = inks[n].Paint(line)
		}
		w.WriteString("  " + line + "\n")
	}
}
