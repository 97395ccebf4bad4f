package top

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Copies says which identical copies of a program share a row.
type Copies uint8

// The choices. Programs that are loaded again and again would fill a live view.
const (
	MergeNone Copies = iota
	MergeGone
	MergeAll
)

func (c Copies) keyOf(l *resolve.Load) ledger.Key {
	if c == MergeNone || c == MergeGone && l.UnloadedAt == 0 {
		return ledger.ByLoad(l)
	}
	key := ledger.ByProgram(l)
	key.Gone = c == MergeGone
	return key
}

// Programs is a snapshot of the programs view.
type Programs struct {
	HasStats     bool      // the kernel's run statistics are on, or were recorded
	WholeMachine bool      // shares are of all CPUs, as run time is
	Rows         []Program // dearest first
}

// Program is a row of the programs view. In a live profile its figures are
// those of the last interval, without decay.
type Program struct {
	*ledger.Row
	Attach []string
	Owners []bpfprog.Owner // who holds it, or else who loaded it
	Gone   bool            // in a live profile, every load has been unloaded
	// Idle counts the intervals since a program that is Gone was last seen.
	Idle int

	// Total is Self and Helpers.
	Total, Self, Helpers, Hook, Load Share
	RunsSinceStart                   bpfprog.RunStats
	RunsPerSecond                    float64
	// Trend is the cost in each of the last intervals, oldest first, in a unit of its own.
	Trend []float64
	// Lines are the heaviest source lines, as shares of the program. They follow Query.Recent.
	Lines []Line
	Code  Code

	weight float64 // its decayed samples
}

// Line is a source line of a program with its cost, that of the helpers it calls included.
type Line struct {
	resolve.Line
	Share Share
	// Helper is the kernel function that took most of that, if helpers took over half.
	Helper string
}

// scope returns what the costs of an event's last interval are set against.
func (p *Profile) scope(event *perffile.Event) ledger.Scope {
	scope := ledger.ScopeOf(p.session, event, &p.opts.Filter)
	scope.Loads = nil
	for _, known := range p.programs.all {
		if p.lists(known) {
			scope.Loads = append(scope.Loads, known.load)
		}
	}
	if p.live != nil {
		scope.Whole = p.event(event.Index).recent.All
		scope.Elapsed = p.runSpan
		scope.HasRuns = scope.HasRuns || p.live.opts.RunStats
		scope.RunsOf = func(l *resolve.Load) bpfprog.RunStats { return p.programs.of(l).recent }
	}
	return scope
}

func (p *Profile) lists(known *program) bool {
	switch {
	case !known.listed || known.sampled:
		return known.listed
	case !p.opts.Filter.KeepsLoad(known.load):
		return false
	case p.live == nil || len(p.live.opts.PIDs) == 0:
		return true
	}
	return slices.ContainsFunc(known.load.Owners(), func(o bpfprog.Owner) bool { return slices.Contains(p.live.opts.PIDs, o.PID) })
}

// Programs returns the programs view.
func (p *Profile) Programs(q Query, copies Copies) Programs {
	p.mu.Lock()
	defer p.mu.Unlock()
	scope := p.scope(p.session.Header().Events[q.Event])
	lines, costs := p.ledgerFor(q, true), p.event(q.Event).costs
	if q.Zoom != (Zoom{}) {
		q.Recent = true
		costs = p.ledgerFor(q, false)
		scope.WholeMachine = false
	}
	if q.Relative {
		scope.Whole = costs.Totals.BPF()
		scope.WholeMachine = false
	}
	view := Programs{HasStats: scope.HasRuns, WholeMachine: scope.WholeMachine}
	for _, row := range costs.AllRows(&scope, copies.keyOf) {
		if (p.live != nil || !row.IsIdle()) && (row.Percent >= p.opts.PercentLimit || row.Source == ledger.Unknown) {
			view.Rows = append(view.Rows, p.describeProgram(row, float64(scope.Whole.Period), q.Event))
			view.Rows[len(view.Rows)-1].Lines = p.hottestLines(lines, row)
		}
	}
	slices.SortStableFunc(view.Rows, func(a, b Program) int {
		if a.Percent > 0 || b.Percent > 0 || a.Runs.Runs > 0 || b.Runs.Runs > 0 {
			return cmp.Or(cmp.Compare(b.Percent, a.Percent), cmp.Compare(b.Runs.RunTime, a.Runs.RunTime))
		}
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.Idle, b.Idle))
	})
	return view
}

func (p *Profile) describeProgram(row *ledger.Row, whole float64, event int) Program {
	share := func(w resolve.Weight) Share { return shareOf(w, 1, whole) }
	out := Program{
		Row: row, Attach: row.AttachPoints(), Owners: row.Owners(), Gone: p.live != nil, Idle: p.programs.of(row.Loads[0]).idle,
		Total: share(row.Inside()), Self: share(row.Parts[resolve.PartSelf]), Helpers: share(row.Parts[resolve.PartHelpers]),
		Hook: share(row.Parts[resolve.PartHook]), Load: share(row.Parts[resolve.PartLoad]),
		Code: Code{Name: row.Name, program: row.Key, loads: row.Loads},
	}
	if p.runSpan > 0 {
		out.RunsPerSecond = float64(row.Runs.Runs) / p.runSpan.Seconds()
	}
	var periods []float64
	for _, load := range row.Loads {
		known := p.programs.of(load)
		out.Gone = out.Gone && known.gone()
		out.Idle = min(out.Idle, known.idle)
		out.weight += known.weight
		out.RunsSinceStart = out.RunsSinceStart.Add(known.atInterval)
		out.Trend = addTrend(out.Trend, known.times)
		if event < len(known.periods) {
			periods = addTrend(periods, known.periods[event])
		}
	}
	// Run time is exact, and there is some also where a timer cannot sample.
	if out.Trend == nil {
		out.Trend = periods
	}
	return out
}

// addTrend adds trend to sum, newest to newest.
func addTrend(sum, trend []float64) []float64 {
	if missing := len(trend) - len(sum); missing > 0 {
		sum = append(make([]float64, missing, len(trend)), sum...)
	}
	for i, cost := range trend {
		sum[len(sum)-len(trend)+i] += cost
	}
	return sum
}

func (p *Profile) hottestLines(costs *ledger.Ledger, row *ledger.Row) (hottest []Line) {
	const most = 20
	parts := costs.Of(row.Loads...)
	whole := float64(parts.Inside().Period) / p.scale()
	for _, line := range costs.Lines(row.Loads...) {
		if line.Number == 0 || len(hottest) == most {
			continue
		}
		shown := Line{Line: line.Line, Share: shareOf(line.Total(), p.scale(), whole)}
		if line.Helpers.Period > line.Self.Period {
			shown.Helper = line.Callee
		}
		hottest = append(hottest, shown)
	}
	return hottest
}
