package top

import (
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Summary describes the last interval of a live profile, or all of a saved one.
type Summary struct {
	Span   time.Duration // 0 until a live profile's first interval ends
	Events []EventSummary
	// RunTime is what the kernel counted for all programs during RunSpan, with run statistics on.
	RunTime, RunSpan time.Duration
	// Lost counts the samples lost since the start.
	Lost  uint64
	Notes []string
}

// EventSummary is the cost of BPF by one event.
type EventSummary struct {
	Name    string
	Samples uint64
	// Unsampled marks an event of a saved profile that has no samples, such as perf's dummy.
	Unsampled bool
	// BPF is Self, Helpers and Hook together.
	BPF, Self, Helpers, Hook Share
	Trampolines              Share // their own code, which is some of Hook
	// Timed is the run time that the timer missed, as a percentage of all CPUs.
	Timed float64
	// Percent is BPF, and Timed too where the samples are of all CPUs.
	Percent float64
	// CPUs is the number of processors that Percent kept busy. Only an event in nanoseconds gives it.
	CPUs float64
	// BPFUnseen says that the event leaves out the kernel, or that programs are not followed.
	BPFUnseen bool
}

// Summary returns the totals.
func (p *Profile) Summary() Summary {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := Summary{
		Span: p.span, RunTime: p.programs.runTime, RunSpan: p.runSpan,
		Lost: p.session.Totals().Lost(), Notes: slices.Concat(p.opts.Notes, p.session.Notes()),
	}
	for _, event := range p.session.Header().Events {
		s.Events = append(s.Events, p.summarize(event))
	}
	return s
}

func (p *Profile) summarize(event *perffile.Event) EventSummary {
	e, scope := p.event(event.Index), p.scope(event)
	share := func(w resolve.Weight) Share { return shareOf(w, 1, float64(e.recent.All.Period)) }
	s := EventSummary{
		Name: event.Name, Samples: e.recent.All.Samples, Unsampled: p.live == nil && e.recent.All.Samples == 0,
		BPFUnseen: event.Attr.Flags&perffile.FlagExcludeKernel != 0 || p.live != nil && p.live.opts.NoBPF,
		BPF:       share(e.recent.BPF()), Self: share(e.recent.Parts[resolve.PartSelf]), Trampolines: share(e.recent.Trampolines),
		Helpers: share(e.recent.Parts[resolve.PartHelpers]), Hook: share(e.recent.Parts[resolve.PartHook]),
	}
	if scope.HasRuns {
		s.Timed = ledger.UnsampledPercent(e.costs.Rows(&scope, ledger.ByLoad), &scope)
	}
	s.Percent = s.BPF.Percent
	if resolve.UnitOf(event) == unit.Nanoseconds && p.span > 0 {
		s.CPUs = s.BPF.Period * e.cpuRecent.Scale() / float64(p.span)
	}
	if scope.WholeMachine {
		s.Percent += s.Timed
		s.CPUs += s.Timed / 100 * float64(scope.CPUs)
	}
	return s
}
