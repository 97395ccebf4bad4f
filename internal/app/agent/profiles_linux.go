package agent

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/view/otlp"
)

// roundsInFlight is more rounds than can lie between the rings and a session's handler.
const roundsInFlight = 8

// profiles cuts the samples into intervals by their own times, so that each
// belongs to exactly one, and each interval starts where the last one ended.
type profiles struct {
	export    func(b *otlp.Batch, start, end time.Time)
	interval  uint64
	processes processes

	batch      *otlp.Batch
	start, end uint64 // of the batch, on the monotonic clock
	wallOffset int64
	begun      bool     // there has been a sample
	roundTimes []uint64 // of the latest rounds
}

func newProfiles(exporter *otlp.Exporter, interval time.Duration, began *perffile.ClockData) *profiles {
	return &profiles{
		export: exporter.Export, interval: uint64(interval), processes: newProcesses("/proc"), batch: otlp.NewBatch(),
		start: began.ClockNS, end: began.ClockNS + uint64(interval), wallOffset: int64(began.WallTimeNS - began.ClockNS),
	}
}

func (p *profiles) sample(s *resolve.Sample) {
	if !p.begun && s.Time < p.start { // sampling starts before the recorder reads the clocks for its header
		p.start = s.Time
		p.end = s.Time + p.interval
	}
	p.begun = true
	p.advance(s.Time)
	if isIdle(s) {
		return
	}
	at := max(s.Time, p.start)
	if p.batch.Full() {
		p.cut(at)
	}
	p.batch.Add(s, p.wallTime(at), p.processes.describe(s.PID))
}

// isIdle tells a CPU that waits from one that serves an interrupt while it has
// no task, which is where much of BPF's networking runs.
func isIdle(s *resolve.Sample) bool {
	if s.PID != 0 || s.Load != nil || !s.Event.Attr.IsClock() || s.Leaf.Function == nil {
		return false
	}
	inIdleLoop := false
	for _, frame := range s.Frames() {
		if frame.Interrupt {
			return false
		}
		// Tasks outside the agent's pid namespace have pid 0 as well.
		inIdleLoop = inIdleLoop || frame.Function != nil && slices.Contains(idleLoop, frame.Function.Name)
	}
	return inIdleLoop
}

var idleLoop = []string{"do_idle", "cpu_startup_entry"}

func (p *profiles) record(rec *perffile.Record) { p.processes.apply(rec) }

// round ends an interval that no later sample has ended, once all of its own must have come.
func (p *profiles) round(last bool) {
	now := monotonicNow()
	if last {
		p.cut(min(now, p.end))
		return
	}
	p.processes.age(now)
	if p.roundTimes = append(p.roundTimes, now); len(p.roundTimes) > roundsInFlight {
		p.advance(p.roundTimes[0])
		p.roundTimes = slices.Delete(p.roundTimes, 0, 1)
	}
}

// advance moves to the interval that holds a time.
func (p *profiles) advance(now uint64) {
	if now < p.end {
		return
	}
	p.cut(p.end)
	p.start = now - (now-p.end)%p.interval
	p.end = p.start + p.interval
	p.followWallClock()
}

func (p *profiles) cut(end uint64) {
	if !p.batch.Empty() {
		p.export(p.batch, p.wallTime(p.start), p.wallTime(end))
		p.batch = otlp.NewBatch()
	}
	p.start = end
}

func (p *profiles) wallTime(monotonic uint64) time.Time {
	return time.Unix(0, int64(monotonic)+p.wallOffset)
}

// followWallClock notices a clock that was set, or a machine that slept.
// Otherwise the two clocks run alike, and the offset stays exactly as it is.
func (p *profiles) followWallClock() {
	const step = int64(100 * time.Millisecond)
	before, wall, after := int64(monotonicNow()), time.Now().UnixNano(), int64(monotonicNow())
	if p.wallOffset < wall-after-step || p.wallOffset > wall-before+step {
		p.wallOffset = wall - after
	}
}

func monotonicNow() uint64 { return perfevent.Now(unix.CLOCK_MONOTONIC) }

func hostAttributes() []otlp.Attribute {
	var names unix.Utsname
	_ = unix.Uname(&names) // it cannot fail
	attributes := []otlp.Attribute{
		{Key: "host.name", Value: unix.ByteSliceToString(names.Nodename[:])},
		{Key: "host.arch", Value: runtime.GOARCH},
		{Key: "os.type", Value: "linux"},
		{Key: "os.version", Value: unix.ByteSliceToString(names.Release[:])},
	}
	machineID, _ := os.ReadFile("/etc/machine-id") // containers lack it
	if id := strings.TrimSpace(string(machineID)); id != "" {
		attributes = append(attributes, otlp.Attribute{Key: "host.id", Value: id})
	}
	return attributes
}
