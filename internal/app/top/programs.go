package top

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// ProgramKey names a row of the programs view: a load, identical copies, or a trampoline.
type ProgramKey struct {
	Name, Tag string
	ID        uint32 // 0 for all copies
	onlyGone  bool
}

func (k ProgramKey) matches(r runner) bool {
	if r.load == nil {
		return r.trampoline != nil && k == ProgramKey{Name: r.trampoline.Name}
	}
	return k.Tag == r.load.Tag && (k.ID == r.load.ID || k.ID == 0) && (r.gone() || !k.onlyGone) && k.Name == r.load.Name()
}

// Copies says which identical copies of a program share a row.
type Copies uint8

// The choices. Programs that are loaded again and again would fill a live view.
const (
	MergeNone Copies = iota
	MergeGone
	MergeAll
)

func (c Copies) keyOf(r runner) ProgramKey {
	if r.load == nil {
		return ProgramKey{Name: r.trampoline.Name}
	}
	key := ProgramKey{Name: r.load.Name(), Tag: r.load.Tag, onlyGone: c == MergeGone && r.gone()}
	if c != MergeAll && !key.onlyGone {
		key.ID = r.load.ID
	}
	return key
}

// Programs is a snapshot of the programs view.
type Programs struct {
	HasStats bool      // the kernel's run statistics are on, or were recorded
	Rows     []Program // heaviest first
}

// Program is a row of the programs view. In a live profile its figures are
// those of the last interval, without decay.
type Program struct {
	Key    ProgramKey
	IDs    []uint32
	Loads  int
	Type   string
	Attach []string
	Owners []bpfprog.Owner // who holds it, or else who loaded it
	Gone   bool            // in a live profile, every load has been unloaded
	// Idle counts the intervals since a program that is Gone was last seen.
	Idle int

	Total, Self, Helpers Share
	Runs, RunsSinceStart bpfprog.RunStats
	RunsPerSecond        float64
	// Trend is the cost in each of the last intervals, oldest first, in a unit of its own.
	Trend []float64
	// Lines are the heaviest source lines, as shares of the program. They follow Query.Recent.
	Lines []Line
	Code  Code

	self, helpers amount
	weight        float64
	periods       []float64
	lines         lineSums
}

// Programs returns the programs view.
func (p *Profile) Programs(q Query, copies Copies) Programs {
	p.mu.Lock()
	defer p.mu.Unlock()
	view := Programs{HasStats: p.programs.hasStats || p.live != nil && p.live.opts.RunStats}
	byKey, byRunner := map[ProgramKey]int{}, map[runner]int{}
	for _, known := range p.programs.all {
		if !p.lists(known) {
			continue
		}
		key := copies.keyOf(known.runner)
		i, seen := byKey[key]
		if !seen {
			i, byKey[key] = len(view.Rows), len(view.Rows)
			view.Rows = append(view.Rows, Program{Key: key, Gone: p.live != nil, Idle: known.idle})
		}
		byRunner[known.runner] = i
		p.addToRow(&view.Rows[i], known, q.Event)
	}
	var shown float64
	for s, a := range q.selected(&p.event(q.Event).sites) {
		if i, listed := byRunner[runnerOf(s)]; listed {
			view.Rows[i].addStack(s, a)
			shown += s.recent.period
		}
	}
	q.Recent = true
	for i := range view.Rows {
		p.finishRow(&view.Rows[i], p.whole(q, shown))
	}
	view.Rows = slices.DeleteFunc(view.Rows, func(row Program) bool { return row.Total.Percent < p.opts.PercentLimit })
	slices.SortStableFunc(view.Rows, func(a, b Program) int {
		return cmp.Or(cmp.Compare(b.Total.Period, a.Total.Period), cmp.Compare(b.Runs.RunTime, a.Runs.RunTime),
			cmp.Compare(b.weight, a.weight), cmp.Compare(a.Idle, b.Idle))
	})
	return view
}

func (p *Profile) lists(known *program) bool {
	switch {
	case !known.listed || known.sampled:
		return known.listed
	case len(p.opts.Programs) > 0 && !slices.ContainsFunc(p.opts.Programs, known.load.Matches):
		return false
	case p.live == nil:
		return known.counted.Runs > 0
	}
	pids := p.live.opts.PIDs
	return len(pids) == 0 || slices.ContainsFunc(p.ownersOf(known.load), func(o bpfprog.Owner) bool { return slices.Contains(pids, o.PID) })
}

func (p *Profile) ownersOf(load *resolve.Load) []bpfprog.Owner {
	if p.live != nil && len(p.live.owners.byProgram[load.ID]) > 0 {
		return p.live.owners.byProgram[load.ID]
	}
	if load.Loader != nil {
		return []bpfprog.Owner{{PID: int(load.Loader.PID), Comm: load.Loader.Comm}}
	}
	return nil
}

func (p *Profile) addToRow(row *Program, known *program, event int) {
	const mostNamed = 16 // attach points and owners of merged copies
	row.Gone, row.Idle, row.weight = row.Gone && known.gone(), min(row.Idle, known.idle), row.weight+known.weight
	row.Runs, row.RunsSinceStart = row.Runs.Add(known.recent), row.RunsSinceStart.Add(known.atInterval)
	if row.Trend = addTrend(row.Trend, known.times); event < len(known.periods) {
		row.periods = addTrend(row.periods, known.periods[event])
	}
	load := known.load
	if load == nil {
		row.Type, row.Code = hist.TrampolineType, Code{Name: row.Key.Name, function: known.trampoline}
		return
	}
	row.Type, row.Loads = cmp.Or(row.Type, load.Type()), row.Loads+1
	row.Code = Code{Name: row.Key.Name, program: row.Key, loads: append(row.Code.loads, load)}
	if load.ID != 0 {
		row.IDs = append(row.IDs, load.ID)
	}
	if attach := load.Attach(); attach != "" && len(row.Attach) < mostNamed && !slices.Contains(row.Attach, attach) {
		row.Attach = append(row.Attach, attach)
	}
	for _, owner := range p.ownersOf(load) {
		if len(row.Owners) < mostNamed && !slices.Contains(row.Owners, owner) {
			row.Owners = append(row.Owners, owner)
		}
	}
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

func (row *Program) addStack(s *stack, forLines amount) {
	if s.leaf.Object.Load == s.load {
		row.self.add(s.recent)
	} else {
		row.helpers.add(s.recent)
	}
	row.lines.add(s, forLines)
}

func (p *Profile) finishRow(row *Program, whole float64) {
	total := row.self
	total.add(row.helpers)
	row.Total, row.Self, row.Helpers = share(total, whole), share(row.self, whole), share(row.helpers, whole)
	if p.span > 0 {
		row.RunsPerSecond = float64(row.Runs.Runs) / p.span.Seconds()
	}
	// Run time is exact, and there is some also where a timer cannot sample.
	if row.Trend == nil {
		row.Trend = row.periods
	}
	row.Lines, row.lines = row.lines.hottest(), lineSums{}
}
