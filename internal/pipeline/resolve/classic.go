package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// namelessProgram returns the stand-in for frames[i] if that is BPF code with
// no symbol: the interpreter, or a classic filter, which only its caller shows.
func (s *Session) namelessProgram(sample *Sample, frames []*Location, i int) *Load {
	l := frames[i]
	isInterpreter := l.rule().role == interpreter
	if !isInterpreter && l.Object.Kind != KindUnknown && l.Object.Kind != KindTrampoline {
		return nil
	}
	callers := frames[i+1:]
	if isInterpreter && len(callers) > 1 && callers[0].rule().role != seccompCaller {
		callers = callers[1:] // the function that sets up its stack
	}
	caller := filterCaller(l, callers)
	if !isInterpreter {
		caller = sample.Thread.history().lastFilter.update(l, caller, len(callers) > 0)
	}
	switch {
	case caller == seccompCaller:
		return s.programs.standInFor(seccompStandIn)
	case isInterpreter:
		return s.programs.standInFor(interpreterStandIn)
	case caller == socketFilterCaller && s.knowsAllPrograms():
		return s.programs.standInFor(socketStandIn)
	case caller == socketFilterCaller:
		return s.programs.standInFor(anySocketStandIn)
	}
	return nil
}

// filterSighting is where a thread was last seen in a classic filter.
type filterSighting struct {
	caller role
	addr   uint64
}

// update returns the role of the caller of some code. A sample in a filter's first
// or last instructions has lost its callers, and gets that of the last one nearby.
func (f *filterSighting) update(code *Location, caller role, hasCallers bool) role {
	const longestFilter = 64 << 10
	switch {
	case caller == seccompCaller || caller == socketFilterCaller:
		*f = filterSighting{caller, code.Addr}
	case !hasCallers && code.Addr-f.addr+longestFilter < 2*longestFilter && code.rule().hooks != trampolineHook:
		return f.caller
	}
	return caller
}

// isIdleDispatcher reports whether l is in the page of the XDP dispatcher while
// no XDP program is loaded, and so in some filter beside it.
func (s *Session) isIdleDispatcher(l *Location) bool {
	return l.Object.Kind == KindTrampoline && l.rule().hooks == xdpHook && s.marker.hooks.present&xdpHook == 0 && s.header.Native && s.knowsAllPrograms()
}

// filterCaller returns the role of the function that called some generated code.
func filterCaller(code *Location, callers []*Location) role {
	// A trampoline's record claims a whole page, and so the filters beside it.
	// The trampoline itself is called from the first bytes of a function.
	const entryBytes = 16
	if len(callers) == 0 || callers[0].Function == nil {
		return noRole
	}
	if code.Object.Kind == KindTrampoline && callers[0].Addr-callers[0].Function.Start < entryBytes {
		return noRole
	}
	return callers[0].rule().role
}

// knowsAllPrograms reports whether code without a record cannot be an eBPF program.
func (s *Session) knowsAllPrograms() bool {
	return s.followsLoads() && !s.trouble.hasRecorderNote(perffile.TopicBPFCode) && s.totals.LostSideBand == 0
}

// markNamelessSample marks a sample whose frame i is code that payer stands in for.
func (s *Session) markNamelessSample(sample *Sample, payer *Load, i int, inside innerFrames) {
	if i == 0 {
		sample.charge(PartSelf, payer)
	} else {
		sample.charge(PartHelpers, payer)
		sample.InLock = inside.hasLock
	}
	if wrong := s.marker.frames[i]; wrong.Object.Kind == KindTrampoline {
		s.unname(sample, wrong)
	}
}

// unname takes a trampoline's name from a frame that only lies in its page.
func (s *Session) unname(sample *Sample, wrong *Location) {
	nameless := s.location(s.unknownObject(perffile.ModeKernel), wrong.Addr, exact)
	if sample.Leaf == wrong {
		sample.Leaf = nameless
	}
	for i, frame := range sample.Stack {
		if frame.Location == wrong {
			sample.Stack[i] = Frame{IP: frame.IP, Location: nameless}
		}
	}
}

func (t *trouble) hasRecorderNote(topic string) bool {
	for _, note := range t.recorder {
		if note.Topic == topic {
			return true
		}
	}
	return false
}
