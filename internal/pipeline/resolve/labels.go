package resolve

import (
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// UnitOf returns what the periods of an event measure.
func UnitOf(e *perffile.Event) unit.Unit {
	if e.Attr.IsClock() || IsWaits(e) {
		return unit.Nanoseconds
	}
	return unit.Count
}

// Share returns a weight with its percentage of a whole.
func (w Weight) Share(whole Weight) unit.Share {
	return unit.ShareOf(w.Samples, w.Period, whole.Period)
}

// ModeLetter returns the letter by which perf tells kernel code from user code.
func ModeLetter(mode perffile.CPUMode) string {
	return [...]string{"H", "k", ".", "H", "g", "u", "H", "H"}[mode&7]
}

// ModeName returns a mode's name in JSON.
func ModeName(mode perffile.CPUMode) string {
	return [...]string{"unknown", "kernel", "user", "hypervisor", "guest-kernel", "guest-user", "unknown", "unknown"}[mode&7]
}

// IsInlined reports whether the location stands for a function that was inlined there.
func (l *Location) IsInlined() bool { return l.Function != nil && l.Function.Inlined }

// InlinedSuffix returns what perf puts after the name of an inlined function.
func (l *Location) InlinedSuffix() string {
	if l.IsInlined() {
		return " (inlined)"
	}
	return ""
}
