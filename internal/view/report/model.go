package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// ReportOptions chooses what a report shows, and how.
type ReportOptions struct {
	Sort   []Column
	Fields []Column // if set, these come first, and order the rows
	Added  []Column // these follow the usual shares
	// These add the columns of sample counts, periods, and kernel and user shares.
	ShowSamples, ShowPeriod, ShowModes bool

	Hierarchy bool        // each key's rows stand under those of the key before
	Widths    []int       // of the columns, left to right; 0 fits the content
	Paths     ObjectPaths // if set, objects are shown by path, and functions with their address

	Separator    string // between columns, instead of padding
	Quiet        bool   // rows only
	Color        bool
	PercentLimit float64 // hide lighter rows
	Relative     bool    // percentages are of the samples that pass the filter
	Grouping     Grouping
	ShowEmpty    bool // also events without samples
	CallGraph    CallGraph
	WantsGraphs  bool // the user asked for call graphs
	Filter       resolve.Filter
	TimeSlices   string // Filter.Times as the user wrote them
}

// Grouping says which events share a table.
type Grouping uint8

// The groupings.
const (
	GroupAsRecorded Grouping = iota
	GroupAll                 // as recorded, or all events if none were in a group
	GroupNone
)

// Report is a summed-up recording, ready to be rendered.
type Report struct {
	Session *resolve.Session
	Set     *hist.Set
	ReportOptions
}

// Named returns the columns that are asked for by name.
func (o *ReportOptions) Named() []Column {
	return addColumns(slices.Clone(o.Fields), slices.Concat(o.Added, o.Sort)...)
}

// ByProgram reports whether the report is the table of BPF programs. Whatever
// that table cannot show makes it an ordinary report, with a column for the program.
func (o *ReportOptions) ByProgram() bool {
	lacks := func(c Column) bool {
		return c.share || c.measure == nil && c.key != hist.KeyProgram && c.key != hist.KeyProgramID
	}
	return len(Keys(o.Sort)) > 0 && !slices.ContainsFunc(o.Named(), lacks) &&
		len(o.Fields) == 0 && !o.Hierarchy && !o.ShowModes && !o.WantsGraphs && o.Grouping != GroupAll
}

// section is an event, or a group of events shown side by side.
type section struct {
	name    string
	grouped bool
	members []member
}

type member struct {
	*hist.Profile
	totals resolve.EventTotals
	whole  resolve.Weight // what percentages are of
}

// knowsHelpers reports whether there are stacks, which tie a helper to the program that called it.
func (m member) knowsHelpers() bool { return m.totals.WithStack > 0 }

// tableRow has a row for each member, which is never nil.
type tableRow struct {
	*hist.Row // one that has samples, for the keys
	members   []*hist.Row
}

func (r *Report) member(e *perffile.Event) member {
	m := member{Profile: r.Set.Profile(e), totals: r.Session.Totals().Event(e)}
	if m.whole = m.totals.All; r.Relative {
		m.whole = m.Sum()
	}
	return m
}

func (r *Report) tables(grouping Grouping) []section {
	events := r.Session.Header().Events
	forced := grouping == GroupAll && !slices.ContainsFunc(events, func(e *perffile.Event) bool { return e.GroupSize > 1 })
	var tables []section
	for len(events) > 0 {
		leader, size := events[0], 1
		if forced {
			size = len(events)
		} else if grouping != GroupNone {
			size = min(max(leader.GroupSize, 1), len(events))
		}
		t := section{grouped: size > 1}
		var names []string
		for _, e := range events[:size] {
			if m := r.member(e); m.totals.All.Samples > 0 || r.ShowEmpty {
				t.members, names = append(t.members, m), append(names, e.Name)
			}
		}
		if t.name = strings.Join(names, ", "); t.grouped && !forced {
			t.name = cmp.Or(leader.GroupName, "anon group") + " { " + t.name + " }"
		}
		if events = events[size:]; len(t.members) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

// rows returns the rows that reach the limit.
func (r *Report) rows(t section) []tableRow {
	return slices.DeleteFunc(r.joinedRows(t), func(row tableRow) bool { return !r.reachesLimit(t, row) })
}

// joinedRows joins the members' rows, and orders them.
func (r *Report) joinedRows(t section) []tableRow {
	var rows []tableRow
	positions := map[hist.Identity]int{}
	none := &hist.Row{}
	for i, m := range t.members {
		for _, row := range m.Rows() {
			at, known := len(rows), false
			if len(t.members) > 1 {
				if at, known = positions[row.Identity]; !known {
					at = len(rows)
					positions[row.Identity] = at
				}
			}
			if !known {
				rows = append(rows, tableRow{row, slices.Repeat([]*hist.Row{none}, len(t.members))})
			}
			rows[at].members[i] = row
		}
	}
	if order := r.order(); len(t.members) > 1 || len(order) > 1 {
		slices.SortStableFunc(rows, func(a, b tableRow) int { return compareRows(order, a, b) })
	}
	return rows
}

func (r *Report) reachesLimit(t section, row tableRow) bool {
	for i, m := range t.members {
		if unit.Percent(row.members[i].Total.Period, m.whole.Period) >= r.PercentLimit {
			return true
		}
	}
	return false
}

// order returns the columns that order the rows, where a histogram's own order leaves ties.
func (r *Report) order() []Column {
	order := slices.Clone(r.Fields)
	for _, c := range r.Sort {
		if c.measure != nil {
			order = append(order, c)
		}
	}
	return append(order, columnChildren)
}

func compareRows(order []Column, a, b tableRow) int {
	for _, c := range order {
		if c.measure == nil {
			if n := c.key.Compare(&a.Identity, &b.Identity); n != 0 {
				return n
			}
			continue
		}
		for i := range a.members {
			if n := cmp.Compare(c.measure(b.members[i]), c.measure(a.members[i])); n != 0 {
				return n
			}
		}
	}
	return 0
}

// columns returns the columns of the output, left to right.
func (r *Report) columns() []Column {
	children := r.Set.Options().Children
	list := slices.Clone(r.Fields)
	if len(list) == 0 {
		if children {
			list = append(list, columnChildren)
		}
		list = append(list, columnOverhead)
	}
	list = addColumns(list, r.Added...)
	if r.ShowModes {
		list = addColumns(list, columnSystem, columnUser)
	}
	if r.ShowSamples {
		list = addColumns(list, columnSamples)
	}
	if r.ShowPeriod {
		list = addColumns(list, columnPeriod)
	}
	list = addColumns(list, r.Sort...)
	for i := range list {
		if list[i].Name == columnOverhead.Name && children {
			list[i].header = "Self"
		}
	}
	return list
}

// programRows returns the rows of the table of programs that the options admit.
func (r *Report) programRows(m member) []*hist.ProgramRow {
	loads := r.Session.Loads()
	if wanted := r.Filter.Programs; len(wanted) > 0 {
		loads = slices.DeleteFunc(slices.Clone(loads), func(l *resolve.Load) bool { return !slices.ContainsFunc(wanted, l.Matches) })
	}
	rows := m.Programs.Rows(loads, r.Session.Catalog(), slices.Contains(Keys(r.Named()), hist.KeyProgramID))
	if hasColumn(r.Sort, columnSamples) {
		slices.SortStableFunc(rows, func(a, b *hist.ProgramRow) int { return cmp.Compare(b.Total().Samples, a.Total().Samples) })
	}
	return slices.DeleteFunc(rows, func(p *hist.ProgramRow) bool { return unit.Percent(p.Total().Period, m.whole.Period) < r.PercentLimit })
}
