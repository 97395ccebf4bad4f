package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// section is an event, or a group of events shown side by side.
type section struct {
	name    string
	grouped bool
	members []*member
}

// member is an event of a section.
type member struct {
	*eventSums
	scope  ledger.Scope        // its Whole is what percentages are of
	totals resolve.EventTotals // of that whole
}

// knowsHelpers reports whether there are stacks, which tie a helper to the program that called it.
func (m *member) knowsHelpers() bool { return m.totals.WithStack > 0 }

func (m *member) percent(w resolve.Weight) float64 {
	return unit.Percent(w.Period, m.scope.Whole.Period)
}

func (r *Report) member(e *perffile.Event) *member {
	m := &member{eventSums: r.sumsOf(e), scope: ledger.ScopeOf(r.session, e, &r.filter), totals: r.session.Totals().Event(e)}
	if r.Relative && m.kept != m.totals.All {
		withStack := m.totals.WithStack
		m.totals = m.ledger.Totals
		m.totals.All = m.kept
		m.totals.WithStack = withStack
		m.scope.Whole = m.kept
		m.scope.WholeMachine = false
	}
	return m
}

func (r *Report) sections(grouping Grouping) (sections []section) {
	events := r.session.Header().Events
	forced := grouping == GroupAll && !slices.ContainsFunc(events, func(e *perffile.Event) bool { return e.GroupSize > 1 })
	for len(events) > 0 {
		leader, size := events[0], 1
		if forced {
			size = len(events)
		} else if grouping != GroupNone {
			size = min(max(leader.GroupSize, 1), len(events))
		}
		s := r.section(events[:size])
		if s.grouped && !forced {
			s.name = cmp.Or(leader.GroupName, "anon group") + " { " + s.name + " }"
		}
		if len(s.members) > 0 {
			sections = append(sections, s)
		}
		events = events[size:]
	}
	return sections
}

func (r *Report) section(events []*perffile.Event) section {
	s := section{grouped: len(events) > 1}
	var names []string
	for _, e := range events {
		if r.session.Totals().Event(e).All.Samples > 0 || r.ShowEmpty {
			s.members = append(s.members, r.member(e))
			names = append(names, e.Name)
		}
	}
	s.name = strings.Join(names, ", ")
	return s
}

// sectionRow has figures for each member of a section.
type sectionRow struct {
	*hist.Row // one that has samples, for the keys
	counts    []*hist.Counts
	leading   *hist.Row // the first member's, whose call graph is shown, or nil
}

// rows returns the rows that reach the limit.
func (r *Report) rows(s section) []sectionRow {
	return slices.DeleteFunc(r.joinedRows(s), func(row sectionRow) bool { return !r.reachesLimit(s, row) })
}

// joinedRows joins the members' rows, and orders them.
func (r *Report) joinedRows(s section) (rows []sectionRow) {
	positions := map[hist.Identity]int{}
	none := &hist.Counts{}
	for i, m := range s.members {
		for _, row := range m.Rows() {
			at := len(rows)
			if len(s.members) > 1 {
				id := row.Identity()
				if _, known := positions[id]; !known {
					positions[id] = at
				}
				at = positions[id]
			}
			if at == len(rows) {
				rows = append(rows, sectionRow{Row: row, counts: slices.Repeat([]*hist.Counts{none}, len(s.members))})
			}
			rows[at].counts[i] = &row.Counts
			if i == 0 {
				rows[at].leading = row
			}
		}
	}
	if order := r.order(); len(s.members) > 1 || len(order) > 1 {
		slices.SortStableFunc(rows, func(a, b sectionRow) int { return compareRows(order, a, b) })
	}
	return rows
}

func (r *Report) reachesLimit(s section, row sectionRow) bool {
	for i, m := range s.members {
		if m.percent(row.counts[i].Total) >= r.PercentLimit {
			return true
		}
	}
	return false
}

// order returns the columns that order the rows, where a histogram's own order leaves ties.
func (r *Report) order() hist.Columns {
	order := r.Fields
	for _, c := range r.Sort {
		if c.Measure != nil || c.Key.Leads {
			order = order.With(c)
		}
	}
	return append(slices.Clip(order), hist.Column{Measure: hist.Children})
}

func compareRows(order hist.Columns, a, b sectionRow) int {
	for _, c := range order {
		if c.Key != nil {
			if n := a.CompareBy(c.Key, b.Row); n != 0 {
				return n
			}
			continue
		}
		for i := range a.counts {
			const anyWhole = 1
			if n := cmp.Compare(c.Measure.Figure(b.counts[i], anyWhole), c.Measure.Figure(a.counts[i], anyWhole)); n != 0 {
				return n
			}
		}
	}
	return 0
}

// columns returns the columns of the output, left to right.
func (r *Report) columns() hist.Columns {
	list := r.Fields
	if len(list) == 0 && r.sums.Children {
		list = hist.MeasureColumns(hist.Children, hist.Overhead)
	} else if len(list) == 0 {
		list = hist.MeasureColumns(hist.Overhead)
	}
	list = list.With(r.Added...)
	if r.sums.Keys.Needs().Locks {
		list = list.With(hist.Column{Measure: hist.Locks})
	}
	return list.With(r.Sort...)
}

func (r *Report) titleOf(c hist.Column) string {
	switch {
	case c.Key != nil:
		return c.Key.Title
	case c.Measure == hist.Overhead && r.sums.Children:
		return "Self"
	}
	return c.Measure.Title
}
