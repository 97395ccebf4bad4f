package top

import (
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Summary describes the last interval of a live profile, or all of a saved one.
type Summary struct {
	Span   time.Duration // 0 until a live profile's first interval ends
	Events []EventSummary
	// RunTime is what the kernel counted for all programs, with run statistics on.
	RunTime time.Duration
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
	// BPF is Self, which is programs and trampolines, and Helpers together.
	BPF, Self, Helpers Share
	// CPUs is the number of processors that BPF kept busy. Only a clock event gives it.
	CPUs    float64
	IsClock bool
	// BPFUnseen says that the event leaves out the kernel, or that programs are not followed.
	BPFUnseen bool
}

// Summary returns the totals.
func (p *Profile) Summary() Summary {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := Summary{Span: p.span, RunTime: p.programs.runTime, Lost: p.session.Totals().Lost(), Notes: slices.Concat(p.opts.Notes, p.session.Notes())}
	for _, event := range p.session.Header().Events {
		s.Events = append(s.Events, p.summarize(event))
	}
	return s
}

func (p *Profile) summarize(event *perffile.Event) EventSummary {
	e := p.event(event.Index)
	of := func(w resolve.Weight) Share {
		return share(amount{float64(w.Samples), float64(w.Period)}, float64(e.recent.All.Period))
	}
	self := e.recent
	self.CalledByBPF = resolve.Weight{}
	s := EventSummary{
		Name: event.Name, Samples: e.recent.All.Samples, IsClock: event.Attr.IsClock(),
		Unsampled: p.live == nil && e.recent.All.Samples == 0,
		BPFUnseen: event.Attr.Flags&perffile.FlagExcludeKernel != 0 || p.live != nil && p.live.opts.NoBPF,
		BPF:       of(e.recent.BPF()), Self: of(self.BPF()), Helpers: of(e.recent.CalledByBPF),
	}
	if s.IsClock && p.span > 0 {
		s.CPUs = s.BPF.Period / float64(p.span)
	}
	return s
}
