package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// attributeToProgram walks only as much of the stack as can hold BPF frames.
func (s *Session) attributeToProgram(sample *Sample) {
	s.appendFrames(sample, s.bpfPart(sample.Callchain), perffile.ModeKernel)
	s.mark(sample)
	if sample.Load == nil || !s.opts.BPFStacks {
		sample.Stack = sample.Stack[:0]
	}
}

// mayHaveBPF reports whether a record has announced BPF code, or a kallsyms file may list some.
func (s *Session) mayHaveBPF() bool { return s.programs.serial > 0 || s.opts.Kernel.Kallsyms != "" }

// bpfPart returns the start of a call chain, up to the last address that may be in BPF code.
func (s *Session) bpfPart(chain []uint64) []uint64 {
	if s.opts.Kernel.Kallsyms != "" {
		return kernelPart(chain)
	}
	end := 0
	for i, ip := range chain {
		if ip == perffile.ContextUser {
			break
		}
		if s.kernel.generated.InBounds(ip) {
			end = i + 1
		}
	}
	return chain[:end]
}

func (s *Session) mark(sample *Sample) {
	leaf := sample.Leaf
	if sample.Caller = callingFrame(sample); sample.Caller != nil {
		sample.Load = sample.Caller.Object.Load
	}
	switch {
	case leaf.Object.Kind == KindBPF:
		sample.charge(PartSelf, sample.Load)
	case sample.Load != nil:
		sample.charge(PartHelpers, sample.Load)
	case leaf.Object.Kind == KindTrampoline && leaf.Function != nil:
		sample.charge(PartHook, s.programs.standInFor(trampolineStandIn(leaf.Function.Name)))
	case leaf.Function != nil && leaf.Function.Name == interpreterSymbol:
		sample.charge(PartSelf, s.programs.standInFor(interpreterStandIn))
	}
}

// callingFrame finds the innermost BPF frame that is not behind an interrupt.
func callingFrame(sample *Sample) *Location {
	if sample.Leaf.Object.Load != nil {
		return sample.Leaf
	}
	if sample.Leaf.Interrupt {
		return nil
	}
	for _, frame := range sample.Stack {
		if frame.Interrupt || frame.Object.Mode != perffile.ModeKernel {
			break
		}
		if frame.Object.Load != nil {
			return frame.Location
		}
	}
	return nil
}
