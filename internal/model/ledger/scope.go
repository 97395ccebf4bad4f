package ledger

import (
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Scope is what a ledger's costs are set against.
type Scope struct {
	Catalog *bpfprog.Catalog
	// Loads are those that get a row even without samples, if they ran or may have.
	Loads []*resolve.Load
	// Whole is the weight that is 100%.
	Whole resolve.Weight
	// Timer says that a timer took the samples, in the kernel too.
	Timer bool
	// WholeMachine says that Whole is all the time of all CPUs, and that the ledger has
	// had every sample of Loads, so that run time can be set against both.
	WholeMachine bool
	// HasRuns says that there are run statistics, and RunsOf returns those of a load.
	HasRuns bool
	RunsOf  func(*resolve.Load) bpfprog.RunStats
	// Elapsed is the time that the run statistics cover, on so many CPUs.
	Elapsed time.Duration
	CPUs    int
}

// ScopeOf returns the scope of an event of a session that has been read with a filter.
func ScopeOf(session *resolve.Session, event *perffile.Event, filter *resolve.Filter) Scope {
	catalog := session.Catalog()
	_, wholeMachine := session.WholeMachine()
	scope := Scope{
		Catalog: catalog, Whole: session.Totals().Event(event).All, CPUs: int(session.Header().CPUsOnline),
		Timer:        event.Attr.IsClock() && event.Attr.Flags&perffile.FlagExcludeKernel == 0,
		WholeMachine: wholeMachine && !filter.Narrows(),
		Loads:        slices.DeleteFunc(slices.Clone(session.Loads()), func(l *resolve.Load) bool { return !filter.KeepsLoad(l) }),
	}
	ranges := TimedRanges(session, filter.Times)
	for _, r := range ranges {
		scope.Elapsed += time.Duration(r.End - r.Start)
	}
	scope.HasRuns = catalog.RunStatsOn() && session.RunStatsFollow(filter.Times)
	scope.RunsOf = func(l *resolve.Load) (sum bpfprog.RunStats) {
		if len(filter.Times) == 0 {
			return catalog.RunSeries(l.ID).Total()
		}
		for _, r := range ranges {
			sum = sum.Add(catalog.RunSeries(l.ID).Between(r.Start, r.End))
		}
		return sum
	}
	return scope
}

// IsAllSampled reports whether no row can be Timed or Unknown.
func (s *Scope) IsAllSampled() bool {
	return !s.Timer || !s.HasRuns && !slices.ContainsFunc(s.Loads, (*resolve.Load).RunsUnseen)
}

// TimedRanges returns, in order and without overlaps, the parts of some times
// that a session's run statistics cover. No times stand for all.
func TimedRanges(session *resolve.Session, times []resolve.TimeRange) (ranges []resolve.TimeRange) {
	from, to, timed := session.Catalog().RunStatsSpan()
	if !timed {
		from = session.Totals().First
		to = session.Totals().Last
	}
	if len(times) == 0 {
		return []resolve.TimeRange{{Start: from, End: to}}
	}
	for _, r := range slices.SortedFunc(slices.Values(times), resolve.TimeRange.Compare) {
		r.Start = max(r.Start, from)
		r.End = min(r.End, to)
		if r.Start < r.End {
			ranges = append(ranges, r)
			from = r.End
		}
	}
	return ranges
}

// TimedPercent returns a run time as a percentage of all CPUs. It goes by elapsed
// time, since a starved machine drops ticks, and never by sampled time.
func (s *Scope) TimedPercent(runTime time.Duration) float64 {
	if s.Elapsed <= 0 || s.CPUs == 0 {
		return 0
	}
	return 100 * float64(runTime) / float64(s.Elapsed) / float64(s.CPUs)
}
