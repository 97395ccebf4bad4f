package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// WriteText prints the report as perf report --stdio does. withHeader leaves
// out the hint about --header.
func (r *Report) WriteText(out io.Writer, withHeader bool) error {
	w := bufio.NewWriterSize(out, 64<<10)
	quiet := r.Style.NoTitles
	shown, fixed := r.elide(r.columns())
	if !quiet && !withHeader {
		w.WriteString("# To display the perf.data header info, please use --header/--header-only options.\n#\n")
	}
	if !quiet {
		fmt.Fprintf(w, "%s#\n# Total Lost Samples: %d\n#\n", fixed, r.session.Totals().Lost())
	}
	grouping := r.Grouping
	if r.ByProgram() || r.byOwner() {
		grouping = GroupNone
	}
	var sawBPF bool
	for _, s := range r.sections(grouping) {
		sawBPF = sawBPF || s.members[0].totals.BPF().Samples > 0
		if !quiet {
			r.writeSummary(w, s)
		}
		if err := r.writeSection(w, s, shown); err != nil {
			return err
		}
		w.WriteString("\n\n")
	}
	if !quiet {
		fmt.Fprintf(w, "#\n# (Tip: %s)\n#\n", r.tip(sawBPF))
	}
	return w.Flush()
}

func (r *Report) writeSection(w *bufio.Writer, s section, shown hist.Columns) error {
	switch {
	case r.ByProgram():
		return r.writePrograms(w, s.members[0])
	case r.byOwner():
		return writeTable(w, r.Style, r.ownerColumns(s.members[0]), r.ownerRows(s.members[0]))
	case r.Hierarchy && len(shown.Keys()) > 0:
		return r.writeHierarchy(w, s, shown)
	}
	return r.writeRows(w, s, shown)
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
func (r *Report) elide(all hist.Columns) (shown hist.Columns, fixed string) {
	for _, c := range all {
		if c.Key != nil && c.Key.Filter != nil && len(c.Key.Filter(&r.filter)) == 1 {
			fixed += "# " + c.Name() + ": " + safetext.String(c.Key.Filter(&r.filter)[0]) + "\n"
		} else {
			shown = append(shown, c)
		}
	}
	if len(shown.Keys()) == 0 {
		return all, fixed
	}
	return shown, fixed
}

func (r *Report) writeSummary(w *bufio.Writer, s section) {
	var whole resolve.Weight
	for _, m := range s.members {
		whole.Add(m.scope.Whole)
	}
	count, suffix := whole.Samples, " "
	for _, next := range []string{"K", "M", "G"} {
		if count > 1000 {
			count /= 1000
			suffix = next
		}
	}
	noun := "event"
	if s.grouped || s.members[0].event.GroupSize > 1 {
		noun = "events"
	}
	var times string
	if r.TimeSlices != "" {
		times = " (time slices: " + safetext.String(r.TimeSlices) + ")"
	}
	fmt.Fprintf(w, "# Samples: %d%s of %s '%s'%s\n# Event count (approx.): %d\n", count, suffix, noun, safetext.String(s.name), times, whole.Period)
	if bill := r.billOf(s.members[0]); !bill.isEmpty() || r.ByProgram() || r.byOwner() {
		fmt.Fprintf(w, "# %s\n", bill.headline())
	}
	w.WriteString("#\n")
}

// The widths of perf's columns.
const (
	shareWidth = 8
	countWidth = 12
)

func writeTable[R any](w *bufio.Writer, style table.PerfStyle, columns []table.Column[R], rows []R) error {
	layout := table.NewPerf(style, columns, rows)
	layout.WriteTitles(w)
	for i := range rows {
		if err := layout.WriteRow(w, i); err != nil {
			return err
		}
	}
	return nil
}

func (r *Report) writeRows(w *bufio.Writer, s section, shown hist.Columns) error {
	rows := r.rows(s)
	var columns []table.Column[sectionRow]
	for _, c := range shown {
		if c.Measure != nil {
			columns = append(columns, r.measureColumn(s, c))
		} else {
			columns = append(columns, r.keyColumn(c.Key, rows))
			columns = append(columns, detailColumns(c.Key)...)
		}
	}
	layout := table.NewPerf(r.Style, columns, rows)
	layout.WriteTitles(w)
	for i, tree := range r.trees(s, rows) {
		if err := layout.WriteRow(w, i); err != nil {
			return err
		}
		r.writeCallGraph(w, s.members[0], rows[i].leading, tree)
	}
	return nil
}

func (r *Report) keyColumn(k *keys.Key, rows []sectionRow) table.Column[sectionRow] {
	column := table.Column[sectionRow]{Title: k.Title, Value: func(row sectionRow) table.Value { return table.Name(r.keyCell(k, row.Row)) }}
	if k.Ragged {
		column.Role = table.Primary
	}
	hasAddress := slices.ContainsFunc(rows, func(row sectionRow) bool { return row.Location.Function == nil })
	if hasAddress && (k.Ragged || r.Style.Separator == "") {
		column.Least = k.Reserved
	}
	return column
}

func detailColumns(k *keys.Key) (columns []table.Column[sectionRow]) {
	for _, detail := range k.Details {
		columns = append(columns, table.Through(detail, func(row sectionRow) *keys.Value { return row.Value(k) }))
	}
	return columns
}

// measureColumn has a figure for each member of a section, side by side.
func (r *Report) measureColumn(s section, c hist.Column) table.Column[sectionRow] {
	width := shareWidth
	if c.Measure.Scale == hist.Plain {
		width = countWidth
	}
	padded := width - 1
	if r.Style.Separator != "" {
		padded = 0
	}
	return table.Column[sectionRow]{Title: r.titleOf(c), Role: table.Figure, Least: len(s.members) * width, Value: func(row sectionRow) table.Value {
		var text string
		for i, m := range s.members {
			figure := measureValue(c.Measure, row.counts[i], m)
			text += " " + r.Style.Paint(figure, table.AlignRight(figure.Text, padded))
		}
		return table.Value{Text: text, Drawn: true}
	}}
}

func measureValue(measure *hist.Measure, counts *hist.Counts, m *member) table.Value {
	if measure.Scale == hist.Plain {
		return table.Count(measure.Of(counts))
	}
	return table.Percent(measure.Figure(counts, m.scope.Whole.Period))
}
