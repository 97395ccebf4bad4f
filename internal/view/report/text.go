// Package report sums a recording up, and prints it as text, JSON and CSV. Where perf
// has a layout, this is the same one, so that scripts written for perf keep working.
package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// WriteText prints the report as perf report --stdio does. withHeader leaves
// out the hint about --header.
func (r *Report) WriteText(out io.Writer, withHeader bool) error {
	w := bufio.NewWriterSize(out, 64<<10)
	shown, fixed := r.elide(r.columns())
	if !r.Quiet {
		if !withHeader {
			w.WriteString("# To display the perf.data header info, please use --header/--header-only options.\n#\n")
		}
		fmt.Fprintf(w, "%s#\n# Total Lost Samples: %d\n#\n", fixed, r.Session.Totals().Lost())
	}
	grouping := r.Grouping
	if r.ByProgram() {
		grouping = GroupNone
	}
	writeRows := r.writeRows
	if r.Hierarchy {
		writeRows = r.writeHierarchy
	}
	var sawBPF bool
	for _, t := range r.tables(grouping) {
		sawBPF = sawBPF || t.members[0].totals.BPF().Samples > 0
		if !r.Quiet {
			r.writeSummary(w, t)
		}
		if r.ByProgram() {
			r.writePrograms(w, t.members[0])
		} else if err := writeRows(w, t, shown); err != nil {
			return err
		}
		w.WriteString("\n\n")
	}
	if !r.Quiet {
		fmt.Fprintf(w, "#\n# (Tip: %s)\n#\n", r.tip(sawBPF))
	}
	return w.Flush()
}

func (r *Report) tip(sawBPF bool) string {
	switch {
	case r.ByProgram():
		return "for a program's hot lines, try: bpfprof annotate NAME"
	case sawBPF:
		return "for the cost of each BPF program, try: bpfprof report --sort prog"
	}
	return "for the hot lines of a function, try: bpfprof annotate NAME"
}

// elide drops the columns that a filter has fixed to one value, and says those once instead.
func (r *Report) elide(all []Column) (shown []Column, fixed string) {
	filters := map[hist.Key][]string{hist.KeyComm: r.Filter.Comms, hist.KeyObject: r.Filter.Objects, hist.KeySymbol: r.Filter.Symbols}
	for _, c := range all {
		if values := filters[c.key]; c.measure == nil && len(values) == 1 {
			fixed += "# " + c.Name + ": " + safetext.String(values[0]) + "\n"
		} else {
			shown = append(shown, c)
		}
	}
	if len(Keys(shown)) == 0 {
		return all, fixed
	}
	return shown, fixed
}

func (r *Report) writeSummary(w *bufio.Writer, t section) {
	var whole resolve.Weight
	for _, m := range t.members {
		whole.Add(m.whole)
	}
	count, suffix := whole.Samples, " "
	for _, next := range []string{"K", "M", "G"} {
		if count > 1000 {
			count, suffix = count/1000, next
		}
	}
	noun := "event"
	if t.grouped || t.members[0].Event.GroupSize > 1 {
		noun = "events"
	}
	var slices string
	if r.TimeSlices != "" {
		slices = " (time slices: " + safetext.String(r.TimeSlices) + ")"
	}
	fmt.Fprintf(w, "# Samples: %d%s of %s '%s'%s\n# Event count (approx.): %d\n", count, suffix, noun, safetext.String(t.name), slices, whole.Period)
	if totals := t.members[0].totals; totals.BPF().Samples > 0 || r.ByProgram() {
		fmt.Fprintf(w, "# %s\n", BPFShare(totals))
	}
	w.WriteString("#\n")
}

// BPFShare states how much of an event went to BPF.
func BPFShare(t resolve.EventTotals) string {
	share := func(w resolve.Weight) string { return fmt.Sprintf("%.1f%%", unit.Percent(w.Period, t.All.Period)) }
	text := fmt.Sprintf("BPF: %s of %s samples", share(t.BPF()), unit.Commas(t.All.Samples))
	if t.BPF().Samples == 0 {
		return text
	}
	parts := []string{share(t.InBPF) + " in programs"}
	if t.WithStack > 0 {
		parts = append(parts, share(t.CalledByBPF)+" in what they call")
	}
	if t.Trampolines.Samples > 0 {
		parts = append(parts, share(t.Trampolines)+" in trampolines")
	}
	if t.Interpreter.Samples > 0 {
		parts = append(parts, share(t.Interpreter)+" in the interpreter")
	}
	if text += " (" + strings.Join(parts, ", "); t.WithStack == 0 {
		text += "; record with -g to count what they call"
	}
	return text + ")"
}

// The widths of perf's columns.
const (
	shareWidth = 8
	countWidth = 12
	// perf reserves these for a row that has an address instead of a symbol.
	unknownSymbolWidth = 22
	unknownObjectWidth = 16
)

// gridColumn is the layout of one column.
type gridColumn struct {
	header string
	width  int
	right  bool   // the header is aligned right, as numbers are
	ragged bool   // as the last column, it is not padded
	cuts   bool   // longer cells are cut to the width
	margin string // goes before each cell
}

func (r *Report) writeRows(w *bufio.Writer, t section, shown []Column) error {
	rows := r.rows(t)
	grid := make([]gridColumn, len(shown))
	keyCells := make([][]string, len(shown))
	for i, c := range shown {
		if c.measure != nil {
			grid[i] = gridColumn{header: c.header, width: len(t.members) * measureWidth(c.share), right: true, ragged: true}
			continue
		}
		grid[i] = gridColumn{header: c.header, width: len(c.header), ragged: c.key == hist.KeySymbol || c.key == hist.KeySourceLine || c.key == hist.KeySourceFile}
		keyCells[i] = make([]string, len(rows))
		for j, row := range rows {
			keyCells[i][j] = r.keyCell(&c, row.Row)
			grid[i].width = max(grid[i].width, utf8.RuneCountInString(keyCells[i][j]), r.reservedWidth(c.key, row.Location))
		}
	}
	r.setWidths(grid)
	r.writeHeaders(w, grid)
	cells := make([]string, len(shown))
	for j, tree := range r.trees(t, rows) {
		row := rows[j]
		for i, c := range shown {
			if c.measure == nil {
				cells[i] = keyCells[i][j]
				continue
			}
			cells[i] = r.measureCells(t, &c, row)
		}
		if err := r.writeCells(w, grid, cells); err != nil {
			return err
		}
		r.writeCallGraph(w, t.members[0], row.members[0], tree)
	}
	return nil
}

// setWidths applies Widths. Names are cut to fit; figures never are.
func (r *Report) setWidths(grid []gridColumn) {
	for i, width := range r.Widths[:min(len(r.Widths), len(grid))] {
		switch c := &grid[i]; {
		case c.right:
			c.margin = strings.Repeat(" ", max(0, width-c.width))
			c.width += len(c.margin)
		case width > 0:
			c.header, c.width, c.cuts = cut(c.header, width), width, true
		}
	}
}

func cut(s string, width int) string { return fmt.Sprintf("%.*s", width, s) }

func (r *Report) measureCells(t section, c *Column, row tableRow) (cells string) {
	for i, m := range t.members {
		cells += r.measureCell(c.measure(row.members[i]), m.whole.Period, c.share)
	}
	return cells
}

func measureWidth(share bool) int {
	if share {
		return shareWidth
	}
	return countWidth
}

func (r *Report) reservedWidth(key hist.Key, l *resolve.Location) int {
	switch {
	case l.Function != nil:
	case key == hist.KeySymbol:
		return unknownSymbolWidth
	case key == hist.KeyObject && r.Separator == "":
		return unknownObjectWidth
	}
	return 0
}

// protect makes a name safe for a terminal, and keeps the separator out of it.
func (r *Report) protect(name string) string {
	if name = safetext.String(name); r.Separator == "" {
		return name
	}
	_, size := utf8.DecodeRuneInString(r.Separator)
	return strings.ReplaceAll(name, r.Separator[:size], ".")
}

func (r *Report) measureCell(value, whole uint64, share bool) string {
	width := measureWidth(share) - 1
	if r.Separator != "" {
		width = 0
	}
	if !share {
		return " " + table.AlignRight(strconv.FormatUint(value, 10), width)
	}
	p := unit.Percent(value, whole)
	return " " + r.colorShare(p, table.AlignRight(strconv.FormatFloat(p, 'f', 2, 64)+"%", width))
}

func (r *Report) colorShare(p float64, text string) string {
	switch {
	case r.Color && p >= ink.HotPercent:
		return "\x1b[31m" + text + "\x1b[m"
	case r.Color && p > ink.WarmPercent:
		return "\x1b[32m" + text + "\x1b[m"
	}
	return text
}

func (r *Report) writeHeaders(w *bufio.Writer, grid []gridColumn) {
	if r.Quiet {
		return
	}
	var titles, dots []string
	for _, c := range grid {
		width := max(c.width, len(c.header))
		if !c.right {
			width = -width
		}
		titles, dots = append(titles, fmt.Sprintf("%*s", width, c.header)), append(dots, strings.Repeat(".", max(width, -width)))
	}
	fmt.Fprintf(w, "# %s\n", strings.Join(titles, cmp.Or(r.Separator, "  ")))
	if r.Separator == "" {
		fmt.Fprintf(w, "# %s\n#\n", strings.Join(dots, "  "))
	}
}

func (r *Report) writeCells(w *bufio.Writer, grid []gridColumn, cells []string) error {
	for i, cell := range cells {
		if i > 0 || r.Separator == "" {
			w.WriteString(cmp.Or(r.Separator, "  "))
		}
		if cell = grid[i].margin + cell; grid[i].cuts {
			cell = cut(cell, grid[i].width)
		}
		w.WriteString(cell)
		if i < len(cells)-1 || !grid[i].ragged {
			for n := utf8.RuneCountInString(cell); n < grid[i].width; n++ {
				w.WriteByte(' ')
			}
		}
	}
	return w.WriteByte('\n')
}
