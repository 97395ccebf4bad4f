package ledger

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// OwnerRow is the whole cost of a tool: its programs, their hooks and its own process.
type OwnerRow struct {
	bpfprog.Owner // zero for the programs whose owner is unknown
	Programs      []*Row
	Parts
	// Process is the owner's own time outside any BPF program or hook. Loading is in it.
	Process resolve.Weight
	// Percent is all of that, with the run time of timed programs.
	Percent float64
}

// Whole returns the weight of the owner's samples, each counted once.
func (o *OwnerRow) Whole() resolve.Weight {
	w := o.Running()
	w.Add(o.Process)
	return w
}

// Owners returns the bill of each process that owns a program, dearest first.
// processes has, by pid, each process's weight outside BPF.
func (l *Ledger) Owners(scope *Scope, processes map[int]resolve.Weight) []*OwnerRow {
	var owners []*OwnerRow
	byPID := map[int]*OwnerRow{}
	for _, row := range l.AllRows(scope, ByLoad) {
		owner, _ := row.Loads[0].Owner()
		bill := byPID[owner.PID]
		if bill == nil {
			bill = &OwnerRow{Owner: owner}
			if owner.PID > 0 {
				bill.Process = processes[owner.PID]
			}
			bill.Percent = unit.Percent(bill.Process.Period, scope.Whole.Period)
			byPID[owner.PID] = bill
			owners = append(owners, bill)
		}
		bill.Programs = append(bill.Programs, row)
		bill.Add(&row.Parts)
		bill.Percent += row.Percent
	}
	owners = slices.DeleteFunc(owners, func(o *OwnerRow) bool {
		return o.Percent == 0 && !slices.ContainsFunc(o.Programs, func(r *Row) bool { return r.Source == Unknown })
	})
	slices.SortFunc(owners, func(a, b *OwnerRow) int { return cmp.Or(cmp.Compare(b.Percent, a.Percent), cmp.Compare(a.PID, b.PID)) })
	return owners
}
