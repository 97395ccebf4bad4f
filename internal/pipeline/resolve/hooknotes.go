package resolve

import "slices"

func (s *Session) hasStacks() bool {
	return slices.ContainsFunc(s.totals.events, func(e EventTotals) bool { return e.WithStack > 0 })
}

// namelessCodeNote explains samples in kernel code that has no symbol and no record.
func (s *Session) namelessCodeNote() string {
	if s.totals.unknownKernel == 0 || s.kernel.symbols.Unnamed() != "" {
		return ""
	}
	note := counted(s.totals.unknownKernel, "sample is", "samples are") + " in kernel code that the recording does not describe, such as "
	switch {
	case !s.knowsAllPrograms():
		return note + "a BPF program that it did not see loaded; bpfprof follows them all when it runs as root and without --no-bpf-event"
	case s.hasStacks():
		return note + "a module that was loaded meanwhile, or a seccomp or socket filter whose caller is missing from the stack"
	}
	return note + "a seccomp filter or a classic socket filter, which only its caller shows; record with -g"
}

// partialHooksNote says what a recording without stacks cannot know.
func (s *Session) partialHooksNote() string {
	hasHooks := slices.ContainsFunc(s.totals.events, func(e EventTotals) bool { return e.Parts[PartHook].Samples > e.Trampolines.Samples })
	if !hasHooks || s.hasStacks() {
		return ""
	}
	return "without call stacks, a hook's cost lacks its traps and the common code that it calls, and may not find its program; record with -g"
}
