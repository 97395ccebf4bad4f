package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
)

// levelIndent is how far each key stands to the right of the one before.
const levelIndent = "   "

func (r *Report) nest(s section, levels keys.List) []hist.Nested[sectionRow] {
	order := r.order()
	if !levels[0].Leads {
		order = hist.MeasureColumns(order.Measures()...)
	}
	nesting := hist.Nesting[sectionRow]{
		Levels: levels, Sum: sumRows,
		RowOf: func(row sectionRow) *hist.Row { return row.Row },
		Keep:  func(row sectionRow) bool { return r.reachesLimit(s, row) },
		Order: func(a, b sectionRow) int { return compareRows(order, a, b) },
	}
	return nesting.Nest(r.joinedRows(s))
}

func sumRows(rows []sectionRow) sectionRow {
	sum := sectionRow{Row: rows[0].Row}
	for i := range rows[0].counts {
		total := &hist.Counts{}
		for _, row := range rows {
			total.Add(row.counts[i])
		}
		sum.counts = append(sum.counts, total)
	}
	return sum
}

// writeHierarchy prints each key's rows under those of the key before, as perf report --hierarchy does.
func (r *Report) writeHierarchy(w *bufio.Writer, s section, shown hist.Columns) error {
	levels := shown.Keys()
	nested := r.nest(s, levels)
	rows := make([]sectionRow, len(nested))
	names := make([]string, len(nested))
	widest := 0
	for i, n := range nested {
		rows[i] = n.Row
		names[i] = safetext.String(r.keyCell(levels[n.Depth], n.Row.Row))
		widest = max(widest, len(levelIndent)*n.Depth+table.Width(names[i]))
	}
	var measures []table.Column[sectionRow]
	var titles, keyTitles []string
	for _, c := range shown {
		if c.Key != nil {
			keyTitles = append(keyTitles, strings.TrimSpace(c.Key.Title))
			continue
		}
		column := r.measureColumn(s, c)
		measures = append(measures, column)
		titles = append(titles, table.AlignRight(column.Title, column.Least))
	}
	gap := strings.Repeat(levelIndent, len(levels)-1)
	figures := gap + strings.Join(titles, "  ")
	heading := []table.Column[sectionRow]{{Title: figures}, {Title: strings.Join(keyTitles, " / "), Least: widest}}
	table.NewPerf(r.Style, heading, nil).WriteTitles(w)
	for i, tree := range r.trees(s, rows) {
		indent := strings.Repeat(levelIndent, nested[i].Depth)
		w.WriteString(indent)
		for _, c := range measures {
			w.WriteString("  " + c.Value(rows[i]).Text)
		}
		if _, err := w.WriteString(gap + "  " + names[i] + "\n"); err != nil {
			return err
		}
		if nested[i].Bare {
			fmt.Fprintf(w, "%*sno entry >= %.2f%%\n", len(indent+levelIndent+figures)+4, "", r.PercentLimit)
		}
		r.writeCallGraph(w, s.members[0], rows[i].leading, tree)
	}
	return nil
}
