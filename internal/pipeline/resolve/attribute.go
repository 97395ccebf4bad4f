package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// attributeToProgram walks only as much of the stack as can hold BPF frames.
func (s *Session) attributeToProgram(sample *Sample) {
	s.appendFrames(sample, s.bpfPart(sample.Callchain), perffile.ModeKernel)
	if sample.Load == nil {
		sample.Load = callingLoad(sample)
	}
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

// callingLoad finds the innermost program on the stack that is not behind an interrupt.
func callingLoad(sample *Sample) *Load {
	if sample.Leaf.Interrupt {
		return nil
	}
	for _, frame := range sample.Stack {
		if frame.Interrupt || frame.Object.Mode != perffile.ModeKernel {
			break
		}
		if frame.Object.Load != nil {
			return frame.Object.Load
		}
	}
	return nil
}
