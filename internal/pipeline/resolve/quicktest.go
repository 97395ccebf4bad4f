package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// plainAddresses caches kernel addresses whose frames cannot make a sample BPF's.
// Most stacks have no other. The slot follows from a whole address, and holds its lower half.
type plainAddresses [1 << plainBits]uint32

const plainBits = 14

func (p *plainAddresses) slot(addr uint64) *uint32 {
	const golden = 0x9e3779b97f4a7c15
	return &p[addr*golden>>(64-plainBits)]
}

// mayHaveBPF reports whether anything has shown BPF at work, or a kallsyms file may list its code.
func (s *Session) mayHaveBPF() bool { return s.programs.serial > 0 || s.opts.Kernel.Kallsyms != "" }

// needsWalk is the quick test that spares most kernel samples a look at their frames.
func (s *Session) needsWalk(sample *Sample) bool {
	leaf := sample.Leaf
	// Every sample of a tracepoint starts in the code of its hook.
	isSpecial := leaf.special && (sample.Event.Attr.Type != perffile.TypeTracepoint || leaf.Object.Kind != KindKernel)
	switch {
	case isSpecial || s.marker.loading.has(sample.TID):
		return true
	case !s.mayHaveBPF():
		return !leaf.searched && s.mayBeFirstLoad(sample)
	case s.programs.onARM && s.marker.hooks.present&kprobeHooks != 0 && leaf.followsEntry():
		return true
	}
	return s.hasSpecialCaller(sample.Callchain, sample.IP) || s.isInUprobePage(sample)
}

// mayBeFirstLoad looks for a load before any record has shown BPF. It takes only
// the first sample at each address, and only the frames near the system call.
func (s *Session) mayBeFirstLoad(sample *Sample) bool {
	const syscallDepth = 8
	sample.Leaf.searched = true
	chain := kernelPart(sample.Callchain)
	return s.hasSpecialCaller(chain[max(0, len(chain)-syscallDepth):], sample.IP)
}

// hasSpecialCaller reports whether a kernel frame of a chain, other than the leaf, may make a sample BPF's.
func (s *Session) hasSpecialCaller(chain []uint64, leaf uint64) bool {
	for _, ip := range chain {
		if ip == perffile.ContextKernel || ip == leaf {
			continue
		}
		if ip >= perffile.ContextMin {
			return false
		}
		if slot := s.marker.plain.slot(ip); *slot != uint32(ip) {
			if !s.isPlain(ip) {
				return true
			}
			*slot = uint32(ip)
		}
	}
	return false
}

// isPlain judges an address without making a Location, which a flat report would never use.
func (s *Session) isPlain(addr uint64) bool {
	k := &s.kernel
	if k.generated.InBounds(addr) && k.generated.Ever(addr) {
		return false
	}
	if symbol, named := k.symbols.Lookup(addr); named {
		return !symbol.Generated() && !ruleFor(symbol.Name).startsCharge()
	}
	return k.start <= addr && addr < k.end
}
