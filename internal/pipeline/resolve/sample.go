package resolve

import (
	"errors"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

var errUnknownEvent = errors.New("it belongs to none of the recording's events")

func (s *Session) takeSample(rec *perffile.Record) error {
	sample := &s.sample
	err := errUnknownEvent
	if rec.Event != nil {
		err = s.sorter.ParseSample(rec, &sample.Sample)
	}
	admitted := false
	if err == nil {
		admitted, err = s.admit(rec, sample)
	}
	if err != nil {
		s.trouble.damaged(s, rec, err)
		return nil
	}
	s.totals.noteTime(sample.Time)
	if !admitted {
		return nil
	}
	sample.Thread = s.tasks.thread(sample.PID, sample.TID)
	if sample.Thread.process.mayLag() {
		if err := s.catchUp(sample); err != nil {
			return err
		}
	}
	s.locateLeaf(sample)
	sample.clearMarks()
	sample.Stack = sample.Stack[:0]
	isWait := sample.Event == s.waits.event // whose leaf comes from its stack, and which costs BPF nothing
	if s.opts.NoStacks && !isWait {
		s.mark(sample)
		return s.deliver(sample)
	}
	cookie, deferred := s.walkStack(sample)
	if !isWait {
		s.mark(sample)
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

// admit reports whether a sample is in the part of the recording that is looked at.
func (s *Session) admit(rec *perffile.Record, sample *Sample) (bool, error) {
	s.countTick(sample)
	if s.waits.event != nil {
		return s.admitBesideWaits(rec, sample)
	}
	return s.filter.inWindow(sample), nil
}

func (s *Session) locateLeaf(sample *Sample) {
	if sample.Mode() == perffile.ModeUser {
		if m := sample.Thread.process.mappings.findAgain(sample.IP); m != nil {
			sample.Leaf, sample.userLeafID = m.object.knownLeaf(sample.IP - m.bias)
			if sample.Leaf != nil {
				return
			}
		}
	}
	sample.Leaf = s.locate(sample, sample.Mode(), sample.IP, exact)
	sample.userLeafID = 0
}

// knownLeaf returns the Location of an address that is at hand, and its ID, or nil.
func (o *Object) knownLeaf(addr uint64) (*Location, uint32) {
	function := o.whole.at(addr)
	if function == nil {
		function = o.whole.nearStart(addr)
	}
	if function != nil {
		return function.location, function.id
	}
	if slot := o.locations[exact].near(addr); slot != nil {
		return slot.location, slot.id
	}
	return nil, 0
}

// deliver hands a sample whose stack is complete to the handler.
func (s *Session) deliver(sample *Sample) error {
	if s.opts.Inline == InlineAlways || s.opts.Inline == InlineUnwound && len(sample.UserRegs) > 0 && sample.Event.Attr.UserStackSize > 0 {
		s.addInlinedFrames(sample)
	} else if s.opts.Inline == InlineUnwound && len(s.opts.BPFObjects) > 0 && sample.Load != nil {
		s.addInlinedBPFFrames(sample)
	}
	if limit := s.opts.MaxStack; limit > 0 && len(sample.Stack) > limit {
		sample.Stack = sample.Stack[:limit]
	}
	if sample.Event == s.waits.event {
		return s.takeWait(sample)
	}
	if sample.Part == PartLoad || s.marker.loading.held > 0 {
		if held, err := s.holdForLoad(sample); held || err != nil {
			return err
		}
	}
	return s.handOut(sample)
}

func (s *Session) handOut(sample *Sample) error {
	if len(sample.Counters) > 0 && sample.Event.Attr.ReadFormat&perffile.ReadID != 0 {
		return s.deliverCounters(sample)
	}
	return s.count(sample)
}

func (s *Session) count(sample *Sample) error {
	if s.opts.Wall {
		s.waits.joinWall(sample)
	}
	s.totals.add(sample)
	if s.handler.Sample == nil {
		return nil
	}
	if s.filter.active && !s.filter.keeps(sample) {
		if s.handler.Rejected != nil {
			s.handler.Rejected(sample)
		}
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
	c := new(*sample)
	c.Stack = slices.Grow(slices.Clone(sample.Stack), 1)
	c.Callchain, c.Raw = nil, slices.Clone(c.Raw)
	c.Counters, c.Branches = slices.Clone(c.Counters), slices.Clone(c.Branches)
	c.UserRegs, c.UserStack = slices.Clone(c.UserRegs), slices.Clone(c.UserStack)
	return c
}

// cloneWithChain is clone for a sample whose stack is complete.
func (sample *Sample) cloneWithChain() *Sample {
	c := sample.clone()
	c.Callchain = slices.Clone(sample.Callchain)
	return c
}
