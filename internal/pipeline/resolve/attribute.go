package resolve

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// marker holds what it takes to say whose cost a sample is.
type marker struct {
	hooks   hookIndex
	loading loadingThreads
	frames  []*Location // the kernel frames of the sample at hand, innermost first
	plain   plainAddresses
}

func (s *Session) initMarker() {
	m := &s.marker
	m.hooks.init()
	m.loading.byThread = map[int32]*loadAttempt{}
	s.Catalog().OnChange = func(id uint32) {
		if load := s.programs.byID[id]; load != nil {
			m.hooks.noteChange(load)
		}
	}
}

// mark says what a sample is to BPF.
func (s *Session) mark(sample *Sample) {
	if len(s.marker.hooks.changed) > 0 {
		s.marker.hooks.catchUp()
	}
	if mode := sample.Mode(); mode == perffile.ModeKernel {
		s.markKernelSample(sample)
	} else if mode == perffile.ModeUser && s.marker.hooks.present&uprobeHooks != 0 && s.isInUprobePage(sample) {
		s.markUprobePage(sample)
	}
}

// rule returns the rule of the function at l.
func (l *Location) rule() *rule {
	if l.Function == nil || l.Function.rule == nil {
		return &plainCode
	}
	return l.Function.rule
}

// markKernelSample says what a sample in the kernel is to BPF. It works from
// the call chain, so that the marks do not depend on Options.NoStacks.
func (s *Session) markKernelSample(sample *Sample) {
	leaf := sample.Leaf
	if load := leaf.Object.Load; load != nil && !s.opts.BPFStacks && !load.isDueForLook() {
		s.chargeProgram(sample, PartSelf, leaf)
		return
	}
	if !s.needsWalk(sample) {
		return
	}
	frames := s.kernelFrames(sample)
	s.markByFrames(sample, frames)
	if s.opts.NoStacks && s.opts.BPFStacks && sample.Load != nil && len(sample.Callchain) > 0 {
		keepBPFStack(sample, frames)
	}
}

// kernelFrames resolves the leaf and as much of the kernel's part of the call chain as can matter.
func (s *Session) kernelFrames(sample *Sample) []*Location {
	m := &s.marker
	frames := append(m.frames[:0], sample.Leaf)
	chain := sample.Callchain
	if len(chain) > 0 && chain[0] == perffile.ContextKernel {
		chain = chain[1:]
	}
	role := exact
	for i, ip := range chain {
		if ip >= perffile.ContextMin {
			break
		}
		l := sample.Leaf
		if i > 0 || ip != sample.IP {
			l = s.kernelLocation(ip, sample.Time, role)
			frames = append(frames, l)
		}
		if l.special && l.Object.Load != nil && !s.needsCallers(l.Object.Load, chain[i+1:]) {
			break
		}
		role = returnAddress
		if l.trap {
			role = exact
		}
	}
	m.frames = frames
	return frames
}

// needsCallers reports whether the rest of a chain, beyond a frame of a program, can tell anything.
func (s *Session) needsCallers(load *Load, rest []uint64) bool {
	return load.isDueForLook() || s.opts.BPFStacks && slices.ContainsFunc(rest, s.kernel.generated.InBounds)
}

// keepBPFStack gives a sample its kernel frames up to the outermost in BPF code.
func keepBPFStack(sample *Sample, frames []*Location) {
	for len(frames) > 0 && frames[len(frames)-1].Object.Load == nil {
		frames = frames[:len(frames)-1]
	}
	// The call chain of a precise event starts a little after the sampled address.
	if len(frames) > 1 && !frames[1].Return && frames[1].Function == frames[0].Function {
		frames = frames[1:]
	}
	for _, l := range frames {
		sample.Stack = append(sample.Stack, Frame{l.Addr, l, l.ID, 0})
	}
}

// markByFrames lets the innermost frame that has a claim decide. An interrupt
// belongs to nothing that it merely landed on.
func (s *Session) markByFrames(sample *Sample, frames []*Location) {
	var inside innerFrames
	for i, l := range frames {
		if l.Interrupt {
			return
		}
		if l.Object.Load != nil {
			s.markProgramSample(sample, frames, i, inside)
			return
		}
		if payer := s.namelessProgram(sample, frames, i); payer != nil {
			s.markNamelessSample(sample, payer, i, inside)
			return
		}
		if i == 0 && s.isIdleDispatcher(l) {
			s.unname(sample, l)
			return
		}
		r := l.rule()
		switch {
		case r.role == loader || r.role == verifier:
			s.markLoadSample(sample, frames[:i+1])
			return
		case r.role == seccompCaller && !inside.hasWork:
			sample.charge(PartHook, s.programs.standInFor(seccompStandIn))
			return
		case inside.admit(r):
			if payer := s.hookPayer(sample, frames[i:], i == 0); payer != nil {
				sample.charge(PartHook, payer)
				return
			}
			inside.leftHook = true
		case r.role == otherProbe:
			s.noteOtherProbe(sample, frames[i:])
		}
		inside.add(r)
	}
	if payer := s.heldBackByKprobe(sample); payer != nil {
		sample.charge(PartHook, payer)
	} else if !inside.leftHook && s.isInUprobePage(sample) {
		s.markUprobePage(sample)
	} else if len(frames) > 1 {
		s.marker.loading.noteElsewhere(sample.TID)
	}
}

// innerFrames sums up the frames between the leaf and the one at hand.
type innerFrames struct {
	hasWork  bool // some are no glue
	hasLock  bool
	leftHook bool // some show that the sample is no cost of the hooks further out
}

func (f *innerFrames) add(r *rule) {
	f.hasWork = f.hasWork || r.role != glue
	f.hasLock = f.hasLock || r.role == lock
	f.leftHook = f.leftHook || r.role == otherWork || r.role == otherProbe
}

// admit reports whether the frames count as the cost of a hook function that called them.
func (f *innerFrames) admit(r *rule) bool {
	return !f.leftHook && (r.role == hookTree || r.role == hookCode && !f.hasWork)
}

func (s *Session) chargeProgram(sample *Sample, part Part, caller *Location) {
	load := caller.Object.Load
	sample.Load = load
	sample.Caller = caller
	sample.charge(part, load)
	s.marker.hooks.noteRunning(load)
}

// markProgramSample marks a sample whose innermost BPF frame is frames[i].
func (s *Session) markProgramSample(sample *Sample, frames []*Location, i int, inside innerFrames) {
	if i == 0 {
		s.chargeProgram(sample, PartSelf, frames[i])
	} else {
		s.chargeProgram(sample, PartHelpers, frames[i])
		sample.InLock = inside.hasLock
	}
	if sample.Load.isDueForLook() {
		s.learnHook(sample, frames[i:])
	}
}
