package top

import (
	"cmp"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
)

// nest makes the view's rows a hierarchy, whose one column has the last key of each row.
func (view *Functions) nest(rows []*hist.Row, reader *keys.Reader, keep func(*hist.Row) bool) {
	nesting := hist.Nesting[*hist.Row]{
		Levels: view.Keys, Keep: keep, Sum: sumRows,
		RowOf: func(row *hist.Row) *hist.Row { return row },
		Order: func(a, b *hist.Row) int { return cmp.Compare(b.Self.Period, a.Self.Period) },
	}
	for _, nested := range nesting.Nest(rows) {
		f := view.describe(nested.Row, reader, view.Keys[nested.Depth:][:1])
		f.Keys = view.Keys[:nested.Depth+1]
		f.cells = []table.Value{table.Name(table.Spaces(3*nested.Depth) + f.cells[0].Text)}
		view.Rows = append(view.Rows, f)
	}
}

func sumRows(rows []*hist.Row) *hist.Row {
	sum := *rows[0]
	for _, row := range rows[1:] {
		sum.Add(&row.Counts)
	}
	return &sum
}

func (view *Functions) hierarchyColumn() table.Column[*Function] {
	var titles []string
	for _, key := range view.Keys {
		titles = append(titles, strings.TrimSpace(key.Title))
	}
	return table.Column[*Function]{
		Title: strings.Join(titles, " / "), Role: table.Primary, Least: 20, Value: func(f *Function) table.Value { return f.cells[0] },
	}
}
