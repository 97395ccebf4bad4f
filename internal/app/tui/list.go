package tui

import (
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/table"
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

// list filters, sorts and draws the rows of a snapshot.
type list[Row any] struct {
	columns []table.Column[*Row]
	all     []Row  // the snapshot's, which must not change
	rows    []*Row // those shown, in order

	order
	fitted []table.Fitted[*Row]
	gap    int
}

// show takes the rows of a new snapshot, and those of its columns that have something to say.
func (t *list[Row]) show(rows []Row, columns []table.Column[*Row]) {
	t.all = rows
	all := make([]*Row, len(rows))
	for i := range rows {
		all[i] = &rows[i]
	}
	t.columns = table.Shown(columns, all)
	for i := range t.columns {
		t.columns[i].Optional = false // or scrolling would bring and take them
	}
}

func (t *list[Row]) arrange(search string) {
	t.rows = make([]*Row, 0, len(t.all))
	for i := range t.all {
		row := &t.all[i]
		if search == "" || slices.ContainsFunc(t.columns, func(c table.Column[*Row]) bool {
			return (c.Role == table.Text || c.Role == table.Primary || c.Title == "Id") && contains(c.Value(row).Text, search)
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

func (t *list[Row]) sortColumn(columns []table.Column[*Row]) int {
	return max(0, slices.IndexFunc(columns, func(c table.Column[*Row]) bool { return c.Title == t.sortBy }))
}

// pressSort handles the keys that order the rows. They are those of top(1).
func (t *list[Row]) pressSort(b *browser, key string) bool {
	sortable := slices.DeleteFunc(slices.Clone(t.columns), func(c table.Column[*Row]) bool { return c.Role == table.Trend })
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
func (t *list[Row]) fit(around, width int) {
	const part = 256
	first := max(0, around/part*part-part)
	for _, t.gap = range []int{2, 1} {
		if t.fitted = table.Fit(t.columns, t.rows[first:min(len(t.rows), first+3*part)], width, t.gap); len(t.fitted) == len(t.columns) {
			return
		}
	}
}

func (t *list[Row]) heading() string {
	sorted := t.columns[t.sortColumn(t.columns)].Title
	cells := make([]string, len(t.fitted))
	for i, c := range t.fitted {
		before, after, _ := strings.Cut(c.Heading(), c.Title)
		if cells[i] = bold.safe(c.Heading()); c.Title == sorted && len(c.Title) <= c.Width {
			cells[i] = before + heading.safe(c.Title) + after
		}
	}
	return strings.Join(cells, table.Spaces(t.gap))
}

func (t *list[Row]) line(row *Row, name, rest ink) string {
	cells := make([]string, len(t.fitted))
	for i, c := range t.fitted {
		with := rest
		switch c.Role {
		case table.Share:
			with = heat(c.Value(row).Number)
		case table.Primary:
			with = name
		case table.Trend:
			with = accent
		}
		cells[i] = with.safe(c.Cell(row))
	}
	return strings.Join(cells, table.Spaces(t.gap))
}
