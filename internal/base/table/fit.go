package table

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// Fitted is a column with its width on a screen.
type Fitted[R any] struct {
	Column[R]
	Width int

	cuts map[string]string // for the texts that would read the same if they lost their end
}

// shown returns a value as text that is safe to print.
func (v Value) shown() string {
	if v.Drawn {
		return v.Text
	}
	return cmp.Or(safetext.String(v.Text), "-")
}

// measure gives each column the width of its widest cell.
func measure[R any](columns []Column[R], rows []R) []Fitted[R] {
	var fitted []Fitted[R]
	for _, c := range Shown(columns, rows) {
		width := Width(c.Title)
		if c.IsFigure() {
			width = max(width, c.Least)
		}
		for _, row := range rows {
			width = max(width, Width(c.Value(row).shown()))
		}
		if c.Fixed > 0 && (!c.IsFigure() || c.Fixed > width) {
			width = c.Fixed
			c.Least = width
		}
		if c.IsFigure() || c.Least == 0 || c.Least > width {
			c.Least = width
		}
		fitted = append(fitted, Fitted[R]{Column: c, Width: width})
	}
	return fitted
}

// Fit returns the columns that fit into width, with gap spaces between them,
// and with widths that suit rows.
func Fit[R any](all []Column[R], rows []R, width, gap int) []Fitted[R] {
	columns := measure(all, rows)
	excess := func(size func(*Fitted[R]) int) int {
		sum := gap*(len(columns)-1) - width
		for i := range columns {
			sum += size(&columns[i])
		}
		return sum
	}
	for excess(func(c *Fitted[R]) int { return c.Least }) > 0 {
		drop := slices.MaxFunc(columns, func(a, b Fitted[R]) int { return a.Drop - b.Drop }).Drop
		if drop == 0 {
			break
		}
		columns = slices.DeleteFunc(columns, func(c Fitted[R]) bool { return c.Drop == drop })
	}
	for i := range columns {
		columns[i].Width = min(columns[i].Width, max(width, columns[i].Least))
	}
	for range excess(func(c *Fitted[R]) int { return c.Width }) {
		if c := roomiest(columns); c != nil {
			c.Width--
		}
	}
	for i := range columns {
		columns[i].keepApart(rows)
	}
	return columns
}

// roomiest returns the column that can best spare a character, or nil.
func roomiest[R any](columns []Fitted[R]) (best *Fitted[R]) {
	most := 0
	for i := range columns {
		spare := columns[i].Width - columns[i].Least
		if columns[i].Role != Primary {
			spare *= 3
		}
		if spare > most {
			best = &columns[i]
			most = spare
		}
	}
	return best
}

// keepApart finds another cut for different texts whose usual cuts read the same.
func (c *Fitted[R]) keepApart(rows []R) {
	if c.Role != Text && c.Role != Primary {
		return
	}
	byCut := map[string][]string{}
	for _, row := range rows {
		if text := c.Value(row).shown(); Width(text) > c.Width {
			cut := c.shorten(row, text)
			byCut[cut] = append(byCut[cut], text)
		}
	}
	c.cuts = map[string]string{}
	for _, texts := range byCut {
		slices.Sort(texts)
		if texts = slices.Compact(texts); len(texts) > 1 {
			for i, cut := range cutApart(texts, c.Width) {
				c.cuts[texts[i]] = cut
			}
		}
	}
}

// cutApart shortens sorted texts from the left: to their ends or, if those are
// alike too, to the place where they first differ.
func cutApart(texts []string, width int) []string {
	ends := make([]string, len(texts))
	for i, text := range texts {
		ends[i] = ansi.Truncate(ansi.TruncateLeft(text, Width(text)-width+1, "…"), width, "")
	}
	if len(slices.Compact(slices.Sorted(slices.Values(ends)))) == len(texts) {
		return ends
	}
	first := []rune(texts[0])
	last := []rune(texts[len(texts)-1])
	common := 0
	for common < min(len(first), len(last)) && first[common] == last[common] {
		common++
	}
	const context = 3
	for i, text := range texts {
		ends[i] = ansi.Truncate("…"+string([]rune(text)[max(0, common-context):]), width, "…")
	}
	return ends
}

func (c *Fitted[R]) shorten(row R, text string) string {
	if c.Short != nil {
		text = safetext.String(c.Short(row, c.Width))
	}
	return ansi.Truncate(text, c.Width, "…")
}

// Cell returns a row's value, safe to print and exactly Width wide.
func (c *Fitted[R]) Cell(row R) string {
	text := c.Value(row).shown()
	switch excess := Width(text) - c.Width; {
	case excess <= 0:
	case c.Role == Trend:
		text = ansi.TruncateLeft(text, excess, "")
	case c.cuts[text] != "":
		text = c.cuts[text]
	default:
		text = c.shorten(row, text)
	}
	if c.Role == Trend {
		return AlignRight(text, c.Width)
	}
	return c.Pad(text)
}

// Heading returns the title, exactly Width wide.
func (c *Fitted[R]) Heading() string { return c.Pad(c.Title) }

// Pad aligns safe text as the column's cells are.
func (c *Fitted[R]) Pad(text string) string {
	if Width(text) > c.Width {
		text = ansi.Truncate(text, c.Width, "…")
	}
	return c.align(text)
}

func (c *Fitted[R]) align(text string) string {
	if c.IsFigure() {
		return AlignRight(text, c.Width)
	}
	return AlignLeft(text, c.Width)
}
