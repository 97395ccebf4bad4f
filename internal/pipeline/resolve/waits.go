package resolve

import (
	"errors"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// WallEvent is the name of the event that Options.Wall makes.
const WallEvent = "wall-clock"

// waits turns context switches into samples of the time spent waiting. A thread's wait
// begins with a sample, which has the stack, and is delivered when the thread runs again.
type waits struct {
	event   *perffile.Event // nil if the recording has no waits
	summed  bool            // perf has done the work, and each sample is a sum of waits
	running *perffile.Event // with Options.Wall, the one whose samples join the waits

	threads            map[int32]*waiter
	blocked, preempted waitReason
	unpaired           uint64 // waits whose end was lost
}

// A waiter is a thread that has been sampled.
type waiter struct {
	wait      Sample // its Time is when the wait began
	state     waitState
	preempted bool

	onCPUSince uint64 // when it was last sampled or switched in; 0 if unknown
	ran        uint64 // its time on the CPU before that, since it was last sampled
}

type waitState uint8

const (
	notWaiting waitState = iota
	leaving              // sampled, and its switch record is next
	waiting
	foundWaiting // by the recorder, a moment after the time of its sample
)

// NameWaits gives the event of record --off-cpu the name under which a Session delivers it.
func NameWaits(h *perffile.Header) {
	for _, e := range h.Events {
		if e.Name == perffile.OffCPUSwitches {
			e.Name = perffile.OffCPUTime
		}
	}
}

// IsWaits reports whether the periods of an event are time spent waiting, or with Options.Wall all time.
func IsWaits(e *perffile.Event) bool {
	isSource := e.Attr.Config == perffile.SoftwareContextSwitches || e.Attr.Config == perffile.SoftwareBPFOutput
	return e.Attr.Type == perffile.TypeSoftware && isSource && (e.Name == perffile.OffCPUTime || e.Name == WallEvent)
}

func (s *Session) initWaits() error {
	w, events := &s.waits, s.header.Events
	NameWaits(s.header)
	i := slices.IndexFunc(events, IsWaits)
	if i < 0 {
		if s.opts.Wall {
			return errors.New("the recording has no waits to make a wall-clock profile with; record with --off-cpu")
		}
		return nil
	}
	w.event = events[i]
	w.summed = w.event.Attr.Config == perffile.SoftwareBPFOutput
	w.threads = map[int32]*waiter{}
	w.blocked = newWaitReason(blockedName)
	w.preempted = newWaitReason(preemptedName)
	if !s.opts.Wall {
		return nil
	}
	i = slices.IndexFunc(events, func(e *perffile.Event) bool {
		counts := e.Attr.Type == perffile.TypeSoftware || e.Attr.Type == perffile.TypeTracepoint || e.Attr.Type == perffile.TypeBreakpoint
		return e.Attr.IsClock() || !counts && (!w.summed || nominalPeriod(&e.Attr) > 0)
	})
	if i < 0 {
		return errors.New("a wall-clock profile needs samples of the time on the CPU too; record without -e and -c, or with -e cpu-clock")
	}
	w.running = events[i]
	w.event.Name = WallEvent
	return nil
}

func (w *waits) waiter(tid int32) *waiter {
	t := w.threads[tid]
	if t == nil {
		t = &waiter{}
		w.threads[tid] = t
	}
	return t
}

// admitBesideWaits is the filter's test of CPU and time, in a recording that has waits.
func (s *Session) admitBesideWaits(rec *perffile.Record, sample *Sample) (bool, error) {
	w := &s.waits
	switch {
	case sample.Event == w.event && w.summed:
		sample.Time = rec.Time
		if len(sample.Raw) > 0 {
			if err := sample.UnpackOffCPU(rec); err != nil {
				return false, err
			}
		}
	case sample.Event == w.event:
		// The idle task waits for nothing, and a thread that has ended does so for good.
		// A wait is cut to the Times when it ends.
		return sample.TID > 0 && s.tasks.thread(sample.PID, sample.TID).exited == 0 && admits(s.filter.CPUs, sample.CPU), nil
	case sample.Event == w.running && sample.TID == 0:
		return false, nil
	case sample.Event == w.running:
		sample.Period = w.timeOnCPU(sample)
	}
	return s.filter.inWindow(sample), nil
}

// timeOnCPU returns for how long a thread has run since its last sample. Taking that from
// the switches works for any event, and however many ticks a virtual machine drops.
func (w *waits) timeOnCPU(sample *Sample) uint64 {
	usual := nominalPeriod(&sample.Event.Attr)
	if w.summed || sample.TID < 0 {
		return usual
	}
	t := w.waiter(sample.TID)
	ran := t.ran + usual
	if t.onCPUSince != 0 && t.onCPUSince <= sample.Time {
		ran = t.ran + sample.Time - t.onCPUSince
	}
	t.ran = 0
	t.onCPUSince = sample.Time
	return ran
}

// takeWait takes a sample of the waits' event, whose stack is complete.
func (s *Session) takeWait(sample *Sample) error {
	w := &s.waits
	if w.summed {
		return s.countWait(sample, w.blocked)
	}
	t := w.waiter(sample.TID)
	state := leaving
	switch {
	case sample.Mode() == perffile.ModeUser && t.state != notWaiting:
		return nil
	case sample.Mode() == perffile.ModeUser:
		state = foundWaiting
	case t.state == leaving || t.state == waiting:
		w.unpaired++
	}
	sample.UserStack = sample.UserStack[:0]
	sample.FrameChain = sample.FrameChain[:0]
	t.wait.copyFrom(sample)
	t.state = state
	t.preempted = false
	return nil
}

// followWaits pairs the records of context switches with the samples.
func (s *Session) followWaits(rec *perffile.Record) error {
	w := &s.waits
	if rec.Type == perffile.RecordExit {
		task, _ := rec.Task() // apply has decoded it
		delete(w.threads, task.TID)
	}
	if rec.Type != perffile.RecordSwitch && rec.Type != perffile.RecordSwitchCPUWide {
		return nil
	}
	t := w.threads[origin(rec).TID]
	switch {
	case t == nil:
	case rec.Misc&perffile.MiscSwitchOut != 0:
		w.switchOut(t, rec)
	case t.state != notWaiting:
		t.onCPUSince = rec.Time
		return s.endWait(t, rec.Time)
	default:
		t.onCPUSince = 0
	}
	return nil
}

func (w *waits) switchOut(t *waiter, rec *perffile.Record) {
	switch t.state {
	case leaving:
		t.state = waiting
		t.preempted = rec.Misc&perffile.MiscSwitchPreempted != 0
		if t.onCPUSince != 0 && t.onCPUSince < t.wait.Time {
			t.ran += t.wait.Time - t.onCPUSince
		}
	case waiting:
		w.unpaired++
		t.state = notWaiting
	default:
		t.state = notWaiting
	}
	t.onCPUSince = 0
}

func (s *Session) endWait(t *waiter, end uint64) error {
	sample := &t.wait
	t.state = notWaiting
	if end <= sample.Time {
		return nil
	}
	sample.Period = s.filter.overlap(sample.Time, end)
	if sample.Period == 0 {
		return nil
	}
	sample.Time = end
	s.totals.noteTime(end)
	if t.preempted {
		return s.countWait(sample, s.waits.preempted)
	}
	return s.countWait(sample, s.waits.blocked)
}

// endAllWaits counts the waits that are still going when sampling stops.
func (s *Session) endAllWaits(end uint64) error {
	if err := s.flushUnwinds(); err != nil {
		return err
	}
	threads := s.waits.threads
	for _, tid := range slices.Sorted(maps.Keys(threads)) {
		if t := threads[tid]; t.state != notWaiting {
			if err := s.endWait(t, end); err != nil {
				return err
			}
		}
	}
	clear(threads)
	return nil
}

func (s *Session) countWait(sample *Sample, why waitReason) error {
	if !s.waits.summed || s.opts.Wall { // perf's own event stays as perf shows it
		s.addWaitLeaf(sample, why)
	}
	if s.opts.NoStacks {
		sample.Stack = sample.Stack[:0]
	}
	return s.count(sample)
}

// joinWall makes a sample of the time on the CPU one of the wall clock.
func (w *waits) joinWall(sample *Sample) {
	if sample.Event == w.running || sample.Event == w.event {
		sample.Event = w.event
		dropStartup(sample)
	}
}

func (s *Session) waitsNote() string {
	if s.waits.unpaired == 0 {
		return ""
	}
	return counted(s.waits.unpaired, "wait is", "waits are") + " left out because the kernel lost its end, and others may be too long; record with a larger -m"
}

// TimeNotes says where the samples do not add up to the time that passed.
func (s *Session) TimeNotes() []string {
	return slices.DeleteFunc([]string{s.cpuTimeNote(), s.waitsNote()}, func(note string) bool { return note == "" })
}
