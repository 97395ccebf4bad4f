package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// addressRole tells how an address relates to the instruction that was running.
type addressRole uint8

const (
	exact addressRole = iota
	returnAddress
)

// location returns the Location of an address of o.
func (s *Session) location(o *Object, addr uint64, role addressRole) *Location {
	if l := o.locations[role&1].get(addr); l != nil {
		return l
	}
	isReturn := role == returnAddress
	l := s.newLocation(Location{Object: o, Addr: addr, Return: isReturn, Function: o.function(addr, isReturn)})
	if o.Mode == perffile.ModeKernel {
		s.classify(l)
	}
	if s.opts.Whole != nil && l.Function != nil && !l.Function.considered {
		s.considerWhole(l)
	}
	o.locations[role&1].put(addr, l)
	return l
}

// classify works out what a location in the kernel is to stacks and to BPF.
func (s *Session) classify(l *Location) {
	switch f := l.Function; {
	case l.Object.Kind == KindBPF:
		l.Interrupt = s.interruptedBPF(l)
	case f == nil:
	case l.Object.Kind == KindTrampoline:
		f.rule = generatedHookRule(f.Name)
	default:
		if f.rule == nil {
			f.rule = ruleFor(f.Name)
			f.trap = hasAnyPrefix(f.Name, trapEntries)
			f.interrupt = hasAnyPrefix(f.Name, interruptEntries)
		}
		l.trap = f.trap
		l.Interrupt = f.interrupt
	}
	l.special = l.Object.Kind != KindKernel || l.rule().startsCharge()
}

func (s *Session) newLocation(l Location) *Location {
	s.locations++
	l.ID, l.Excluded = s.locations, !s.filter.keepsLocation(&l)
	return &l
}

func (s *Session) unknownObject(mode perffile.CPUMode) *Object {
	mode = min(mode, perffile.ModeGuestUser)
	if s.unknown[mode] == nil {
		s.unknown[mode] = &Object{Name: "[unknown]", Path: "[unknown]", Mode: mode}
	}
	return s.unknown[mode]
}

// Locate resolves an address of a sample's process or of the kernel, whichever has it.
func (s *Session) Locate(sample *Sample, addr uint64) *Location {
	mode := perffile.ModeUser
	if sample.Thread.process.find(addr) == nil && s.kernel.mayHold(addr) {
		mode = perffile.ModeKernel
	}
	return s.locate(sample, mode, addr, exact)
}

func (k *kernelSpace) mayHold(addr uint64) bool {
	return addr >= 1<<63 || k.start <= addr && addr < k.end || k.symbols.ModuleAt(addr) != nil
}

// find returns the mapping that holds addr. Until a process has come back from
// exec, a frame may be the old program's or the new one's, so an address that
// both have is unknown.
func (p *process) find(addr uint64) *mapping {
	m := p.mappings.find(addr)
	if !p.inExec() {
		return m
	}
	switch old := p.beforeExec.find(addr); {
	case m == nil:
		return old
	case old != nil && (old.object != m.object || old.bias != m.bias):
		return nil
	}
	return m
}

func (s *Session) locate(sample *Sample, mode perffile.CPUMode, addr uint64, role addressRole) *Location {
	switch mode {
	case perffile.ModeKernel:
		return s.kernelLocation(addr, sample.Time, role)
	case perffile.ModeUser:
		if m := sample.Thread.process.find(addr); m != nil {
			return s.location(m.object, addr-m.bias, role)
		}
	}
	return s.location(s.unknownObject(mode), addr, role)
}

// expand returns a location for each function that was inlined at l,
// innermost first, and last one for the function that holds them.
func (s *Session) expand(l *Location) []*Location {
	lines := l.Lines()
	if l.detail.expanded != nil {
		return l.detail.expanded
	}
	if len(lines) < 2 || l.Function == nil {
		l.detail.expanded = []*Location{l}
		return l.detail.expanded
	}
	for i, line := range lines {
		frame := *l
		frame.detail = &locationDetail{lines: lines[i:]}
		if i < len(lines)-1 {
			if line.Function == "" {
				continue
			}
			frame.Function = l.Function.inlinee(line.Function)
		}
		l.detail.expanded = append(l.detail.expanded, s.newLocation(frame))
	}
	return l.detail.expanded
}

func (f *Function) inlinee(name string) *Function {
	if f.inlinees[name] == nil {
		if f.inlinees == nil {
			f.inlinees = map[string]*Function{}
		}
		f.inlinees[name] = &Function{Name: name, Object: f.Object, Start: f.Start, Size: f.Size, Inlined: true}
	}
	return f.inlinees[name]
}

// addInlinedFrames expands the frames of a sample.
func (s *Session) addInlinedFrames(sample *Sample) {
	s.scratch = append(s.scratch[:0], sample.Stack...)
	sample.Stack = sample.Stack[:0]
	for _, frame := range s.scratch {
		isBPFWithObjects := frame.Object.Kind == KindBPF && len(s.opts.BPFObjects) > 0
		if frame.Object.Kind != KindUser && s.opts.Inline != InlineAlways && !isBPFWithObjects {
			sample.Stack = append(sample.Stack, frame)
			continue
		}
		for _, l := range s.expand(frame.Location) {
			sample.Stack = append(sample.Stack, Frame{IP: frame.IP, Location: l})
		}
	}
}
