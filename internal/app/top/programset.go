package top

import (
	"cmp"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

const (
	// trendLength is the number of intervals in a program's trend.
	trendLength = 30
	// maxGone is how many idle programs stay listed after they are unloaded.
	maxGone = 256
)

// runner is a load of a program, or a trampoline. It is zero for code outside BPF.
type runner struct {
	load       *resolve.Load
	trampoline *resolve.Function
}

func runnerOf(s *stack) runner {
	if s.load == nil && s.leaf.Object.Kind == resolve.KindTrampoline {
		return runner{trampoline: s.leaf.Function}
	}
	return runner{load: s.load}
}

func (r runner) gone() bool { return r.load != nil && r.load.UnloadedAt != 0 }

// program is what is remembered of a runner from one interval to the next.
type program struct {
	runner
	listed  bool    // a shown interval has ended since it appeared
	sampled bool    // ever
	weight  float64 // its decayed samples
	idle    int     // intervals since it was last loaded, sampled or run

	// The kernel's counts: so far, at the end of the last interval, and in it.
	counted, atInterval, recent bpfprog.RunStats

	// Its cost a second in each interval, oldest first: by event, and as run time.
	periods [][]float64
	times   []float64
}

type programSet struct {
	all      []*program // in order of appearance
	byRunner map[runner]*program
	serial   uint32 // of the newest load taken from the session
	runTime  time.Duration
	hasStats bool
}

func (s *programSet) get(r runner) *program {
	known := s.byRunner[r]
	if known == nil {
		if s.byRunner == nil {
			s.byRunner = map[runner]*program{}
		}
		known = &program{runner: r}
		s.byRunner[r], s.all = known, append(s.all, known)
	}
	return known
}

// poll takes over new loads and run counts. A live session forgets both some
// seconds after an unload, which may be less than an interval.
func (s *programSet) poll(session *resolve.Session) {
	for _, load := range session.Loads() {
		stats, counted := session.Catalog().RunStats(load.ID)
		if load.Serial > s.serial {
			s.serial = load.Serial
			s.get(runner{load: load})
		}
		if known := s.byRunner[runner{load: load}]; known != nil && counted {
			known.counted, s.hasStats = stats, true
		}
	}
}

func (p *Profile) advancePrograms(discard bool) {
	set := &p.programs
	set.poll(p.session)
	if discard {
		for _, known := range set.all {
			known.atInterval = known.counted
		}
		set.forget(func(known *program) bool { return !known.listed && known.gone() })
		return
	}
	set.runTime = 0
	periods := p.weighPrograms()
	for _, known := range set.all {
		known.listed, known.recent, known.atInterval = true, known.counted.Sub(known.atInterval), known.counted
		set.runTime += known.recent.RunTime
		if known.idle++; periods[known] != nil || known.recent.Runs > 0 || known.load != nil && !known.gone() {
			known.idle = 0
		}
		if p.live != nil {
			known.extendTrends(periods[known], p.span)
		}
	}
	if p.live != nil {
		set.forgetGone()
	}
}

// weighPrograms returns the period of each event for the programs that were sampled in the last interval.
func (p *Profile) weighPrograms() map[*program][]float64 {
	for _, known := range p.programs.all {
		known.weight = 0
	}
	periods := map[*program][]float64{}
	for i, e := range p.events {
		for s := range e.sites.stacks() {
			r := runnerOf(s)
			if r != (runner{}) && s.recent.samples > 0 {
				known := p.programs.get(r)
				if periods[known] == nil {
					periods[known] = make([]float64, len(p.events))
				}
				periods[known][i] += s.recent.period
				known.sampled = true
			}
			if known := p.programs.byRunner[r]; known != nil {
				known.weight += s.decayed.samples
			}
		}
	}
	return periods
}

func (k *program) extendTrends(periods []float64, span time.Duration) {
	extend := func(trend []float64, cost float64) []float64 {
		if len(trend) == 0 && cost == 0 {
			return nil
		}
		return append(trend[max(0, len(trend)+1-trendLength):], cost/span.Seconds())
	}
	k.times = extend(k.times, float64(k.recent.RunTime))
	for len(k.periods) < len(periods) {
		k.periods = append(k.periods, nil)
	}
	for i := range k.periods {
		var period float64
		if i < len(periods) {
			period = periods[i]
		}
		k.periods[i] = extend(k.periods[i], period)
	}
}

// forgetGone drops the unloaded programs whose samples and trend have run out,
// and all but the heaviest and newest of the other idle ones.
func (s *programSet) forgetGone() {
	gone := slices.DeleteFunc(slices.Clone(s.all), func(k *program) bool { return k.idle == 0 })
	slices.SortFunc(gone, func(a, b *program) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.idle, b.idle)) })
	surplus := map[*program]bool{}
	for _, known := range gone[min(len(gone), maxGone):] {
		surplus[known] = known.idle > 1 // the interval of its unload still lists it
	}
	s.forget(func(k *program) bool { return surplus[k] || k.idle > trendLength && k.weight == 0 })
}

func (s *programSet) forget(unwanted func(*program) bool) {
	s.all = slices.DeleteFunc(s.all, func(known *program) bool {
		if !unwanted(known) {
			return false
		}
		delete(s.byRunner, known.runner)
		return true
	})
}
