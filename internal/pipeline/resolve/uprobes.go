package resolve

import (
	"math/bits"
	"path"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A uprobe traps, runs its programs, and then runs the instruction that it
// replaced in a page of the process, one step at a time. A uretprobe returns
// through the start of that page. Only the first part shows which probe it is,
// so the rest goes to the one that the thread was last seen at.

const longestInstruction = 15

// uprobeHistory is where a thread was last seen at a uprobe.
type uprobeHistory struct {
	entered, stepped uprobeSite
}

// uprobeSite is the place of a probe, of whatever kind. The zero value is none.
type uprobeSite struct {
	name   string
	offset uint64
	isBPF  bool
}

// isUprobePage reports whether a mapping is one that the kernel makes for uprobes.
func isUprobePage(name string) bool { return strings.HasPrefix(name, "[uprobes") }

// userAddress returns where a sample's thread is in user code, or 0 if the sample does not say.
func (s *Session) userAddress(sample *Sample) uint64 {
	if sample.Mode() == perffile.ModeUser {
		return sample.IP
	}
	if user := sample.Callchain[len(kernelPart(sample.Callchain)):]; len(user) > 1 {
		return user[1]
	}
	const ipOnX86, pcOnARM = 1 << 8, 1 << 32 // in the mask of registers
	var register uint64 = ipOnX86
	if s.programs.onARM {
		register = pcOnARM
	}
	mask := sample.Event.Attr.UserRegs
	if i := bits.OnesCount64(mask & (register - 1)); mask&register != 0 && i < len(sample.UserRegs) {
		return sample.UserRegs[i]
	}
	return 0
}

// userPosition returns userAddress as a file's base name and an offset in it.
func (s *Session) userPosition(sample *Sample) (name string, offset uint64, ok bool) {
	ip := s.userAddress(sample)
	m := sample.Thread.process.find(ip)
	switch {
	case m == nil:
		return "", 0, false
	case isUprobePage(m.object.Path):
		const pageSize = 4096
		return m.object.Path, ip % pageSize, true
	}
	return path.Base(m.object.Path), ip - m.bias, true
}

// isInUprobePage reports whether a sample's thread is in the page of the uprobes,
// or in a system call from there, as a uretprobe makes on x86 since Linux 6.11.
func (s *Session) isInUprobePage(sample *Sample) bool {
	if s.marker.hooks.present&uprobeHooks == 0 {
		return false
	}
	m := sample.Thread.process.find(s.userAddress(sample))
	return m != nil && isUprobePage(m.object.Path)
}

// markUprobePage charges a sample for which isInUprobePage holds.
func (s *Session) markUprobePage(sample *Sample) {
	if payer := s.uprobePayer(sample, &hookPath{hooks: uprobeHooks}); payer != nil {
		sample.charge(PartHook, payer)
	}
}

// isReturnSlot reports whether an offset in the page of the uprobes is in its first slot.
func (s *Session) isReturnSlot(offset uint64) bool {
	const slotOnARM, slotOnX86 = 4, 128
	return offset < slotOnARM || !s.programs.onARM && offset < slotOnX86
}

// findUprobe finds the programs of the probe at an offset, or of one whose instruction ends there.
func (s *Session) findUprobe(name string, offset uint64) (site uprobeSite, ok bool) {
	for _, name := range [...]string{name, seenName} {
		for back := range min(offset, longestInstruction) + 1 {
			var found sharers
			if found.find(&s.marker.hooks, uprobeHooks, name, offset-back); found.count > 0 {
				return uprobeSite{name, offset - back, true}, true
			}
		}
	}
	return uprobeSite{name: name, offset: offset}, false
}

// uprobePayer returns who pays for a sample in a trap from user code, or nil if no BPF program does.
func (s *Session) uprobePayer(sample *Sample, path *hookPath) *Load {
	path.hooks &= uprobeHooks
	history := &sample.Thread.history().uprobes
	site := history.entered
	name, offset, hasPosition := s.userPosition(sample)
	switch {
	case !hasPosition:
	case isUprobePage(name) && s.isReturnSlot(offset) && name == "[uprobes]":
		path.hooks &= uretprobeHook
		path.onlyTrap = false
	case isUprobePage(name):
		path.onlyTrap = false
		if history.stepped.isBPF && site.isBPF {
			site = history.stepped
		}
	case !path.returns:
		site = s.siteOfTrap(history, name, offset, path)
	}

	h := &s.marker.hooks
	if site.isBPF {
		var found sharers
		found.find(h, path.hooks, site.name, site.offset)
		if found.count == 0 {
			found.find(h, uprobeHooks, site.name, site.offset)
		}
		if payer := found.next(); payer != nil {
			return payer
		}
	}
	switch {
	case path.onlyTrap:
		return nil
	case site.name == "":
		return s.likeliestPayer(path)
	case !path.onlyBPF && path.hooks&h.others != 0:
		return nil
	}
	payer, exists := h.likeliest(path.hooks, unplacedTiers, anyGroup)
	return s.orUnknown(payer, exists || path.onlyBPF, path)
}

// siteOfTrap returns the probe that a thread is in while it is at an offset in a file.
func (s *Session) siteOfTrap(history *uprobeHistory, name string, offset uint64, path *hookPath) uprobeSite {
	h := &s.marker.hooks
	site, ok := s.findUprobe(name, offset)
	if ok {
		// A breakpoint of x86 leaves the thread one byte on; more is past the instruction.
		if offset > site.offset+1 {
			history.stepped = site
		}
		history.entered = site
		return site
	}
	isOther := h.otherSites[place{uprobeHook, name, offset}] || h.otherSites[place{uprobeHook, name, offset - 1}]
	last := history.entered
	if last.isBPF && !isOther && h.groups[place{uretprobeHook, last.name, last.offset}] != nil {
		path.hooks = uretprobeHook // whose trap has put the true return address back
		return last
	}
	if last.name == name && offset+1-last.offset <= longestInstruction+1 {
		path.onlyTrap = false
		return last
	}
	// A bare trap may be a debugger's, or the end of a probe on a jump.
	if !path.onlyTrap || isOther {
		history.entered = site
	}
	return site
}

// learnUprobe notes the offset at which a sample shows its program.
func (s *Session) learnUprobe(sample *Sample, path *hookPath) {
	name, offset, ok := s.userPosition(sample)
	if !ok || isUprobePage(name) {
		return
	}
	history := &sample.Thread.history().uprobes
	if path.hooks == uretprobeHook {
		// The thread is at the return address, and its probe is the one that it last entered.
		if last := history.entered; last.name != "" && !last.isBPF && !sample.Load.placed {
			s.marker.hooks.noteSeen(sample.Load, uretprobeHook, last.offset)
		}
		return
	}
	if _, known := s.findUprobe(name, offset); !known || !sample.Load.placed {
		s.marker.hooks.noteSeen(sample.Load, uprobeHook, offset)
	}
}
