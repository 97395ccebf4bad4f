package report

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// programRows returns the rows of the table of programs that the options admit.
func (r *Report) programRows(m *member) []*ledger.Row {
	group := ledger.ByProgram
	if r.Named().Keys().Has(keys.ProgramID) {
		group = ledger.ByLoad
	}
	rows := m.ledger.Rows(&m.scope, group)
	if r.Sort.Has(hist.Samples) {
		slices.SortStableFunc(rows, func(a, b *ledger.Row) int { return cmp.Compare(b.Running().Samples, a.Running().Samples) })
	}
	return slices.DeleteFunc(rows, func(p *ledger.Row) bool {
		limit := r.PercentLimit
		if onlyLoaded := p.Percent == 0 && p.Runs.Runs == 0; onlyLoaded && r.Format == Text && !p.IsStandIn() {
			limit = max(limit, ledger.NoticeableLoad)
		}
		return max(p.Percent, m.percent(p.Parts[resolve.PartLoad])) < limit && p.Source != ledger.Unknown
	})
}

func shareColumn[R any](title, field string, value func(R) table.Value) table.Column[R] {
	return table.Column[R]{Title: title, Field: field, Role: table.Share, Least: shareWidth, Value: value}
}

func optional[R any](c table.Column[R]) table.Column[R] {
	c.Optional = true
	return c
}

// shareIfAny returns a weight's share, which text leaves out if there are no samples.
func (m *member) shareIfAny(w resolve.Weight) table.Value {
	value := table.Percent(m.percent(w))
	if w.Samples == 0 {
		return table.Value{Figure: value.Figure}
	}
	return value
}

// countColumns are the columns of -n and --show-total-period.
func countColumns[R any](named hist.Columns, weight func(R) resolve.Weight) (columns []table.Column[R]) {
	if named.Has(hist.Samples) {
		samples := func(row R) table.Value { return table.Count(weight(row).Samples) }
		columns = append(columns, table.Column[R]{Title: "Samples", Field: "total_samples", Role: table.Figure, Value: samples})
	}
	if named.Has(hist.Period) {
		period := func(row R) table.Value { return table.Count(weight(row).Period) }
		columns = append(columns, table.Column[R]{Title: "Period", Field: "total_period", Role: table.Figure, Value: period})
	}
	return columns
}

// programColumns returns the columns of text. One that has nothing to say is left out.
func (r *Report) programColumns(m *member, rows []*ledger.Row) []table.Column[*ledger.Row] {
	type row = *ledger.Row
	inside := func(part resolve.Part) func(row) table.Value {
		return func(p row) table.Value {
			if p.Source != ledger.Sampled && p.Parts[part].Samples == 0 || part == resolve.PartHelpers && !m.knowsHelpers() {
				return table.Value{}
			}
			return table.Percent(m.percent(p.Parts[part]))
		}
	}
	columns := []table.Column[row]{
		shareColumn("Total", "", m.wholeCost),
		shareColumn("Self", "self_percent", inside(resolve.PartSelf)),
		shareColumn("Helpers", "helpers_percent", inside(resolve.PartHelpers)),
		optional(shareColumn("Hook", "hook_percent", func(p row) table.Value { return m.shareIfAny(p.Parts[resolve.PartHook]) })),
		optional(shareColumn("Timed", "", timedShare)),
	}
	if r.Format == CSV || slices.ContainsFunc(rows, func(p row) bool {
		return m.isMostlyLoading(p) || m.percent(p.Parts[resolve.PartLoad]) >= ledger.NoticeableLoad
	}) {
		columns = append(columns, shareColumn("Load", "load_percent", func(p row) table.Value { return m.shareIfAny(p.Parts[resolve.PartLoad]) }))
	}
	columns = append(columns, countColumns(r.Named(), func(p row) resolve.Weight { return p.Running() })...)
	columns = append(columns,
		table.Column[row]{Title: "Id", Field: "id", Role: table.Figure, Value: row.IDValue},
		table.Column[row]{Title: "Type", Field: "type", Value: func(p row) table.Value { return table.Name(p.Type) }},
		table.Column[row]{Title: "Program", Field: "prog", Role: table.Primary, Value: programName(rows)},
	)
	if r.Format == CSV || slices.ContainsFunc(rows, func(p row) bool { return len(p.Loads) > 1 }) {
		columns = append(columns, table.Column[row]{Title: "Loads", Field: "loads", Role: table.Figure, Value: loadCount})
	}
	return append(columns,
		table.Column[row]{Title: "Runs", Field: "runs", Role: table.Figure, Optional: true, Value: runCount},
		table.Column[row]{Title: "ns/run", Field: "ns_per_run", Role: table.Figure, Optional: true, Value: nanosPerRun},
		table.Column[row]{Title: "Owner", Role: table.Primary, Optional: true, Value: ownerNames},
		table.Column[row]{Title: "Attach", Field: "attach", Role: table.Primary, Optional: true, Value: attachPoints},
	)
}

// programName adds the tag where rows would otherwise read the same.
func programName(rows []*ledger.Row) func(*ledger.Row) table.Value {
	look := func(p *ledger.Row) [4]string { return [...]string{p.Name, p.Type, p.Attach, p.IDValue().Text} }
	alike := map[[4]string]int{}
	for _, p := range rows {
		alike[look(p)]++
	}
	return func(p *ledger.Row) table.Value {
		if alike[look(p)] > 1 {
			return table.Name(p.Name + " (" + p.Tag + ")")
		}
		return table.Name(p.Name)
	}
}

func (m *member) isMostlyLoading(p *ledger.Row) bool {
	return p.Parts[resolve.PartLoad].Period > p.Running().Period
}

func (m *member) wholeCost(p *ledger.Row) table.Value {
	if !p.HasPercent(m.scope.WholeMachine) {
		return table.Name(p.Source.String())
	}
	return table.Percent(p.Percent)
}

func timedShare(p *ledger.Row) table.Value {
	if p.Source != ledger.Timed {
		return table.Value{}
	}
	return table.Percent(p.TimedPercent)
}

func loadCount(p *ledger.Row) table.Value {
	if p.IsStandIn() {
		return table.Value{}
	}
	return table.Count(uint64(len(p.Loads)))
}

func runCount(p *ledger.Row) table.Value {
	if p.Runs.Runs == 0 {
		return table.Value{}
	}
	return table.Count(p.Runs.Runs)
}

func nanosPerRun(p *ledger.Row) table.Value {
	if p.Runs.Runs == 0 {
		return table.Value{}
	}
	return table.Count(uint64(unit.Round(p.Runs.NanosPerRun(), 0)))
}

func ownerNames(p *ledger.Row) table.Value {
	var names []string
	for _, owner := range p.Owners() {
		if !slices.Contains(names, owner.Comm) {
			names = append(names, owner.Comm)
		}
	}
	return table.Name(ledger.Abridged(names, 1, " "))
}

func attachPoints(p *ledger.Row) table.Value { return table.Name(p.Attach) }

// programRecords returns the columns of CSV, which has the later ones at its end.
func (r *Report) programRecords(m *member) []table.Column[*ledger.Row] {
	type row = *ledger.Row
	columns := []table.Column[row]{shareColumn("", "total_percent", func(p row) table.Value { return table.Percent(m.percent(p.Inside())) })}
	var later []table.Column[row]
	for _, c := range r.programColumns(m, nil) {
		if c.Field == "hook_percent" || c.Field == "load_percent" {
			later = append(later, c)
		} else {
			columns = append(columns, c)
		}
	}
	return slices.Concat(columns, later, []table.Column[row]{
		{Field: "timed_percent", Value: func(p row) table.Value {
			if p.Runs.Runs == 0 {
				return table.Value{}
			}
			return table.Percent(p.TimedPercent)
		}},
		{Field: "source", Value: func(p row) table.Value { return table.Name(p.Source.String()) }},
		{Field: "owner", Value: ownerNames},
	})
}
