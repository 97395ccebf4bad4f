// Package stacks holds each distinct call stack once, for every view that needs
// whole stacks. A [Table] holds numbers, a [Store] numbers a session's samples for
// it, and a [Profile] joins the events and clocks of several recordings.
package stacks

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/relay"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Store sums up samples by their context and stack. A sample like an earlier one
// allocates nothing. Set its fields before the first Add, and Flush before reading.
type Store struct {
	Table
	Detail Detail
	// Observe, if set, is told of each sample and its Mark's tag, in order, on another goroutine.
	Observe func(t Tick, tag uint32)

	// Frames has the first location that was seen of each frame.
	Frames   []*resolve.Location
	Contexts []Context

	frames   frameNumbers
	contexts contextNumbers
	pending  relay.Relay[timedBatch]
}

// Tick is one sample.
type Tick struct {
	Time, Period uint64
	Entry        int32
}

type timedBatch struct {
	Batch
	marks []Mark
}

// Mark is what a Store's user adds to a sample.
type Mark struct {
	Time uint64 // for Observe
	Tag  uint32 // tells contexts apart
}

// Add adds a sample with these frames of its stack. It returns the sample's context.
func (s *Store) Add(sample *resolve.Sample, stack []resolve.Frame, mark Mark) int32 {
	leaf, callers := splitStack(sample.Leaf, stack)
	batch := s.pending.Batch()
	frames := append(slices.Grow(batch.Frames, len(callers)+1), s.frameOf(leaf))
	for i := range callers {
		number := s.frames.byLocation.Get(callers[i].LocationID()) - 1
		if number < 0 {
			number = s.frameOf(callers[i].Location)
		}
		frames = append(frames, number)
	}
	context := s.contextOf(sample, mark.Tag)
	batch.Frames = frames
	batch.AddSample(sample.Weight(), context, len(callers)+1)
	batch.marks = append(batch.marks, mark)
	if batch.IsFull() {
		s.pending.Pass(s.store)
	}
	return context
}

func (s *Store) store(batch *timedBatch) {
	s.ShareCallers = s.Detail.tellsAddresses()
	s.Table.Add(&batch.Batch)
	if s.Observe != nil {
		for i, sample := range batch.Samples {
			s.Observe(Tick{Time: batch.marks[i].Time, Period: sample.Period, Entry: sample.Entry}, batch.marks[i].Tag)
		}
	}
	batch.Reset()
	batch.marks = batch.marks[:0]
}

// Flush brings the entries up to date.
func (s *Store) Flush() {
	s.pending.Wait()
	s.store(s.pending.Batch())
}

// Seal flushes, and frees what only Add needs, which must not be called again.
func (s *Store) Seal() {
	s.Flush()
	s.Table.Seal()
	s.frames = frameNumbers{}
	s.contexts = contextNumbers{}
	s.pending = relay.Relay[timedBatch]{}
}

// splitStack makes sure that a stack starts at the sampled address. The call
// chain of a precise event starts a little later, and one may lack kernel frames.
func splitStack(sampled *resolve.Location, stack []resolve.Frame) (leaf *resolve.Location, callers []resolve.Frame) {
	if len(stack) == 0 {
		return sampled, nil
	}
	switch first := stack[0]; {
	case first.Location == sampled, first.Object == sampled.Object && first.Addr == sampled.Addr:
		return first.Location, stack[1:]
	case first.Function != nil && first.Function == sampled.Function:
		return sampled, stack[1:]
	}
	return sampled, stack
}

// Replay makes sample stand for the samples of an entry, with another weight.
func (s *Store) Replay(sample *resolve.Sample, e *Entry, weight resolve.Weight) {
	c := &s.Contexts[e.Context]
	stack := append(sample.Stack[:0], resolve.Frame{Location: s.Frames[e.Leaf]})
	for _, frame := range s.Callers(e) {
		stack = append(stack, resolve.Frame{Location: s.Frames[frame]})
	}
	if c.Example != nil {
		*sample = *c.Example
	} else {
		*sample = resolve.Sample{}
	}
	sample.Event = c.Event
	sample.Thread = c.Thread
	sample.Part = c.Part
	sample.Payer = c.Payer
	sample.Load = c.Load
	sample.InLock = c.InLock
	sample.Repeats = max(weight.Samples, 1) - 1
	sample.Period = weight.Period
	sample.Stack = stack
	// A sample's own frame is the function that holds whatever was inlined there.
	sample.SetLeaf(stack[max(0, slices.IndexFunc(stack, func(f resolve.Frame) bool { return !f.IsInlined() }))].Location)
	if c.Load != nil && s.Detail == ByAddress {
		if i := slices.IndexFunc(stack, func(f resolve.Frame) bool { return f.Object.Load == c.Load }); i >= 0 {
			sample.Caller = stack[i].Location
		}
	}
}
