package report

import (
	"io"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
)

// WriteCSV prints the report as one table, whose first column names the event.
func (r *Report) WriteCSV(w io.Writer) error {
	sections := r.sections(GroupNone)
	switch {
	case r.ByProgram():
		return writeEvents(w, sections, r.programRecords, func(s section) []*ledger.Row { return r.programRows(s.members[0]) })
	case r.byOwner():
		return writeEvents(w, sections, r.ownerColumns, func(s section) []*ledger.OwnerRow { return r.ownerRows(s.members[0]) })
	}
	return writeEvents(w, sections, r.rowRecords, r.rows)
}

// eventRow is a row with the columns of its event.
type eventRow[R any] struct {
	event   string
	row     R
	columns []table.Column[R]
}

func writeEvents[R any](w io.Writer, sections []section, columnsOf func(*member) []table.Column[R], rowsOf func(section) []R) error {
	var rows []eventRow[R]
	for _, s := range sections {
		columns := columnsOf(s.members[0])
		for _, row := range rowsOf(s) {
			rows = append(rows, eventRow[R]{s.name, row, columns})
		}
	}
	columns := []table.Column[eventRow[R]]{{Field: "event", Value: func(e eventRow[R]) table.Value { return table.Name(e.event) }}}
	for i, c := range columnsOf(&member{}) {
		columns = append(columns, table.Column[eventRow[R]]{Field: c.Field, Value: func(e eventRow[R]) table.Value { return e.columns[i].Value(e.row) }})
	}
	return table.WriteCSV(w, columns, rows)
}

func (r *Report) rowRecords(m *member) (columns []table.Column[sectionRow]) {
	for _, c := range r.columns() {
		columns = append(columns, table.Column[sectionRow]{Field: c.Name(), Value: func(row sectionRow) table.Value { return recordValue(c, row, m) }})
		if c.Key != nil {
			columns = append(columns, detailColumns(c.Key)...)
		}
	}
	return columns
}

func recordValue(c hist.Column, row sectionRow, m *member) table.Value {
	if c.Measure != nil {
		return measureValue(c.Measure, &row.Counts, m)
	}
	text := c.Key.TextOf(row.Value(c.Key))
	if c.Key.IsNumber { // -1 is no formula
		return table.Value{Figure: text}
	}
	return table.Name(text)
}
