package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/view/diff"
)

// Diff prints a comparison.
type Diff struct {
	*diff.Comparison
	Level diff.Level
	Rows  []*diff.Row
	// PercentLimit hides the rows that are below it in both recordings and changed by no more than noise.
	PercentLimit float64
	// FailAbove is the gate's limit in percentage points, or nil.
	FailAbove *float64
	// Watched are the rows that can trip the gate: Rows, and perhaps some of another level.
	Watched      []*diff.Row
	Color, Quiet bool
}

func (d *Diff) shownRows() []*diff.Row {
	return slices.DeleteFunc(slices.Clone(d.Rows), func(r *diff.Row) bool {
		return r.Verdict() == diff.Noise && max(r.Old.Percent, r.New.Percent) < d.PercentLimit
	})
}

// Write prints the comparison as text.
func (d *Diff) Write(out io.Writer) error {
	w := bufio.NewWriter(out)
	if !d.Quiet {
		for i, s := range []*diff.Side{d.Old, d.New} {
			fmt.Fprintf(w, "# %s: %s, %s of %s\n", [...]string{"Old", "New"}[i],
				safetext.String(s.Name), counted(s.Whole.Samples, "sample"), safetext.String(s.Event.Name))
		}
		w.WriteString("# Change and Noise are in percentage points. Chance could explain a change marked \"noise\".\n\n")
	}
	rows := d.shownRows()
	const figures = 4
	table := [][]string{append([]string{"Old", "New", "Change", "Noise", "Verdict"}, d.nameHeads()...)}
	inks := []terminalInk{inkBold}
	for _, r := range rows {
		table = append(table, append([]string{
			diffShare(r.Old), diffShare(r.New), fmt.Sprintf("%+.2f", r.Change()), fmt.Sprintf("±%.2f", r.Noise), string(r.Verdict()),
		}, d.names(r)...))
		inks = append(inks, map[diff.Verdict]terminalInk{diff.Grew: inkHot, diff.Shrank: inkWarm}[r.Verdict()])
	}
	d.writeTable(w, table, inks, figures)
	if d.Quiet {
		return w.Flush()
	}
	if hidden := len(d.Rows) - len(rows); hidden > 0 {
		fmt.Fprintf(w, "\n# Not shown: %s under %g%% and within noise; see --percent-limit.\n", counted(uint64(hidden), "row"), d.PercentLimit)
	}
	d.writeRunCosts(w)
	return w.Flush()
}

func diffShare(m diff.Measure) string {
	if m.Samples == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f%%", m.Percent)
}

func (d *Diff) nameHeads() []string {
	return map[diff.Level][]string{
		diff.ByFunction: {"Object", "Function"}, diff.ByProgram: {"Program"}, diff.ByLine: {"Line", "Function", "Source"},
		diff.ByObject: {"Object"}, diff.ByCommand: {"Command"},
	}[d.Level]
}

func (d *Diff) names(r *diff.Row) []string {
	switch d.Level {
	case diff.ByProgram:
		return []string{r.Program}
	case diff.ByObject, diff.ByCommand:
		return []string{r.String()}
	case diff.ByFunction:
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
	table := [][]string{{"Old", "New", "Change", "Old runs", "New runs", "Program"}}
	for _, c := range costs {
		table = append(table, []string{
			fmt.Sprintf("%.1f", c.Old.NanosPerRun()), fmt.Sprintf("%.1f", c.New.NanosPerRun()), fmt.Sprintf("%+.1f%%", c.Change()),
			withCommas(c.Old.Runs), withCommas(c.New.Runs), c.Program,
		})
	}
	d.writeTable(w, table, append([]terminalInk{inkBold}, make([]terminalInk, len(costs))...), figures)
}

// writeTable prints a heading and rows, each in its ink, whose first columns are figures.
func (d *Diff) writeTable(w *bufio.Writer, table [][]string, inks []terminalInk, figures int) {
	const widest = 40 // one long name must not push every row apart
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i := range cells {
			cells[i] = safetext.String(cells[i])
			widths[i] = max(widths[i], min(utf8.RuneCountInString(cells[i]), widest))
		}
	}
	for n, cells := range table {
		if n == 0 && d.Quiet {
			continue
		}
		for i, cell := range cells {
			if padding := spaces(widths[i] - utf8.RuneCountInString(cell)); i < figures {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		line := strings.TrimRight(strings.Join(cells, "  "), " ")
		if d.Color {
			line = inks[n].paint(line)
		}
		w.WriteString("  " + line + "\n")
	}
}
