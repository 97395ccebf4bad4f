package table

import (
	"bufio"
	"io"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/ink"
)

const gap = "  "

// Plain is the usual layout: a line of titles, and two spaces between columns.
type Plain[R any] struct {
	Columns []Column[R]
	Indent  string
	// Width, if set, drops and cuts columns to fit. Otherwise nothing is cut.
	Width int
	// Widest, if set, is the most that one long cell may widen its column.
	Widest   int
	NoTitles bool
	// Ink, if set, colours whole rows, and makes the titles bold.
	Ink func(R) ink.Ink
}

// Write prints the rows.
func (p Plain[R]) Write(out io.Writer, rows []R) error {
	columns := measure(p.Columns, rows)
	cell := func(c *Fitted[R], row R) string { return c.align(c.Value(row).shown()) }
	if p.Width > 0 {
		columns = Fit(p.Columns, rows, p.Width-len(p.Indent), len(gap))
		cell = (*Fitted[R]).Cell
	}
	for i := range columns {
		if p.Widest > 0 {
			columns[i].Width = min(columns[i].Width, p.Widest)
		}
	}
	w := bufio.NewWriter(out)
	cells := make([]string, len(columns))
	writeLine := func(colour ink.Ink) {
		w.WriteString(p.Indent + colour.Paint(strings.TrimRight(strings.Join(cells, gap), " ")) + "\n")
	}
	if !p.NoTitles {
		for i := range columns {
			cells[i] = columns[i].Heading()
		}
		if p.Ink != nil {
			writeLine(ink.Bold)
		} else {
			writeLine(ink.Plain)
		}
	}
	for _, row := range rows {
		for i := range columns {
			cells[i] = cell(&columns[i], row)
		}
		if p.Ink != nil {
			writeLine(p.Ink(row))
		} else {
			writeLine(ink.Plain)
		}
	}
	return w.Flush()
}
