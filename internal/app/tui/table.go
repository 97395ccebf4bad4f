package tui

import (
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/app/top"
)

// scroll is a cursor in a list that is longer than the screen.
type scroll struct {
	cursor, first, height int
	// moved says that the user chose the row, so the cursor follows it through updates.
	moved bool
}

func (s *scroll) press(key string, length int) bool {
	screenful := max(s.height-1, 1)
	switch key {
	case "up":
		s.cursor--
	case "down":
		s.cursor++
	case "pgup":
		s.cursor, s.first = s.cursor-screenful, s.first-screenful
	case "pgdown", "space":
		s.cursor, s.first = s.cursor+screenful, s.first+screenful
	case "home":
		s.cursor = 0
	case "end":
		s.cursor = length - 1
	default:
		return false
	}
	s.moved = key != "home"
	s.limit(length)
	return true
}

func (s *scroll) limit(length int) { s.cursor = max(0, min(s.cursor, length-1)) }

// window returns the rows to draw, with the cursor among them.
func (s *scroll) window(length, height int) (first, end int) {
	s.limit(length)
	s.height = max(height, 1)
	s.first = max(0, min(s.first, s.cursor, length-s.height), s.cursor-s.height+1)
	return s.first, min(length, s.first+s.height)
}

// order is how a table is sorted.
type order struct {
	sortBy   string // a column's title; "" for the snapshot's order
	reversed bool
}

// table filters, sorts and draws the rows of a snapshot.
type table[Row any] struct {
	columns []top.TopColumn[Row]
	all     []Row  // the snapshot's, which must not change
	rows    []*Row // those shown, in order

	order
	fitted []top.TopColumn[Row]
	gap    int
}

func (t *table[Row]) arrange(search string) {
	t.rows = make([]*Row, 0, len(t.all))
	for i := range t.all {
		row := &t.all[i]
		if search == "" || slices.ContainsFunc(t.columns, func(c top.TopColumn[Row]) bool {
			return (c.Role == top.TopText || c.Role == top.TopName || c.Title == "Id") && contains(c.Text(row), search)
		}) {
			t.rows = append(t.rows, row)
		}
	}
	if i := t.sortColumn(t.columns); i > 0 {
		slices.SortStableFunc(t.rows, t.columns[i].Compare)
	}
	if t.reversed {
		slices.Reverse(t.rows)
	}
}

func (t *table[Row]) sortColumn(columns []top.TopColumn[Row]) int {
	return max(0, slices.IndexFunc(columns, func(c top.TopColumn[Row]) bool { return c.Title == t.sortBy }))
}

// pressSort handles the keys that order the rows. They are those of top(1).
func (t *table[Row]) pressSort(b *browser, key string) bool {
	sortable := slices.DeleteFunc(slices.Clone(t.columns), func(c top.TopColumn[Row]) bool { return c.Compare == nil })
	n := len(sortable)
	at := t.sortColumn(sortable)
	switch {
	case n == 0:
		return false
	case key == ">":
		at, t.reversed = (at+1)%n, false
	case key == "<":
		at, t.reversed = (at+n-1)%n, false
	case key == "R":
		t.reversed = !t.reversed
	default:
		return false
	}
	t.sortBy = sortable[at].Title
	b.orders[b.page().base().view] = t.order
	b.message = "Sorted by " + t.sortBy + either(t.reversed, ", reversed", "")
	return true
}

// fit lays the columns out for the rows around one. A far larger part than the
// screen is measured, so that scrolling seldom moves them.
func (t *table[Row]) fit(around, width int) {
	const part = 256
	first := max(0, around/part*part-part)
	for _, t.gap = range []int{2, 1} {
		if t.fitted = top.FitTop(t.columns, t.rows[first:min(len(t.rows), first+3*part)], width, t.gap); len(t.fitted) == len(t.columns) {
			return
		}
	}
}

func (t *table[Row]) heading() string {
	sorted := t.columns[t.sortColumn(t.columns)].Title
	cells := make([]string, len(t.fitted))
	for i, c := range t.fitted {
		before, after, _ := strings.Cut(c.Heading(), c.Title)
		if cells[i] = bold.safe(c.Heading()); c.Title == sorted && len(c.Title) <= c.Width {
			cells[i] = before + heading.safe(c.Title) + after
		}
	}
	return strings.Join(cells, spaces(t.gap))
}

func (t *table[Row]) line(row *Row, name, rest ink) string {
	cells := make([]string, len(t.fitted))
	for i, c := range t.fitted {
		with := rest
		switch {
		case c.Percent != nil:
			with = heat(c.Percent(row))
		case c.Role == top.TopName:
			with = name
		case c.Role == top.TopTrend:
			with = accent
		}
		cells[i] = with.safe(c.Cell(row))
	}
	return strings.Join(cells, spaces(t.gap))
}
