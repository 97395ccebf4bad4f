package resolve

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// walkStack resolves the recorded call chain. It reports a chain whose user
// frames will come in a later record, under cookie.
func (s *Session) walkStack(sample *Sample) (cookie uint64, deferred bool) {
	chain := sample.Callchain
	if n := len(chain); n >= 2 && chain[n-2] == perffile.ContextUserDeferred {
		chain, cookie, deferred = chain[:n-2], chain[n-1], true
	}
	if sample.Event.Attr.BranchSampleType&perffile.BranchCallStack == 0 || len(sample.Branches) == 0 {
		s.appendFrames(sample, chain, perffile.ModeUser)
		if !deferred {
			s.markIfCut(sample)
		}
		return cookie, deferred
	}
	// The processor kept the user stack: the newest call's target, then each call.
	s.appendFrames(sample, kernelPart(chain), perffile.ModeUser)
	add := func(ip uint64) {
		sample.Stack = append(sample.Stack, Frame{IP: ip, Location: s.locate(sample, perffile.ModeUser, ip, exact)})
	}
	add(sample.Branches[0].To)
	for _, call := range sample.Branches {
		add(call.From)
	}
	return 0, false
}

var contextModes = map[uint64]perffile.CPUMode{
	perffile.ContextHypervisor:  perffile.ModeHypervisor,
	perffile.ContextGuestKernel: perffile.ModeGuestKernel,
	perffile.ContextGuestUser:   perffile.ModeGuestUser,
}

// appendFrames resolves a call chain onto the sample's stack. The first address
// of each context is exact, and the others are return addresses.
func (s *Session) appendFrames(sample *Sample, chain []uint64, mode perffile.CPUMode) {
	stack, role := slices.Grow(sample.Stack, len(chain)), exact
	p := sample.Thread.process
	for len(chain) > 0 {
		ip := chain[0]
		var l *Location
		switch {
		case ip >= perffile.ContextMin:
			mode, role, chain = contextMode(ip), exact, chain[1:]
			continue
		case mode == perffile.ModeKernel:
			if n := s.kernel.fillKnown(stack[len(stack):cap(stack)], chain, role); n > 0 {
				stack, chain, role = stack[:len(stack)+n], chain[n:], returnAddress
				continue
			}
			l = s.kernelLocation(ip, sample.Time, role)
		case mode == perffile.ModeUser && !p.inExec():
			if m := p.mappings.findAgain(ip); m != nil {
				if n := m.fillKnown(stack[len(stack):cap(stack)], chain, role); n > 0 {
					stack, chain, role = stack[:len(stack)+n], chain[n:], returnAddress
					continue
				}
			}
			fallthrough
		default:
			l = s.locate(sample, mode, ip, role)
		}
		stack, chain, role = append(stack, Frame{ip, l, l.ID, 0}), chain[1:], returnAddress
		if l.trap {
			role = exact
		}
	}
	sample.Stack = stack
}

// fillKnown resolves the start of a chain, as far as it is in m and has been
// seen before. It returns the number of frames. This loop is where most of a
// report's time goes.
func (m *mapping) fillKnown(frames []Frame, chain []uint64, role addressRole) int {
	table, next := &m.object.locations[role&1], &m.object.locations[returnAddress]
	whole := &m.object.whole
	frames = frames[:len(chain)]
	for i, ip := range chain {
		if !m.holds(ip) {
			return i
		}
		addr := ip - m.bias
		function := whole.at(addr)
		if function == nil && len(whole.slots) > 0 {
			function = whole.nearStart(addr)
		}
		if function != nil {
			frames[i] = Frame{ip, function.location, function.id, uint32(addr) - function.start}
		} else if slot := table.near(addr); slot != nil {
			frames[i] = Frame{ip, slot.location, slot.id, 0}
		} else {
			return i
		}
		table = next
	}
	return len(chain)
}

// fillKnown is the same for the kernel's own code, up to the entry of a trap. It touches no Location.
func (k *kernelSpace) fillKnown(frames []Frame, chain []uint64, role addressRole) int {
	table := &k.static[role&1]
	frames = frames[:len(chain)]
	for i, ip := range chain {
		slot := table.near(ip)
		if slot == nil || k.generated.InBounds(ip) {
			return i
		}
		frames[i] = Frame{ip, slot.location, slot.id, 0}
		table = &k.static[returnAddress]
	}
	return len(chain)
}

func contextMode(marker uint64) perffile.CPUMode {
	switch marker {
	case perffile.ContextKernel:
		return perffile.ModeKernel
	case perffile.ContextUser:
		return perffile.ModeUser
	}
	return contextModes[marker]
}

func kernelPart(chain []uint64) []uint64 {
	if user := slices.Index(chain, perffile.ContextUser); user >= 0 {
		return chain[:user]
	}
	return chain
}
