package resolve

import (
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// generatedHookRule returns the rule of a trampoline or dispatcher.
func generatedHookRule(symbol string) *rule {
	if symbol == "bpf_dispatcher_xdp" {
		return &rule{role: hookCode, hooks: xdpHook, onlyBPF: true}
	}
	return &rule{role: hookCode, hooks: trampolineHook, onlyBPF: true}
}

// hookPath is what the frames of one hook, taken together, say about it.
type hookPath struct {
	hooks   hookSet // the kinds that all of them serve
	onlyBPF bool
	returns bool
	// onlyTrap says that there is nothing but the entry of a trap.
	onlyTrap bool
	target   string
	byClass  bool
	// trampoline is the generated code among them, if any.
	trampoline *Function
	// callers are the frames beyond. The first is where the hook is planted.
	callers []*Location
}

// readHookPath follows a hook's frames outwards, from the first of frames.
func readHookPath(frames []*Location) hookPath {
	path := hookPath{hooks: hookLimit - 1, onlyTrap: true}
	end, isWhole := 0, false
	for i, l := range frames {
		r := l.rule()
		if l.Interrupt || l.Object.Load != nil {
			break
		}
		if r.hooks == 0 {
			continue
		}
		// Past other code, only a function that the hook so far can be a part of continues it.
		isPart := i == end || r.role == hookTree && !isWhole
		if r.hooks&path.hooks == 0 || !isPart || path.trampoline != nil {
			break
		}
		path.hooks &= r.hooks
		if r.role == hookCaller {
			break
		}
		end = i + 1
		isWhole = r.target != "" || r.role == hookCode && i > 0
		path.onlyBPF = path.onlyBPF || r.onlyBPF
		path.returns = path.returns || r.returns
		path.onlyTrap = path.onlyTrap && r.trap
		if r.target != "" {
			path.target = r.target
			path.byClass = r.byClass
		}
		if l.Object.Kind == KindTrampoline {
			path.trampoline = l.Function
		}
	}
	path.callers = frames[end:]
	return path
}

// site returns the frame where the hook is planted, or nil if the stack does not have it.
func (p *hookPath) site() *Location {
	if len(p.callers) == 0 || p.callers[0].Function == nil {
		return nil
	}
	return p.callers[0]
}

// hookPayer returns who pays for a sample in the hook whose frames start frames,
// or nil if that hook is not BPF's. inOwnCode says that the first is the leaf.
func (s *Session) hookPayer(sample *Sample, frames []*Location, inOwnCode bool) *Load {
	// The stack of a tracepoint's own sample starts in its hook, whoever planted that.
	if sample.Event.Attr.Type == perffile.TypeTracepoint {
		return nil
	}
	path := readHookPath(frames)
	first := frames[0].rule()
	switch {
	case path.hooks&slowSyscallHook != 0:
		return s.sharedPayer(slowSyscallHook)
	case inOwnCode && first.hooks&^syscallHooks == 0 && first.target != "": // it asks whether this call is traced
		return s.sharedPayer(first.hooks)
	}
	payer := s.runPayer(sample, &path)
	if payer != nil {
		s.marker.hooks.noteRunning(payer)
	}
	return payer
}

// runPayer is hookPayer for code that runs only when the hook fires.
func (s *Session) runPayer(sample *Sample, path *hookPath) *Load {
	switch {
	case path.trampoline != nil && path.hooks == trampolineHook:
		return s.trampolinePayer(path)
	case path.hooks&s.marker.hooks.present == 0:
		return s.orUnknown(nil, path.onlyBPF, path)
	case path.hooks&^uprobeHooks == 0 || path.hooks&uprobeHooks != 0 && path.onlyTrap && len(path.callers) == 0:
		return s.uprobePayer(sample, path)
	}
	var found sharers
	s.findAtSite(&found, sample, path)
	if payer := found.next(); payer != nil {
		return payer
	}
	return s.payerElsewhere(path)
}

// sharedPayer is for the cost that any system call pays while some are traced.
func (s *Session) sharedPayer(hooks hookSet) *Load {
	var found sharers
	found.find(&s.marker.hooks, hooks, anywhereName, 0)
	if found.count == 0 {
		found.find(&s.marker.hooks, hooks, seenName, 0)
	}
	return found.next()
}

// findAtSite finds the programs that are known to be where a hook's frames lead.
func (s *Session) findAtSite(found *sharers, sample *Sample, path *hookPath) {
	h := &s.marker.hooks
	site := path.site()
	if path.target != "" {
		found.find(h, path.hooks, path.target, 0)
		if found.count > 0 && path.byClass && path.hooks == tracepointHook {
			found.groups[0].namesClass = true
		}
		if servesBoth := path.hooks&tracepointHooks != 0; servesBoth {
			found.find(h, path.hooks&syscallHooks, anywhereName, 0)
		}
	} else if site != nil && !path.returns {
		findInFunction(found, h, path.hooks&(kprobeHooks|trampolineHook), site.Function)
		s.learnReturn(found, path)
	}
	if addr, ok := s.siteAddress(sample, path); ok && found.count == 0 {
		found.find(h, path.hooks, seenName, addr)
	}
}

// findInFunction finds the probes of a function by its name, and by where ftrace may have its call.
func findInFunction(found *sharers, h *hookIndex, hooks hookSet, f *Function) {
	found.find(h, hooks, f.Name, 0)
	for _, offset := range [...]uint64{0, 4, 8} {
		found.find(h, hooks&kprobeHooks, "", f.Start+offset)
	}
}

// siteAddress returns the address that tells a hook from others of its kind.
func (s *Session) siteAddress(sample *Sample, path *hookPath) (uint64, bool) {
	if path.hooks&^syscallHooks == 0 {
		_, offset, ok := s.userPosition(sample) // all system calls have the same kernel frames
		return offset, ok
	}
	// One function calls the network's and cgroups' programs for all devices and groups.
	if site := path.site(); site != nil && path.hooks&(kprobeHooks|tracepointHooks|trampolineHook) != 0 {
		return site.Addr, true
	}
	return 0, false
}

// learnReturn notes, on entry to a function, who called it. When a kretprobe
// runs, that caller is all that the stack has left.
func (s *Session) learnReturn(found *sharers, path *hookPath) {
	if len(path.callers) < 2 {
		return
	}
	h := &s.marker.hooks
	caller := path.callers[1].Addr
	for _, g := range found.groups[:found.count] {
		if g.place.hook == kretprobeHook {
			h.noteGroupSeen(g, caller)
		}
	}
	if found.count == 0 && path.hooks == kretprobeHook {
		h.otherSites[place{hook: kretprobeHook, number: caller}] = true
	}
}

// payerElsewhere is for a hook at which no program is known.
func (s *Session) payerElsewhere(path *hookPath) *Load {
	h := &s.marker.hooks
	const named = kprobeHooks | tracepointHooks | trampolineHook
	site := path.site()
	switch {
	case path.onlyTrap:
		return nil
	case path.hooks&named == 0 || site == nil && (path.target == "" || path.byClass):
		// The frames cannot say where the hook is.
		return s.likeliestPayer(path)
	case site == nil && !path.onlyBPF:
		return nil
	}

	isBPF := path.onlyBPF
	if site != nil {
		at := place{number: site.Addr}
		if isBPF {
			h.bpfSites[at] = true
		}
		isBPF = h.bpfSites[at]
	}
	if !isBPF && path.returns && !h.otherSites[place{hook: kretprobeHook, number: site.Addr}] {
		return s.likeliestPayer(path)
	}
	if !isBPF {
		return nil
	}
	// A name that no attach point has rules out the programs that have one.
	tiers := anyTier
	if isNamed := path.target != "" && !path.byClass || path.hooks&tracepointHooks == 0 && !path.returns; isNamed {
		tiers = unplacedTiers
	}
	payer, exists := h.likeliest(path.hooks, tiers, isUnnamed)
	return s.orUnknown(payer, exists || path.onlyBPF, path)
}

// likeliestPayer is for a hook whose frames cannot say where it is. Code that
// other probes use too is charged only once a program of its kind has been seen to run.
func (s *Session) likeliestPayer(path *hookPath) *Load {
	h := &s.marker.hooks
	tiers := anyTier
	if !path.onlyBPF {
		if path.hooks&h.others != 0 {
			return nil
		}
		tiers = runningTiers
	}
	payer, exists := h.likeliest(path.hooks, tiers, anyGroup)
	return s.orUnknown(payer, exists || path.onlyBPF, path)
}

// orUnknown returns payer or else, for a hook that is BPF's, the stand-in of its kind.
func (s *Session) orUnknown(payer *Load, isBPF bool, path *hookPath) *Load {
	switch {
	case payer != nil || !isBPF:
		return payer
	case path.trampoline != nil:
		return s.programs.standInFor(trampolineStandIn(path.trampoline.Name))
	case path.hooks&s.marker.hooks.present != 0:
		return s.programs.standInFor(hookStandIn(path.hooks & s.marker.hooks.present))
	}
	return s.programs.standInFor(hookStandIn(path.hooks))
}

func (s *Session) trampolinePayer(path *hookPath) *Load {
	h := &s.marker.hooks
	var found sharers
	if target, program, ok := s.trampolineTarget(path.trampoline); ok {
		found.find(h, trampolineHook, strings.TrimPrefix(target, lsmPrefix), program)
	}
	if found.count == 0 {
		found.find(h, trampolineHook, seenName, path.trampoline.Start)
	}
	payer := found.next()
	if payer == nil && len(h.candidatesOf(trampolineHook)[placed]) == 0 {
		payer, _ = h.likeliest(trampolineHook, []int{unplaced}, anyGroup)
	}
	return s.orUnknown(payer, true, path)
}

// trampolineTarget returns the function that a trampoline serves, and the id of its program if it is BPF code.
func (s *Session) trampolineTarget(f *Function) (name string, program uint64, ok bool) {
	const kernelTargetBit = 1 << 31
	symbol, _, _ := strings.Cut(f.Name, "[")
	if name, ok = s.Catalog().TrampolineTarget(symbol); !ok {
		return "", 0, false
	}
	number, _, _ := strings.Cut(strings.TrimPrefix(symbol, "bpf_trampoline_"), "_")
	if key, err := strconv.ParseUint(number, 10, 64); err == nil && key&kernelTargetBit == 0 {
		program = key >> 32
	}
	return name, program, true
}

// isDueForLook picks the samples of a program whose callers are read to learn its hook.
func (l *Load) isDueForLook() bool {
	const (
		shownByStacks = kprobeHooks | uprobeHooks | tracepointHooks | syscallHooks | trampolineHook
		first, every  = 256, 16
	)
	return l.hooks&shownByStacks != 0 && (l.Samples < first || l.Samples%every == 0)
}

// learnHook notes where a sample shows its program to be attached. That stands
// in for attach points that the recording lacks, or that frames do not name.
// frames start in the program.
func (s *Session) learnHook(sample *Sample, frames []*Location) {
	h := &s.marker.hooks
	load := sample.Load
	for len(frames) > 0 && frames[0].Object.Load == load {
		frames = frames[1:]
	}
	path := hookPath{hooks: load.hooks}
	if len(frames) > 0 && frames[0].rule().hooks&load.hooks != 0 {
		path = readHookPath(frames)
		path.hooks &= load.hooks
	} else if !load.placed {
		return
	}
	if path.hooks&(syscallHooks|tracepointHooks) != 0 && !load.placed && strings.HasPrefix(path.target, "sys_e") {
		h.add(load, place{slowSyscallHook, seenName, 0})
		h.noteSeen(load, path.hooks&syscallHooks, 0)
	}
	path.hooks &^= slowSyscallHook
	switch {
	case path.trampoline != nil:
		h.noteSeen(load, path.hooks, path.trampoline.Start)
	case path.hooks&^uprobeHooks == 0 && path.hooks != 0:
		s.learnUprobe(sample, &path)
	default:
		if addr, ok := s.siteAddress(sample, &path); ok {
			h.noteSeen(load, path.hooks, addr)
		}
	}
}

// noteOtherProbe records a probe that is not BPF's, whose frames start frames.
func (s *Session) noteOtherProbe(sample *Sample, frames []*Location) {
	h := &s.marker.hooks
	path := readHookPath(frames)
	h.others |= path.hooks
	if name, offset, ok := s.userPosition(sample); ok && path.hooks&^uprobeHooks == 0 && !path.returns {
		h.otherSites[place{uprobeHook, name, offset}] = true
	}
}

// followsEntry reports whether l is the second instruction of an arm64 function.
func (l *Location) followsEntry() bool {
	const instruction = 4
	return l.Function != nil && l.Addr == l.Function.Start+instruction
}

// heldBackByKprobe returns who pays for a sample just after an arm64 kprobe.
// Its traps and its programs run with interrupts off, so their ticks all land there.
func (s *Session) heldBackByKprobe(sample *Sample) *Load {
	if !s.programs.onARM || !sample.Leaf.followsEntry() {
		return nil
	}
	var found sharers
	found.find(&s.marker.hooks, kprobeHooks, sample.Leaf.Function.Name, 0)
	return found.next()
}
