package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// Weight is a number of samples and the sum of their periods.
type Weight struct {
	Samples, Period uint64
}

// Add adds other to w.
func (w *Weight) Add(other Weight) {
	w.Samples += other.Samples
	w.Period += other.Period
}

func (w *Weight) subtract(other Weight) {
	w.Samples -= other.Samples
	w.Period -= other.Period
}

// Weight returns what the sample adds to a total.
func (s *Sample) Weight() Weight { return Weight{1 + s.Repeats, s.Period} }

// EventTotals sums up the samples of one event, before the filter.
type EventTotals struct {
	All Weight
	// Parts has the weight of each Part but PartNone.
	Parts [NumParts]Weight
	// InBPF and CalledByBPF are what real programs have of PartSelf and PartHelpers.
	InBPF       Weight // in the code of BPF programs
	CalledByBPF Weight // in helpers and other kernel code that they called
	Trampolines Weight // in their own code, which is some of PartHook
	Interpreter Weight // in BPF programs that were not compiled
	// WithStack counts the samples that have a call chain.
	WithStack uint64
}

// BPF returns the whole cost of running BPF: programs of any sort, what they
// call, and their hooks. Loading is not in it.
func (t EventTotals) BPF() Weight {
	w := t.Parts[PartSelf]
	w.Add(t.Parts[PartHelpers])
	w.Add(t.Parts[PartHook])
	return w
}

// Since returns what was added after an earlier reading.
func (t EventTotals) Since(before EventTotals) EventTotals {
	t.All.subtract(before.All)
	for part := range t.Parts {
		t.Parts[part].subtract(before.Parts[part])
	}
	t.InBPF.subtract(before.InBPF)
	t.CalledByBPF.subtract(before.CalledByBPF)
	t.Trampolines.subtract(before.Trampolines)
	t.Interpreter.subtract(before.Interpreter)
	t.WithStack -= before.WithStack
	return t
}

// Totals sums up what a Session has read.
type Totals struct {
	events      []EventTotals
	First, Last uint64 // the times of the first and last sample
	Losses
	Throttled     uint64 // how often the kernel paused sampling
	unknownKernel uint64
	bareBPF       uint64 // in programs whose code was not saved
	lastBare      *Load
}

// Totals returns the running totals.
func (s *Session) Totals() *Totals { return &s.totals }

// Event returns the totals of one event.
func (t *Totals) Event(e *perffile.Event) EventTotals {
	if e.Index < len(t.events) {
		return t.events[e.Index]
	}
	return EventTotals{}
}

// Samples returns the number of samples of all events.
func (t *Totals) Samples() uint64 {
	var n uint64
	for _, e := range t.events {
		n += e.All.Samples
	}
	return n
}

func (t *Totals) noteTime(time uint64) {
	if t.First == 0 || time < t.First {
		t.First = time
	}
	t.Last = max(t.Last, time)
}

// Add counts a sample.
func (t *EventTotals) Add(s *Sample) {
	w := s.Weight()
	t.All.Add(w)
	if len(s.Callchain) > 0 {
		t.WithStack++
	}
	if s.Part == PartNone {
		return
	}
	t.Parts[s.Part].Add(w)
	switch {
	case s.Load != nil && s.Part == PartSelf:
		t.InBPF.Add(w)
	case s.Load != nil:
		t.CalledByBPF.Add(w)
	case s.Leaf.Object.Kind == KindTrampoline:
		t.Trampolines.Add(w)
	case s.Leaf.rule().role == interpreter:
		t.Interpreter.Add(w)
	}
}

func (t *Totals) add(s *Sample) {
	for s.Event.Index >= len(t.events) {
		t.events = append(t.events, EventTotals{})
	}
	t.events[s.Event.Index].Add(s)
	if _, inKernel := s.LeafID(); !inKernel {
		return
	}
	if s.Leaf.Object.Kind == KindUnknown && s.Load == nil && (s.Part != PartSelf || s.Payer.standIn == anySocketStandIn) {
		t.unknownKernel++
	}
	if s.Load != nil {
		s.Load.Samples++
		if s.Load.Program() == nil {
			t.bareBPF++
			t.lastBare = s.Load
		}
	}
}
