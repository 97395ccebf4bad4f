package top

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// TopRole says how a column is aligned, shortened and coloured.
type TopRole uint8

// The roles.
const (
	TopText   TopRole = iota
	TopName           // the text that a row is known by
	TopNumber         // aligned right, and never shortened
	TopTrend          // loses its left end first
)

// TopColumn is a column of one of top's tables, on a screen or in a log.
type TopColumn[Row any] struct {
	Title string
	Role  TopRole
	// Compare orders rows: the largest number, or the first name, comes first.
	Compare func(a, b *Row) int
	// Percent is set for a share of the samples.
	Percent func(*Row) float64
	Width   int // set by FitTop

	text  func(*Row) string
	short func(row *Row, width int) string // if set, stands in for text that is too wide
	least int                              // a number's usual width, or the least that text is cut to
	drop  int                              // the highest goes first when space runs out; 0 stays
}

// FitTop returns the columns that fit into width, with gap spaces between them,
// and sets their widths to suit rows.
func FitTop[Row any](columns []TopColumn[Row], rows []*Row, width, gap int) []TopColumn[Row] {
	columns = slices.Clone(columns)
	for i := range columns {
		c := &columns[i]
		if c.Width = len(c.Title); c.Role == TopNumber {
			c.Width = max(c.Width, c.least)
		}
		for _, row := range rows {
			c.Width = max(c.Width, ansi.StringWidth(safetext.String(c.text(row))))
		}
		if c.Role == TopNumber || c.least > c.Width {
			c.least = c.Width
		}
	}
	excess := func(size func(*TopColumn[Row]) int) int {
		sum := gap*(len(columns)-1) - width
		for i := range columns {
			sum += size(&columns[i])
		}
		return sum
	}
	for excess(func(c *TopColumn[Row]) int { return c.least }) > 0 {
		drop := slices.MaxFunc(columns, func(a, b TopColumn[Row]) int { return a.drop - b.drop }).drop
		if drop == 0 {
			break
		}
		columns = slices.DeleteFunc(columns, func(c TopColumn[Row]) bool { return c.drop == drop })
	}
	for i := range columns {
		columns[i].Width = min(columns[i].Width, max(width, columns[i].least))
	}
	for range excess(func(c *TopColumn[Row]) int { return c.Width }) {
		if c := roomiest(columns); c != nil {
			c.Width--
		}
	}
	return columns
}

// roomiest returns the column that can best spare a character, or nil.
func roomiest[Row any](columns []TopColumn[Row]) (best *TopColumn[Row]) {
	most := 0
	for i := range columns {
		spare := columns[i].Width - columns[i].least
		if columns[i].Role != TopName {
			spare *= 3
		}
		if spare > most {
			best, most = &columns[i], spare
		}
	}
	return best
}

// Text returns a row's whole value, as recorded.
func (c *TopColumn[Row]) Text(row *Row) string { return c.text(row) }

// Cell returns a row's value, safe to print and exactly Width wide.
func (c *TopColumn[Row]) Cell(row *Row) string {
	s := safetext.String(c.text(row))
	if c.short != nil && ansi.StringWidth(s) > c.Width {
		s = c.short(row, c.Width)
	}
	if c.Role == TopTrend {
		s = ansi.TruncateLeft(s, ansi.StringWidth(s)-c.Width, "")
		return strings.Repeat(" ", c.Width-ansi.StringWidth(s)) + s
	}
	return c.pad(s)
}

// Heading returns the title, exactly Width wide.
func (c *TopColumn[Row]) Heading() string { return c.pad(c.Title) }

// Percentage returns a share as a cell of this column.
func (c *TopColumn[Row]) Percentage(percent float64) string { return c.pad(TopPercent(percent)) }

func (c *TopColumn[Row]) pad(s string) string {
	s = ansi.Truncate(s, c.Width, "…")
	spaces := strings.Repeat(" ", max(0, c.Width-ansi.StringWidth(s)))
	if c.Role == TopNumber {
		return spaces + s
	}
	return s + spaces
}
