package resolve

import (
	"github.com/bpfprof/bpfprof/internal/base/prefetch"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// lookAhead has the processor fetch what a sample that is a few records away
// will need: its leaf's place in a table, and as much of its call chain as will
// be walked. It changes no result.
func (s *Session) lookAhead() {
	const distance, kernelFrames = 6, 16
	ip, tid, mode, chain := s.sorter.Peek(distance)
	if !s.opts.NoStacks {
		prefetch.Slice(chain)
	}
	if mode == perffile.ModeKernel {
		inBPF := s.kernel.generated.InBounds(ip)
		if !inBPF {
			s.kernel.static[exact].prefetch(ip)
		}
		if s.opts.NoStacks && s.mayHaveBPF() && (s.opts.BPFStacks || !inBPF) {
			prefetch.Slice(chain[:min(len(chain), kernelFrames)])
		}
	} else if thread := *s.tasks.recentSlot(tid); thread != nil {
		if m := thread.process.mappings.findAgain(ip); m != nil && s.opts.Whole != nil {
			m.object.whole.prefetch(ip - m.bias)
		} else if m != nil {
			m.object.locations[exact].prefetch(ip - m.bias)
		}
	}
}
