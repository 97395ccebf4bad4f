package resolve

import (
	"slices"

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

// SamplesHave reports whether the samples of some event of a recording have a field.
func SamplesHave(h *perffile.Header, field perffile.SampleType) bool {
	return slices.ContainsFunc(h.Events, func(e *perffile.Event) bool { return e.Attr.SampleType&field != 0 })
}

// Callee returns the frame that the sample's BPF program called. It is Leaf if
// the stack does not tell, and nil for a sample that is in no helper.
func (s *Sample) Callee() *Location {
	if s.Load == nil || s.Leaf.Object.Load == s.Load {
		return nil
	}
	if i := slices.IndexFunc(s.Stack, func(f Frame) bool { return f.Object.Load == s.Load }); i > 0 {
		return s.Stack[i-1].Location
	}
	return s.Leaf
}

// AttachPoints returns every place that the program is known to be attached to.
func (l *Load) AttachPoints() (points []string) {
	p := l.Program()
	if p == nil || p.Attach == "" {
		return nil
	}
	if len(p.AttachPoints) <= 1 {
		return []string{p.Attach}
	}
	for _, point := range p.AttachPoints {
		points = append(points, point.String())
	}
	return points
}

// SetLeaf charges the sample to another location.
func (s *Sample) SetLeaf(l *Location) {
	s.Leaf = l
	s.userLeafID = 0
}

// Without returns w less a part of it.
func (w Weight) Without(part Weight) Weight {
	return Weight{w.Samples - part.Samples, w.Period - part.Period}
}

// InlineBPFFrames gives frames to the functions that were inlined in a sample's
// BPF code, where the recording or an object tells of them. That reads no DWARF.
func (s *Session) InlineBPFFrames(sample *Sample) {
	if sample.Load == nil {
		return
	}
	s.scratch = append(s.scratch[:0], sample.Frames()...)
	sample.Stack = sample.Stack[:0]
	for _, frame := range s.scratch {
		if frame.Object.Kind != KindBPF || frame.IsInlined() {
			sample.Stack = append(sample.Stack, frame)
			continue
		}
		for _, l := range s.expand(frame.Location) {
			sample.Stack = append(sample.Stack, Frame{IP: frame.IP, Location: l})
		}
	}
	if limit := s.opts.MaxStack; limit > 0 && len(sample.Stack) > limit {
		sample.Stack = sample.Stack[:limit]
	}
}

// String returns the part's name in labels and attributes.
func (p Part) String() string { return [...]string{"", "self", "helpers", "hook", "load"}[p] }

// IsFile reports whether a user object was mapped from a file, whether or not that can be found.
func (o *Object) IsFile() bool {
	_, mapped := o.source.(*fileSource)
	return mapped
}
