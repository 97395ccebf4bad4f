package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/hist"
)

// levelIndent is how far each key stands to the right of the one before.
const levelIndent = "   "

// nestedRow is the sum of the rows that agree in the keys up to its depth.
type nestedRow struct {
	tableRow
	depth int
	bare  bool // all the rows under it are below the limit
}

// nest appends a row for each value of keys[depth], each followed by those under it.
func (r *Report) nest(out []nestedRow, t section, rows []tableRow, keys []Column, depth int) []nestedRow {
	byKey := func(a, b tableRow) int { return keys[depth].key.Compare(&a.Identity, &b.Identity) }
	slices.SortStableFunc(rows, byKey)
	type group struct {
		sum  tableRow
		rows []tableRow
	}
	var groups []group
	for len(rows) > 0 {
		size := 1
		for size < len(rows) && byKey(rows[0], rows[size]) == 0 {
			size++
		}
		g := group{rows[0], rows[:size]}
		if size > 1 || depth < len(keys)-1 {
			g.sum = sumRows(g.rows)
		}
		if rows = rows[size:]; r.reachesLimit(t, g.sum) {
			groups = append(groups, g)
		}
	}
	order := r.order()
	slices.SortStableFunc(groups, func(a, b group) int { return compareRows(order, a.sum, b.sum) })
	for _, g := range groups {
		at := len(out)
		if out = append(out, nestedRow{tableRow: g.sum, depth: depth}); depth < len(keys)-1 {
			out = r.nest(out, t, g.rows, keys, depth+1)
			out[at].bare = len(out) == at+1
		}
	}
	return out
}

// sumRows returns a row that has no call tree.
func sumRows(rows []tableRow) tableRow {
	sum := tableRow{Row: rows[0].Row}
	for i := range rows[0].members {
		total := &hist.Row{}
		for _, row := range rows {
			total.Self.Add(row.members[i].Self)
			total.Total.Add(row.members[i].Total)
			total.KernelPeriod += row.members[i].KernelPeriod
		}
		sum.members = append(sum.members, total)
	}
	return sum
}

// writeHierarchy prints each key's rows under those of the key before, as perf report --hierarchy does.
func (r *Report) writeHierarchy(w *bufio.Writer, t section, shown []Column) error {
	keys := slices.DeleteFunc(slices.Clone(shown), func(c Column) bool { return c.measure != nil })
	measures := slices.DeleteFunc(slices.Clone(shown), func(c Column) bool { return c.measure == nil })
	if len(keys) == 0 {
		return r.writeRows(w, t, shown)
	}
	nested := r.nest(nil, t, r.joinedRows(t), keys, 0)
	rows, names, widest := make([]tableRow, len(nested)), make([]string, len(nested)), 0
	for i, n := range nested {
		rows[i], names[i] = n.tableRow, r.keyCell(&keys[n.depth], n.Row)
		widest = max(widest, len(levelIndent)*n.depth+utf8.RuneCountInString(names[i]))
	}
	var titles, keyTitles []string
	for _, c := range measures {
		titles = append(titles, table.AlignRight(c.header, len(t.members)*measureWidth(c.share)))
	}
	for _, c := range keys {
		keyTitles = append(keyTitles, strings.TrimSpace(c.header))
	}
	gap := strings.Repeat(levelIndent, len(keys)-1)
	figures, path := gap+strings.Join(titles, "  "), strings.Join(keyTitles, " / ")
	r.writeHeaders(w, []gridColumn{{header: figures}, {header: path, width: widest}})
	for i, tree := range r.trees(t, rows) {
		indent := strings.Repeat(levelIndent, nested[i].depth)
		w.WriteString(indent)
		for _, c := range measures {
			w.WriteString("  " + r.measureCells(t, &c, rows[i]))
		}
		if _, err := w.WriteString(gap + "  " + names[i] + "\n"); err != nil {
			return err
		}
		if nested[i].bare {
			fmt.Fprintf(w, "%*sno entry >= %.2f%%\n", len(indent+levelIndent+figures)+4, "", r.PercentLimit)
		}
		r.writeCallGraph(w, t.members[0], rows[i].members[0], tree)
	}
	return nil
}
