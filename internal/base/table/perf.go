package table

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// PerfStyle is the layout of perf report, which scripts rely on.
type PerfStyle struct {
	Separator string // between columns, in place of two spaces
	Widths    []int  // left to right; 0 fits the content. Names are cut to fit, and figures never are.
	NoTitles  bool
	Color     bool
}

// Perf prints rows in a PerfStyle one at a time, so that a view can put call graphs between them.
// Least is the least width of every column, and the last column is padded unless it is Primary or a figure.
type Perf struct {
	PerfStyle
	columns []perfColumn
	rows    [][]string
}

type perfColumn struct {
	title  string
	role   Role
	width  int
	margin string // goes before each cell
	cuts   bool
}

func (c *perfColumn) isFigure() bool { return c.role == Figure || c.role == Share }

// NewPerf lays rows out.
func NewPerf[R any](style PerfStyle, columns []Column[R], rows []R) *Perf {
	columns = Shown(columns, rows)
	p := &Perf{PerfStyle: style, rows: make([][]string, len(rows))}
	cells := make([]string, len(rows)*len(columns))
	for i := range rows {
		p.rows[i] = cells[i*len(columns):][:len(columns)]
	}
	values := make([]Value, len(rows))
	for i, c := range columns {
		column := perfColumn{title: c.Title, role: c.Role, width: c.Least}
		for j, row := range rows {
			values[j] = c.Value(row)
			p.rows[j][i] = p.text(values[j])
			if !values[j].Drawn {
				column.width = max(column.width, len(c.Title), Width(p.rows[j][i]))
			}
		}
		for j, value := range values {
			if c.IsFigure() && !value.Drawn {
				p.rows[j][i] = AlignRight(p.Paint(value, p.rows[j][i]), column.width)
			}
		}
		if i < len(style.Widths) {
			column.setWidth(style.Widths[i])
		}
		p.columns = append(p.columns, column)
	}
	return p
}

func (c *perfColumn) setWidth(width int) {
	switch {
	case c.isFigure():
		c.margin = Spaces(width - c.width)
		c.width += len(c.margin)
	case width > 0:
		c.title = ansi.Truncate(c.title, width, "")
		c.width = width
		c.cuts = true
	}
}

// text makes a value safe for a terminal, and keeps the separator out of it.
func (s *PerfStyle) text(v Value) string {
	if v.Drawn || s.Separator == "" {
		return v.shown()
	}
	_, size := utf8.DecodeRuneInString(s.Separator)
	return strings.ReplaceAll(v.shown(), s.Separator[:size], ".")
}

// Paint colours the text of a value with perf's own codes.
func (s *PerfStyle) Paint(v Value, text string) string {
	if !s.Color || v.Ink == "" {
		return text
	}
	return "\x1b[" + strings.TrimPrefix(string(v.Ink), "1;") + "m" + text + "\x1b[m"
}

// WriteTitles prints the titles and the dots under them.
func (p *Perf) WriteTitles(w *bufio.Writer) {
	if p.NoTitles {
		return
	}
	var titles, dots []string
	for _, c := range p.columns {
		width := max(c.width, len(c.title))
		dots = append(dots, strings.Repeat(".", width))
		if c.isFigure() {
			titles = append(titles, AlignRight(c.title, width))
		} else {
			titles = append(titles, AlignLeft(c.title, width))
		}
	}
	fmt.Fprintf(w, "# %s\n", strings.Join(titles, cmp.Or(p.Separator, gap)))
	if p.Separator == "" {
		fmt.Fprintf(w, "# %s\n#\n", strings.Join(dots, gap))
	}
}

// WriteRow prints the row at an index.
func (p *Perf) WriteRow(w *bufio.Writer, index int) error {
	for i, cell := range p.rows[index] {
		c := &p.columns[i]
		if i > 0 || p.Separator == "" {
			w.WriteString(cmp.Or(p.Separator, gap))
		}
		cell = c.margin + cell
		if c.cuts {
			cell = ansi.Truncate(cell, c.width, "")
		}
		if i < len(p.columns)-1 || c.role == Text {
			cell = AlignLeft(cell, c.width)
		}
		w.WriteString(cell)
	}
	return w.WriteByte('\n')
}

// Width returns the width of the widest line.
func (p *Perf) Width() (width int) {
	for _, c := range p.columns {
		width += len(gap) + c.width
	}
	return width
}
