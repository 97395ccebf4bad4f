//go:build linux

package recorder

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A meter asks the kernel how much CPU time the samples stand for. A starved virtual
// machine drops timer ticks, and a thread may end before its first, and neither counts as lost.
type meter struct {
	interval time.Duration // the least between two readings
	due      time.Time

	time    uint64 // of the last reading
	running map[*ring]uint64
	idle    map[int]uint64 // by CPU
}

// meterDuty is the share of the time that readings may take: there is a system
// call for each thread and CPU.
const meterDuty = 1000

// meteredEvent returns the index of the first timer, or else of the first event.
func meteredEvent(events []*perfevent.Event) int {
	return max(0, slices.IndexFunc(events, func(e *perfevent.Event) bool { return e.Attr.IsClock() }))
}

// measureIfDue adds a reading to the next round.
func (s *source) measureIfDue() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.enabled) > 0 && !time.Now().Before(s.meter.due) {
		s.pending.cpuTimes = append(s.pending.cpuTimes, s.measure())
	}
}

// beginSpan passes over the time in which nothing was sampled. Its empty span
// tells a live reader at once what the samples cover.
func (s *source) beginSpan() {
	pause := s.measure()
	s.pending.cpuTimes = append(s.pending.cpuTimes, perffile.CPUTime{From: pause.To, To: pause.To, Event: pause.Event, CPUs: pause.CPUs})
}

// measure returns the span since the last call.
func (s *source) measure() perffile.CPUTime {
	m, began := &s.meter, time.Now()
	index := meteredEvent(s.events)
	span := perffile.CPUTime{From: m.time, To: perfevent.Now(s.clock), Event: uint32(index)}
	var idle map[int]uint64
	if s.coverage.cpuWide && s.coverage.cgroups == nil {
		idle = readIdleTimes()
	}
	running := make(map[*ring]uint64, len(s.sampling))
	for _, r := range s.sampling {
		running[r] = r.RunningTime(s.events[index])
		ran := running[r] - min(running[r], m.running[r])
		span.Running += ran
		span.Idle += min(ran, idle[r.Number]-min(idle[r.Number], m.idle[r.Number]))
	}
	if idle != nil && s.coverage.cpus == nil {
		span.CPUs = uint32(len(s.sampling))
	}
	m.time = span.To
	m.running = running
	m.idle = idle
	m.due = began.Add(max(m.interval, min(meterDuty*time.Since(began), 10*time.Second)))
	return span
}

// readIdleTimes returns for how many nanoseconds each CPU has had nothing to run.
func readIdleTimes() map[int]uint64 {
	const tick = uint64(10 * time.Millisecond) // USER_HZ is 100 on every architecture
	idle := map[int]uint64{}
	for line := range strings.Lines(readText("/proc/stat")) {
		rest, ok := strings.CutPrefix(line, "cpu")
		if !ok {
			break
		}
		var cpu int
		var user, nice, system, idling, inIO uint64
		if _, err := fmt.Sscan(rest, &cpu, &user, &nice, &system, &idling, &inIO); err == nil && rest[0] != ' ' {
			idle[cpu] = (idling + inIO) * tick
		}
	}
	return idle
}
