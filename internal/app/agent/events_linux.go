package agent

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// DefaultFrequency is a prime, so that samples keep step with no periodic work.
const DefaultFrequency = 19

// chooseEvents prefers a timer to cycles: its samples are CPU time, which
// compares across a fleet, and it takes no hardware counter from anyone.
func (a *agent) chooseEvents() ([]perfevent.Group, error) {
	events := a.Recorder.Events
	if len(events) > 0 && (a.Metrics == "" || slices.ContainsFunc(events, timesKernel)) {
		return events, nil
	}
	timer, err := perfevent.ThisMachine().Parse("cpu-clock")
	if err == nil && len(events) > 0 { // it is there for the metrics, and -c and -F are not meant for it
		timer[0].Members[0].Frequency = DefaultFrequency
	}
	return slices.Concat(events, timer), err
}

func timesKernel(g perfevent.Group) bool {
	return slices.ContainsFunc(g.Members, func(e perfevent.Selector) bool {
		attr := perffile.Attr{Type: e.Type, Config: e.Config}
		return attr.IsClock() && (e.Levels == 0 || e.Levels&perfevent.Kernel != 0)
	})
}

// kernelTimer returns the event whose samples tell the CPU time of BPF programs,
// or nil if the kernel is closed to this user.
func kernelTimer(header *perffile.Header) *perffile.Event {
	for _, e := range header.Events {
		if e.Attr.IsClock() && e.Attr.Flags&perffile.FlagExcludeKernel == 0 {
			return e
		}
	}
	return nil
}
