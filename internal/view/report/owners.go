package report

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// ownerRows returns the rows of the table of owners. The histogram has a row for each process.
func (r *Report) ownerRows(m *member) []*ledger.OwnerRow {
	processes := map[int]resolve.Weight{}
	for _, row := range m.Rows() {
		processes[int(row.Value(keys.Process).Number)] = row.Self.Without(row.BPF)
	}
	return slices.DeleteFunc(m.ledger.Owners(&m.scope, processes), func(o *ledger.OwnerRow) bool { return o.Percent < r.PercentLimit })
}

func programNames(o *ledger.OwnerRow) []string {
	names := []string{}
	listed := map[string]bool{}
	for _, p := range o.Programs {
		if !p.IsIdle() && !listed[p.Name] {
			listed[p.Name] = true
			names = append(names, p.Name)
		}
	}
	return names
}

func hasSource(o *ledger.OwnerRow, source ledger.Source) bool {
	return slices.ContainsFunc(o.Programs, func(p *ledger.Row) bool { return p.Source == source })
}

func (r *Report) ownerColumns(m *member) []table.Column[*ledger.OwnerRow] {
	type row = *ledger.OwnerRow
	share := func(weight func(row) resolve.Weight) func(row) table.Value {
		return func(o row) table.Value { return table.Percent(m.percent(weight(o))) }
	}
	// Samples say nothing of programs that a timer cannot see.
	sampled := func(weight func(row) resolve.Weight) func(row) table.Value {
		return func(o row) table.Value {
			if o.Inside().Samples+o.Parts[resolve.PartHook].Samples == 0 {
				return table.Value{}
			}
			return share(weight)(o)
		}
	}
	timed := func(o row) table.Value {
		switch {
		case hasSource(o, ledger.Unknown):
			return table.Name(ledger.Unknown.String())
		case hasSource(o, ledger.Timed):
			return table.Percent(ledger.UnsampledPercent(o.Programs, &m.scope))
		}
		return table.Value{}
	}
	return slices.Concat([]table.Column[row]{
		shareColumn("Total", "total_percent", func(o row) table.Value { return table.Percent(m.ownerPercent(o)) }),
		shareColumn("Programs", "programs_percent", sampled(func(o row) resolve.Weight { return o.Inside() })),
		shareColumn("Hook", "hook_percent", sampled(func(o row) resolve.Weight { return o.Parts[resolve.PartHook] })),
		optional(shareColumn("Timed", "timed_percent", timed)),
		shareColumn("Process", "process_percent", share(func(o row) resolve.Weight { return o.Process })),
	}, countColumns(r.Named(), row.Whole), []table.Column[row]{
		{Title: "Owner", Value: func(o row) table.Value { return table.Name(keys.OwnerText(o.Owner)) }},
		{Field: "owner", Value: func(o row) table.Value { return table.Name(cmp.Or(o.Comm, keys.UnknownOwner)) }},
		{Field: "owner_pid", Value: func(o row) table.Value { return table.Count(uint64(max(o.PID, 0))) }},
		{Title: "Costliest program", Role: table.Primary, Value: func(o row) table.Value { return table.Name(ledger.Abridged(programNames(o), 1, "")) }},
	})
}

// ownerPercent counts run time only where that is a share of the same whole.
func (m *member) ownerPercent(o *ledger.OwnerRow) float64 {
	if m.scope.WholeMachine {
		return o.Percent
	}
	return m.percent(o.Whole())
}

func (m *member) ownerAsJSON(o *ledger.OwnerRow) table.Object {
	whole := m.scope.Whole
	out := table.Object{
		table.FieldOf("self", o.Whole().Share(whole)), table.FieldOf("total", o.Whole().Share(whole)),
		table.TextField("owner", cmp.Or(o.Comm, keys.UnknownOwner)),
	}
	if o.PID > 0 {
		out = append(out, table.IntField("owner_pid", int64(o.PID)))
	}
	out = append(out,
		table.FieldOf("programs", o.Inside().Share(whole)), table.FieldOf("hook", o.Parts[resolve.PartHook].Share(whole)),
		table.FieldOf("process", o.Process.Share(whole)), table.FieldOf("whole_percent", unit.Round(m.ownerPercent(o), 4)),
		table.FieldOf("program_names", programNames(o)))
	if hasSource(o, ledger.Timed) {
		out = append(out, table.FieldOf("timed_percent", unit.Round(ledger.UnsampledPercent(o.Programs, &m.scope), 4)))
	}
	return out
}
