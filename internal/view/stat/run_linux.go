package stat

import (
	"os/exec"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
)

// A span is the stretch of time that figures cover.
type span struct {
	end    time.Duration // since the command began
	length time.Duration
}

// A measurement is what a run switches on and reads.
type measurement interface {
	begin() error
	// follow is called every so often, if the run has a pace.
	follow() error
	// take reads what was gained since begin or the last take.
	take(last bool) error
	// endInterval prints what was taken.
	endInterval(span) error
}

// A run is one execution of the command, or one spell of counting without any.
type run struct {
	*Options
	counting *recorder.Counting
	command  *exec.Cmd
	pace     time.Duration

	delay, interval, timeout <-chan time.Time // nil unless they are running
	started                  time.Time
	spanStart                time.Duration

	last        span // what followed the last full interval
	cutShort    bool // by the number of intervals, so that nothing followed
	interrupted bool
	status      int
}

func newRun(o *Options, target recorder.Target, groups []recorder.CountedGroup) (r *run, err error) {
	r = &run{Options: o}
	if o.NewCommand != nil {
		r.command = o.NewCommand()
	}
	target.Command = r.command
	r.counting, err = recorder.OpenCounters(recorder.CountOptions{Target: target, Groups: groups, Settings: o.Settings, Delayed: o.Delay > 0})
	return r, err
}

// measure returns once the last figures are taken and the command has ended.
func (r *run) measure(m measurement) error {
	if r.Delay > 0 {
		r.delay = time.After(r.Delay)
	} else if err := r.begin(m); err != nil {
		return err
	}
	r.started = time.Now()
	if err := r.counting.Start(); err != nil {
		return err
	}
	err := r.await(m)
	r.last = r.endSpan()
	if neverBegan := r.delay != nil; neverBegan {
		r.last.length = 0
	}
	if err == nil {
		err = m.take(true)
	}
	r.status = recorder.EndCommand(r.command, r.counting.Done(), r.Signals, r.interrupted)
	return err
}

func (r *run) begin(m measurement) error {
	err := m.begin()
	r.delay = nil
	r.interval = time.Tick(r.Interval)
	if r.Timeout > 0 {
		r.timeout = time.After(r.Timeout)
	}
	return err
}

// await serves the timers until something ends the run.
func (r *run) await(m measurement) (err error) {
	follow := time.Tick(r.pace)
	for intervals := 0; err == nil && !r.cutShort; {
		select {
		case <-r.delay:
			err = r.begin(m)
			r.endSpan()
		case <-follow:
			err = m.follow()
		case <-r.interval:
			err = takeInterval(m, r.endSpan())
			intervals++
			r.cutShort = intervals == r.Intervals
		case <-r.Signals:
			r.interrupted = true
			return nil
		case <-r.timeout:
			return nil
		case <-r.counting.Done():
			return nil
		}
	}
	return err
}

func (r *run) endSpan() span {
	now := time.Since(r.started)
	ended := span{end: now, length: now - r.spanStart}
	r.spanStart = now
	return ended
}

func takeInterval(m measurement, s span) error {
	if err := m.take(false); err != nil {
		return err
	}
	return m.endInterval(s)
}
