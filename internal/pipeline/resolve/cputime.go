package resolve

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// CPUTime compares an event's samples with the kernel's own account, over those spans
// of a recording for which there is one. Times are in nanoseconds, summed over CPUs.
type CPUTime struct {
	Elapsed uint64 // the length of the spans
	// Reported is the target's CPU time without idle time, or 0 if unknown.
	Reported uint64
	// Sampled is the sum of a timer's periods without idle time, and 0 for any other event.
	Sampled uint64

	ticking uint64 // for how long the timer ran, idle or not
	ticked  uint64 // and the sum of all its periods
	period  uint64
	cpus    uint32
}

// Since returns what was added after an earlier reading.
func (t CPUTime) Since(before CPUTime) CPUTime {
	t.Elapsed -= before.Elapsed
	t.Reported -= before.Reported
	t.Sampled -= before.Sampled
	t.ticking -= before.ticking
	t.ticked -= before.ticked
	return t
}

// Unsampled returns the CPU time for which a timer has no samples, or 0 if that is little.
// Many machines drop only idle ticks, which does no harm, so it is bounded twice.
func (t CPUTime) Unsampled() uint64 {
	const idleResolution = float64(10 * time.Millisecond) // of /proc/stat, for each CPU
	missing := min(t.Reported-min(t.Reported, t.Sampled), t.ticking-min(t.ticking, t.ticked))
	whole := float64(t.Sampled + missing)
	chance := 4*math.Sqrt(whole*float64(t.period)) + 2*idleResolution*math.Sqrt(float64(max(t.cpus, 1)))
	if float64(missing) <= max(whole/10, chance) {
		return 0
	}
	return missing
}

// Scale returns the factor that turns the periods of a timer's samples, other than
// idle ones, into CPU time. It is 1 unless many ticks did not come.
func (t CPUTime) Scale() float64 {
	if t.Sampled == 0 {
		return 1
	}
	return 1 + float64(t.Unsampled())/float64(t.Sampled)
}

// cpuAccount joins the recorder's readings with the samples.
type cpuAccount struct {
	// pending are the spans whose samples may yet come: a reading has no place in the time order.
	pending []pendingSpan
	due     uint64 // the time of a record at which passTime has work
	events  []eventAccount
	cpus    uint32
}

type pendingSpan struct {
	perffile.CPUTime
	rounds int // that have ended since it was read
}

type eventAccount struct {
	total        CPUTime
	ticked, busy uint64 // the periods of the samples since the last span
}

// CPUTime returns the account of an event so far. Recordings by perf have none.
func (s *Session) CPUTime(e *perffile.Event) CPUTime {
	if e.Index >= len(s.cpu.events) {
		return CPUTime{}
	}
	return s.cpu.events[e.Index].total
}

// WholeMachine returns the number of CPUs, if the samples are known to cover every task on all of them.
func (s *Session) WholeMachine() (cpus int, ok bool) {
	return int(s.cpu.cpus), s.cpu.cpus > 0 && len(s.filter.CPUs) == 0
}

func (s *Session) initCPUAccount() {
	s.cpu.due = perffile.OffCPUSumsTime
	if s.header.Native {
		s.cpu.events = make([]eventAccount, len(s.header.Events))
	}
}

func (s *Session) addCPUTime(payload []byte) error {
	const maxPending = 1 << 16 // real ones are settled within two rounds
	span, err := perffile.DecodeCPUTime(payload)
	if err == nil && len(s.cpu.pending) < maxPending {
		s.cpu.pending = append(s.cpu.pending, pendingSpan{CPUTime: span})
		s.cpu.due = min(s.cpu.due, span.To)
		s.cpu.cpus = max(s.cpu.cpus, span.CPUs)
	}
	return err
}

// countTick is called for every sample, whatever the filter.
func (s *Session) countTick(sample *Sample) {
	if sample.Event.Index >= len(s.cpu.events) {
		return
	}
	account := &s.cpu.events[sample.Event.Index]
	account.ticked += sample.Period
	if sample.TID != 0 || sample.Mode() != perffile.ModeKernel || !s.mayBeIdle(sample) {
		account.busy += sample.Period
	}
}

// idleFunctions are where a CPU waits. The idle task itself also does real work, such as XDP.
var idleFunctions = strings.Fields(`acpi_idle_do_entry acpi_processor_ffh_cstate_enter acpi_safe_halt arch_cpu_idle
	cpu_do_idle cpu_idle_poll cpuidle_enter_state cpuidle_idle_call default_idle default_idle_call do_idle intel_idle
	intel_idle_ibrs intel_idle_irq io_idle mwait_idle mwait_idle_with_hints native_safe_halt poll_idle pv_native_safe_halt`)

// IsIdle reports whether f is a function in which a CPU waits for work.
func (f *Function) IsIdle() bool {
	return f.Object.Kind == KindKernel && slices.Contains(idleFunctions, f.Name)
}

func (s *Session) mayBeIdle(sample *Sample) bool {
	f := s.kernelLocation(sample.IP, sample.Time, exact).Function
	return f == nil || f.IsIdle()
}

// passTime settles the spans that end before a record.
func (s *Session) passTime(rec *perffile.Record) error {
	if rec.Time >= perffile.OffCPUSumsTime {
		rec.Time = s.now
	}
	return s.settleSpans(func(span pendingSpan) bool { return span.To < rec.Time })
}

// passRound settles the spans whose samples have all come, though no later record has.
func (s *Session) passRound() error {
	for i := range s.cpu.pending {
		s.cpu.pending[i].rounds++
	}
	return s.settleSpans(func(span pendingSpan) bool { return span.rounds >= 2 })
}

func (s *Session) settleSpans(isOver func(pendingSpan) bool) error {
	c := &s.cpu
	for len(c.pending) > 0 && isOver(c.pending[0]) {
		span := c.pending[0].CPUTime
		c.pending = c.pending[1:]
		s.account(span)
		if span.Stopped {
			if err := s.endAllWaits(span.To); err != nil {
				return err
			}
		}
	}
	c.due = perffile.OffCPUSumsTime
	if len(c.pending) > 0 {
		c.due = min(c.due, c.pending[0].To)
	}
	return nil
}

func (s *Session) account(span perffile.CPUTime) {
	if int(span.Event) >= len(s.cpu.events) {
		return
	}
	event, account := s.header.Events[span.Event], &s.cpu.events[span.Event]
	ticked, busy := account.ticked, account.busy
	account.ticked = 0
	account.busy = 0
	if span.From == span.To || s.filter.overlap(span.From, span.To) == 0 {
		return
	}
	const partial = perffile.FlagExcludeUser | perffile.FlagExcludeKernel | perffile.FlagExcludeIdle
	running, idle := span.Running, min(span.Idle, span.Running)
	switch excluded := event.Attr.Flags & partial; {
	case excluded == perffile.FlagExcludeKernel && len(s.filter.Times) == 0:
		running = span.User
		idle = 0
	case excluded != 0:
		return
	}
	t := &account.total
	t.Elapsed += span.To - span.From
	t.Reported += running - idle
	// An event of one kind of core, or one that is only read, has fewer samples by design.
	if event.Attr.IsClock() && event.Attr.Period > 0 && !perffile.NamesOneCore(event.Name) {
		t.Sampled += busy
		t.ticking += running
		t.ticked += ticked
		t.period = nominalPeriod(&event.Attr)
		t.cpus = s.header.CPUsOnline
	}
}

// nominalPeriod returns the nanoseconds of CPU time between two samples, or 0 if that is not fixed.
func nominalPeriod(attr *perffile.Attr) uint64 {
	switch {
	case attr.Flags&perffile.FlagFreq != 0 && attr.Period > 0:
		return uint64(time.Second) / attr.Period
	case attr.IsClock():
		return attr.Period
	}
	return 0
}

// overlap returns how much of a span the filter's Times admit.
func (f *Filter) overlap(from, to uint64) (admitted uint64) {
	if len(f.Times) == 0 {
		return to - from
	}
	for _, r := range f.Times {
		if start, end := max(from, r.Start), min(to, r.End); start < end {
			admitted += end - start
		}
	}
	return min(admitted, to-from) // ranges may repeat each other
}

// cpuTimeNote speaks up where the samples cover much less than the kernel reports.
func (s *Session) cpuTimeNote() string {
	for _, account := range s.cpu.events {
		t := account.total
		whole := t.Sampled + t.Unsampled()
		// Lost samples have a note of their own.
		if unexplained := t.Unsampled() - min(t.Unsampled(), s.totals.Lost()*t.period); unexplained <= whole/4 {
			continue
		}
		return fmt.Sprintf("the samples cover only %s of the %s of CPU time that the kernel reports, so shares may be skewed; "+
			"a starved virtual machine drops timer ticks, and a thread that ends before its first tick has no sample: "+
			"for brief threads, raise -F or record with -a or -G",
			unit.Nanoseconds.Format(float64(t.Sampled)), unit.Nanoseconds.Format(float64(whole)))
	}
	return ""
}
