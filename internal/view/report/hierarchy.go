package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
)

// levelIndent is how far each key stands to the right of the one before.
const levelIndent = "   "

// nestedRow is the sum of the rows that agree in the keys up to its depth.
type nestedRow struct {
	sectionRow
	depth int
	bare  bool // all the rows under it are below the limit
}

// rowGroup is the rows that have one value of a key.
type rowGroup struct {
	sum  sectionRow
	rows []sectionRow
}

// nest appends a row for each value of levels[depth], each followed by those under it.
func (r *Report) nest(out []nestedRow, s section, rows []sectionRow, levels keys.List, depth int) []nestedRow {
	isLast := depth == len(levels)-1
	groups := slices.DeleteFunc(groupBy(levels[depth], rows, isLast), func(g rowGroup) bool { return !r.reachesLimit(s, g.sum) })
	order := r.order()
	if !levels[depth].Leads {
		order = slices.DeleteFunc(slices.Clone(order), func(c hist.Column) bool { return c.Key != nil })
	}
	slices.SortStableFunc(groups, func(a, b rowGroup) int { return compareRows(order, a.sum, b.sum) })
	for _, g := range groups {
		at := len(out)
		out = append(out, nestedRow{sectionRow: g.sum, depth: depth})
		if !isLast {
			out = r.nest(out, s, g.rows, levels, depth+1)
			out[at].bare = len(out) == at+1
		}
	}
	return out
}

// groupBy sorts rows into groups. Only a single row of the last level keeps its call graph.
func groupBy(key *keys.Key, rows []sectionRow, isLast bool) (groups []rowGroup) {
	byKey := func(a, b sectionRow) int { return a.CompareBy(key, b.Row) }
	slices.SortStableFunc(rows, byKey)
	for len(rows) > 0 {
		size := 1
		for size < len(rows) && byKey(rows[0], rows[size]) == 0 {
			size++
		}
		g := rowGroup{rows[0], rows[:size]}
		if size > 1 || !isLast {
			g.sum = sumRows(g.rows)
		}
		groups = append(groups, g)
		rows = rows[size:]
	}
	return groups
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
	nested := r.nest(nil, s, r.joinedRows(s), levels, 0)
	rows := make([]sectionRow, len(nested))
	names := make([]string, len(nested))
	widest := 0
	for i, n := range nested {
		rows[i] = n.sectionRow
		names[i] = safetext.String(r.keyCell(levels[n.depth], n.Row))
		widest = max(widest, len(levelIndent)*n.depth+table.Width(names[i]))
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
		indent := strings.Repeat(levelIndent, nested[i].depth)
		w.WriteString(indent)
		for _, c := range measures {
			w.WriteString("  " + c.Value(rows[i]).Text)
		}
		if _, err := w.WriteString(gap + "  " + names[i] + "\n"); err != nil {
			return err
		}
		if nested[i].bare {
			fmt.Fprintf(w, "%*sno entry >= %.2f%%\n", len(indent+levelIndent+figures)+4, "", r.PercentLimit)
		}
		r.writeCallGraph(w, s.members[0], rows[i].leading, tree)
	}
	return nil
}
