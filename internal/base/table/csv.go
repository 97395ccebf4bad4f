package table

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// WriteCSV writes every column that has a Field. A spreadsheet takes no name for a formula.
func WriteCSV[R any](out io.Writer, columns []Column[R], rows []R) error {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c Column[R]) bool { return c.Field == "" })
	w := csv.NewWriter(out)
	record := make([]string, len(columns))
	for i, c := range columns {
		record[i] = c.Field
	}
	_ = w.Write(record) // Error reports it
	for _, row := range rows {
		for i, c := range columns {
			value := c.Value(row)
			record[i] = cmp.Or(value.Figure, safetext.Cell(value.Text))
		}
		if err := w.Write(record); err != nil {
			return err
		}
	}
	w.Flush()
	return w.Error()
}
