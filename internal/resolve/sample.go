package resolve

import (
	"errors"
	"slices"

	"github.com/bpfprof/bpfprof/internal/perffile"
)

var errUnknownEvent = errors.New("it belongs to none of the recording's events")

func (s *Session) takeSample(rec *perffile.Record) error {
	sample := &s.sample
	err := errUnknownEvent
	if rec.Event != nil {
		err = s.sorter.ParseSample(rec, &sample.Sample)
	}
	if err != nil {
		s.trouble.damaged(s, rec, err)
		return nil
	}
	s.totals.noteTime(sample.Time)
	if !s.filter.inWindow(sample) {
		return nil
	}
	sample.Thread = s.tasks.thread(sample.PID, sample.TID)
	mode := sample.Mode()
	if p := sample.Thread.process; mode == perffile.ModeUser && p.beforeExec.list != nil {
		if err := s.flushUnwinds(); err != nil {
			return err
		}
		p.beforeExec = addressSpace{}
	}
	sample.Leaf = s.locate(sample, mode, sample.IP, exact)
	sample.Load, sample.Stack = sample.Leaf.Object.Load, sample.Stack[:0]
	if s.opts.NoStacks {
		if mode == perffile.ModeKernel && s.programs.serial > 0 && (sample.Load == nil || s.opts.BPFStacks) {
			s.attributeToProgram(sample)
		}
		return s.deliver(sample)
	}
	cookie, deferred := s.walkStack(sample)
	if sample.Load == nil && mode == perffile.ModeKernel {
		sample.Load = callingLoad(sample)
	}
	switch {
	case deferred:
		return s.deferStack(sample, cookie)
	case len(sample.UserStack) > 0 && len(sample.UserRegs) > 0:
		return s.queueUnwind(sample)
	case len(sample.UserRegs) > 0:
		s.addLeafCaller(sample)
	}
	if err := s.flushUnwinds(); err != nil {
		return err
	}
	return s.deliver(sample)
}

// attributeToProgram walks only as much of the stack as can hold BPF frames.
func (s *Session) attributeToProgram(sample *Sample) {
	s.appendFrames(sample, kernelPart(sample.Callchain), perffile.ModeKernel)
	if sample.Load == nil {
		sample.Load = callingLoad(sample)
	}
	if sample.Load == nil || !s.opts.BPFStacks {
		sample.Stack = sample.Stack[:0]
	}
}

func kernelPart(chain []uint64) []uint64 {
	if user := slices.Index(chain, perffile.ContextUser); user >= 0 {
		return chain[:user]
	}
	return chain
}

// walkStack resolves the recorded call chain. It reports a chain whose user
// frames will come in a later record, under cookie.
func (s *Session) walkStack(sample *Sample) (cookie uint64, deferred bool) {
	chain := sample.Callchain
	if n := len(chain); n >= 2 && chain[n-2] == perffile.ContextUserDeferred {
		chain, cookie, deferred = chain[:n-2], chain[n-1], true
	}
	if sample.Event.Attr.BranchSampleType&perffile.BranchCallStack == 0 || len(sample.Branches) == 0 {
		s.appendFrames(sample, chain, perffile.ModeUser)
		return cookie, deferred
	}
	// The processor kept the user stack: the newest call's target, then each call.
	s.appendFrames(sample, kernelPart(chain), perffile.ModeUser)
	add := func(ip uint64) {
		sample.Stack = append(sample.Stack, Frame{ip, s.locate(sample, perffile.ModeUser, ip, exact)})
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
// of each context is exact, and the others are return addresses. This loop is
// where most of a report's time goes.
func (s *Session) appendFrames(sample *Sample, chain []uint64, mode perffile.CPUMode) {
	stack, role := sample.Stack, exact
	var last mapping // neighbouring frames tend to share one
	for _, ip := range chain {
		var l *Location
		switch {
		case last.holds(ip):
			if l = last.object.locations[role&1].Get(ip - last.bias); l == nil {
				l = s.location(last.object, ip-last.bias, role)
			}
			role = returnAddress
		case ip >= perffile.ContextMin:
			mode, role, last = contextMode(ip), exact, mapping{}
			continue
		case mode == perffile.ModeKernel:
			l, role = s.kernelLocation(ip, sample.Time, role), returnAddress
			if l.trap {
				role = exact
			}
		default:
			if p := sample.Thread.process; mode != perffile.ModeUser || p.beforeExec.list != nil {
				l = s.locate(sample, mode, ip, role)
			} else if m := p.mappings.find(ip); m != nil {
				l, last = s.location(m.object, ip-m.bias, role), *m
			} else {
				l = s.location(s.unknownObject(mode), ip, role)
			}
			role = returnAddress
		}
		stack = append(stack, Frame{ip, l})
	}
	sample.Stack = stack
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

// deliver hands a sample whose stack is complete to the handler.
func (s *Session) deliver(sample *Sample) error {
	if s.opts.Inline == InlineAlways || s.opts.Inline == InlineUnwound && len(sample.UserRegs) > 0 && sample.Event.Attr.UserStackSize > 0 {
		s.addInlinedFrames(sample)
	}
	if limit := s.opts.MaxStack; limit > 0 && len(sample.Stack) > limit {
		sample.Stack = sample.Stack[:limit]
	}
	if len(sample.Counters) > 0 && sample.Event.Attr.ReadFormat&perffile.ReadID != 0 {
		return s.deliverCounters(sample)
	}
	return s.count(sample)
}

func (s *Session) count(sample *Sample) error {
	s.totals.add(sample)
	if s.handler.Sample == nil || s.filter.active && !s.filter.keeps(sample) {
		return nil
	}
	return s.handler.Sample(sample)
}

type counterKey struct {
	id  uint64
	tid int32 // of an inherited event, which counts for each thread apart
}

// deliverCounters makes a sample for each counter that was read along with
// this one, weighted by what it has counted since its last reading.
func (s *Session) deliverCounters(sample *Sample) error {
	inherited := sample.Event.Attr.Flags&perffile.FlagInherit != 0
	for _, counter := range sample.Counters {
		key := counterKey{id: counter.ID}
		if inherited {
			key.tid = sample.TID
		}
		event, before := s.reader.EventByID(counter.ID), s.counters[key]
		if s.counters[key] = counter.Value; event == nil || counter.Value <= before {
			continue
		}
		sample.Event, sample.ID, sample.Period = event, counter.ID, counter.Value-before
		if err := s.count(sample); err != nil {
			return err
		}
	}
	return nil
}

// clone returns a copy that outlives the record.
func (sample *Sample) clone() *Sample {
	c := &Sample{Thread: sample.Thread, Leaf: sample.Leaf, Load: sample.Load, Stack: slices.Grow(slices.Clone(sample.Stack), 1)}
	c.Sample = sample.Sample
	c.Callchain, c.Raw = nil, slices.Clone(c.Raw)
	c.Counters, c.Branches = slices.Clone(c.Counters), slices.Clone(c.Branches)
	c.UserRegs, c.UserStack = slices.Clone(c.UserRegs), slices.Clone(c.UserStack)
	return c
}
