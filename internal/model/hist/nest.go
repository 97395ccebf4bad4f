package hist

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/keys"
)

// Nesting arranges rows as a hierarchy: those of each key stand under those of the key before.
// R is a view's row, which is made of a Row.
type Nesting[R any] struct {
	Levels keys.List
	RowOf  func(R) *Row
	// Sum returns a row that has the figures of several, and no call tree.
	Sum   func([]R) R
	Keep  func(R) bool
	Order func(a, b R) int // of the rows under one parent
}

// Nested is the sum of the rows that agree in the keys up to its depth.
type Nested[R any] struct {
	Row   R
	Depth int
	Bare  bool // none of the rows under it was kept
}

// Nest returns each row of the first level, followed by those under it. It reorders rows.
func (n *Nesting[R]) Nest(rows []R) []Nested[R] { return n.appendLevel(nil, rows, 0) }

// rowGroup is the rows that have one value of a key.
type rowGroup[R any] struct {
	sum  R
	rows []R
}

func (n *Nesting[R]) appendLevel(out []Nested[R], rows []R, depth int) []Nested[R] {
	groups := slices.DeleteFunc(n.groups(rows, depth), func(g rowGroup[R]) bool { return !n.Keep(g.sum) })
	slices.SortStableFunc(groups, func(a, b rowGroup[R]) int { return n.Order(a.sum, b.sum) })
	for _, g := range groups {
		at := len(out)
		out = append(out, Nested[R]{Row: g.sum, Depth: depth})
		if depth < len(n.Levels)-1 {
			out = n.appendLevel(out, g.rows, depth+1)
			out[at].Bare = len(out) == at+1
		}
	}
	return out
}

func (n *Nesting[R]) groups(rows []R, depth int) (groups []rowGroup[R]) {
	byKey := func(a, b R) int { return n.RowOf(a).CompareBy(n.Levels[depth], n.RowOf(b)) }
	slices.SortStableFunc(rows, byKey)
	for len(rows) > 0 {
		size := 1
		for size < len(rows) && byKey(rows[0], rows[size]) == 0 {
			size++
		}
		g := rowGroup[R]{rows[0], rows[:size]}
		if size > 1 || depth < len(n.Levels)-1 {
			g.sum = n.Sum(g.rows)
		}
		groups = append(groups, g)
		rows = rows[size:]
	}
	return groups
}
