package ledger

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Key names a row: the identical copies of a program on one attach point, or some of them.
type Key struct {
	ident.Program
	ID   uint32 // if set, the one load
	Gone bool   // only the loads that have been unloaded
}

// NoticeableLoad is the percentage from which text speaks of loading. Every loader leaves a few samples.
const NoticeableLoad = 1

// Grouping returns the row of a load.
type Grouping func(*resolve.Load) Key

// ByProgram gives identical copies one row.
func ByProgram(l *resolve.Load) Key { return Key{Program: ident.ProgramOf(l)} }

// ByLoad gives each load its own row.
func ByLoad(l *resolve.Load) Key { return Key{Program: ident.ProgramOf(l), ID: l.ID} }

// Source says where the cost inside a program is known from.
type Source uint8

// The sources.
const (
	Sampled Source = iota
	Timed          // the timer missed it, so it is the kernel's run time
	Unknown        // the timer cannot see it, and there are no run statistics
)

func (s Source) String() string { return [...]string{"sampled", "timed", "unknown"}[s] }

// Row is the bill of a program with its subprograms, or of a stand-in.
type Row struct {
	Key
	Loads []*resolve.Load // sampled or not
	Parts
	Runs   bpfprog.RunStats
	Source Source
	// TimedPercent is Runs.RunTime as a percentage of all CPUs.
	TimedPercent float64
	// Percent is the whole cost of running it, as a percentage of Scope.Whole. For
	// a Timed row that is its run time and its hook.
	Percent float64
	// Reaches and ReachedBy are the programs that it hands control to, and gets it from.
	Reaches, ReachedBy []Link
}

// Link is a program that a tail call or an extension connects a row with.
type Link struct {
	Name      string
	Extension bool

	row *Row // nil for a program that has none
}

// IsStandIn reports whether the row is for a cost that has no program.
func (r *Row) IsStandIn() bool { return r.Loads[0].StandIn() }

// IDs returns the ids of the row's loads, where known.
func (r *Row) IDs() []uint32 {
	ids := []uint32{}
	for _, l := range r.Loads {
		if l.ID != 0 {
			ids = append(ids, l.ID)
		}
	}
	return ids
}

// The loads of a row can be thousands, each from a process of its own.
const mostListed = 16

// AttachPoints returns the places that the row's loads are attached to, or the first of very many.
func (r *Row) AttachPoints() []string {
	points := []string{}
	for _, l := range r.Loads {
		points = appendNew(points, l.AttachPoints()...)
	}
	return points
}

// Owners returns the processes that own the row's loads, or the first of very many.
func (r *Row) Owners() (owners []bpfprog.Owner) {
	for _, l := range r.Loads {
		owners = appendNew(owners, l.Owners()...)
	}
	return owners
}

func appendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if len(list) < mostListed && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// VerifiedInsns returns the most instructions that the verifier took for one of the loads, or 0.
func (r *Row) VerifiedInsns() (most uint32) {
	for _, l := range r.Loads {
		if p := l.Program(); p != nil {
			most = max(most, p.VerifiedInsns)
		}
	}
	return most
}

// Starter returns the row whose run statistics cover this row's code: itself, or
// the one program at the start of its chain. It is nil if there is no such row.
func (r *Row) Starter() *Row {
	var starter *Row
	seen := map[*Row]bool{nil: true, r: true}
	for pending := []*Row{r}; len(pending) > 0; pending = pending[1:] {
		row := pending[0]
		if row.Runs.Runs > 0 && starter != nil {
			return nil
		}
		if row.Runs.Runs > 0 {
			starter = row
			continue
		}
		for _, link := range row.ReachedBy {
			if !seen[link.row] {
				seen[link.row] = true
				pending = append(pending, link.row)
			}
		}
	}
	return starter
}

// HasPercent reports whether Percent is known, and of the same whole as that of sampled rows.
func (r *Row) HasPercent(wholeMachine bool) bool {
	return r.Source == Sampled || r.Source == Timed && wholeMachine
}

// IsIdle reports whether nothing shows that the row's programs ran, or that loading
// them took any time to speak of. Each loader tries a dozen programs that it drops at once.
func (r *Row) IsIdle() bool {
	const noticeable = 4
	return r.Running().Samples == 0 && r.Parts[resolve.PartLoad].Samples < noticeable && r.Runs.Runs == 0 && r.Source != Unknown
}

// Rows returns the rows that are not idle, dearest first.
func (l *Ledger) Rows(scope *Scope, group Grouping) []*Row {
	return slices.DeleteFunc(l.AllRows(scope, group), (*Row).IsIdle)
}

// AllRows returns a row for whatever has samples or is among the scope's loads, dearest first.
func (l *Ledger) AllRows(scope *Scope, group Grouping) []*Row {
	var rows []*Row
	byKey := map[Key]*Row{}
	byLoad := map[*resolve.Load]*Row{}
	add := func(load *resolve.Load) {
		if byLoad[load] != nil {
			return
		}
		key := group(load)
		if byKey[key] == nil {
			byKey[key] = &Row{Key: key}
			rows = append(rows, byKey[key])
		}
		row := byKey[key]
		byLoad[load] = row
		row.Loads = append(row.Loads, load)
		if scope.HasRuns && load.ID != 0 {
			row.Runs = row.Runs.Add(scope.RunsOf(load))
		}
	}
	for _, load := range scope.Loads {
		add(load)
	}
	for _, cost := range l.costs {
		add(cost.Load)
		byLoad[cost.Load].Add(&cost.Parts)
	}
	link(byLoad, scope.Catalog)
	for _, row := range rows {
		row.weigh(scope)
	}
	slices.SortFunc(rows, compareRows)
	return rows
}

func compareRows(a, b *Row) int {
	isUnknown := func(r *Row) int { return int(r.Source / Unknown) }
	return cmp.Or(
		cmp.Compare(b.Percent, a.Percent), cmp.Compare(b.Runs.RunTime, a.Runs.RunTime), cmp.Compare(isUnknown(b), isUnknown(a)),
		cmp.Compare(b.Parts[resolve.PartLoad].Period, a.Parts[resolve.PartLoad].Period),
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID), a.Compare(b.Program))
}

// link tells rows of their tail calls and extensions.
func link(rows map[*resolve.Load]*Row, catalog *bpfprog.Catalog) {
	byID := map[uint32]*Row{}
	for load, row := range rows {
		byID[load.ID] = row
	}
	for _, reach := range catalog.Reaches() {
		if from := byID[reach.From]; from != nil {
			from.Reaches = appendNew(from.Reaches, Link{cmp.Or(reach.ToName, "[unnamed]"), reach.Extension, byID[reach.To]})
		}
		if to := byID[reach.To]; to != nil {
			to.ReachedBy = appendNew(to.ReachedBy, Link{cmp.Or(catalog.ByID(reach.From).Name, "[unnamed]"), reach.Extension, byID[reach.From]})
		}
	}
}

// weigh decides what the row's cost is known from, and how large it is.
func (r *Row) weigh(scope *Scope) {
	r.TimedPercent = scope.TimedPercent(r.Runs.RunTime)
	r.Percent = unit.Percent(r.Running().Period, scope.Whole.Period)
	if !scope.Timer {
		return
	}
	blind := slices.ContainsFunc(r.Loads, (*resolve.Load).RunsUnseen)
	timed := unit.Percent(uint64(r.Runs.RunTime), scope.Whole.Period)
	if scope.WholeMachine {
		timed = r.TimedPercent
	}
	inside := unit.Percent(r.sampledRuns().Period, scope.Whole.Period)
	switch {
	case blind && !scope.HasRuns:
		r.Source = Unknown
	case blind && r.Runs.Runs > 0 && timed > unit.Percent(r.Inside().Period, scope.Whole.Period), r.eludedTimer(scope):
		r.Source = Timed
		r.Percent += max(0, timed-inside)
	}
}

// sampledRuns returns the samples that the row's run time covers too.
func (r *Row) sampledRuns() resolve.Weight {
	if r.Loads[0].HookHoldsRuns() {
		return r.Running()
	}
	return r.Inside()
}

// eludedTimer reports whether a program has far too few samples for its run time,
// as when a kprobe is on a function that is called with interrupts off. The run
// time of a program that hands control on is not its own.
func (r *Row) eludedTimer(scope *Scope) bool {
	const conclusive, shortfall = 40, 4
	expected := r.TimedPercent / 100 * float64(scope.Whole.Samples)
	return scope.WholeMachine && len(r.Reaches) == 0 && expected >= conclusive && shortfall*float64(r.Running().Samples) < expected
}

// UnsampledPercent returns the run time, as a percentage of all CPUs, that the
// timed rows have beyond their samples.
func UnsampledPercent(rows []*Row, scope *Scope) (percent float64) {
	for _, r := range rows {
		switch {
		case r.Source != Timed:
		case scope.WholeMachine:
			percent += max(0, r.TimedPercent-unit.Percent(r.sampledRuns().Period, scope.Whole.Period))
		default:
			percent += r.TimedPercent
		}
	}
	return percent
}
