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

// program is what is remembered of a load, or of a stand-in, from one interval to the next.
type program struct {
	load    *resolve.Load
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

func (k *program) gone() bool { return k.load.UnloadedAt != 0 }

type programSet struct {
	all     []*program // in order of appearance
	byLoad  map[*resolve.Load]*program
	serial  uint32 // of the newest load taken from the session
	runTime time.Duration
}

// of returns what is known of a load, which may be nothing.
func (s *programSet) of(load *resolve.Load) *program {
	if known := s.byLoad[load]; known != nil {
		return known
	}
	return &program{load: load}
}

func (s *programSet) remember(load *resolve.Load) *program {
	if s.byLoad[load] == nil {
		if s.byLoad == nil {
			s.byLoad = map[*resolve.Load]*program{}
		}
		s.byLoad[load] = &program{load: load}
		s.all = append(s.all, s.byLoad[load])
	}
	return s.byLoad[load]
}

// poll takes over new loads and run counts. A live session forgets both some
// seconds after an unload, which may be less than an interval.
func (s *programSet) poll(session *resolve.Session) {
	for _, load := range session.Loads() {
		if load.Serial > s.serial {
			s.serial = load.Serial
			s.remember(load)
		}
		if series := session.Catalog().RunSeries(load.ID); len(series) > 0 {
			s.of(load).counted = series.Total()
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
	for _, e := range p.events {
		for _, cost := range e.costs.Costs() {
			set.remember(cost.Load).sampled = true
		}
	}
	set.runTime = 0
	for _, known := range set.all {
		p.advanceProgram(known)
		set.runTime += known.recent.RunTime
	}
	if p.live != nil {
		set.forgetGone()
		p.session.Catalog().TrimRunSeries(p.session.Now())
	}
}

func (p *Profile) advanceProgram(known *program) {
	known.listed = true
	known.recent = known.counted.Sub(known.atInterval)
	known.atInterval = known.counted
	var samples uint64
	for i, e := range p.events {
		parts := e.costs.Of(known.load)
		samples += parts.Running().Samples + parts[resolve.PartLoad].Samples
		if p.live != nil {
			known.periods = append(known.periods, make([][]float64, max(0, i+1-len(known.periods)))...)
			known.periods[i] = extendTrend(known.periods[i], float64(parts.Running().Period), p.span)
		}
	}
	if p.live != nil {
		known.times = extendTrend(known.times, float64(known.recent.RunTime), p.runSpan)
	}
	known.weight = known.weight*decay + float64(samples)
	known.idle++
	if samples > 0 || known.recent.Runs > 0 || !known.load.StandIn() && !known.gone() {
		known.idle = 0
	}
}

func extendTrend(trend []float64, cost float64, span time.Duration) []float64 {
	if len(trend) == 0 && cost == 0 {
		return nil
	}
	return append(trend[max(0, len(trend)+1-trendLength):], cost/span.Seconds())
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
	s.forget(func(k *program) bool { return surplus[k] || k.idle > trendLength && k.weight < faded })
}

func (s *programSet) forget(unwanted func(*program) bool) {
	s.all = slices.DeleteFunc(s.all, func(known *program) bool {
		if !unwanted(known) {
			return false
		}
		delete(s.byLoad, known.load)
		return true
	})
}
