package perfevent

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// AnyCPU is the CPU of a counter that follows a thread wherever it runs.
const AnyCPU = -1

// A Counter is an event that takes no samples.
type Counter struct {
	*Event
	Traits
	// Unsupported says that the machine lacks the event, or cannot count it in this way.
	Unsupported bool
	Openings    []Opening
}

// An Opening is a Counter on one CPU or thread.
type Opening struct {
	FD, CPU int
	leads   bool
	last    Count
}

// A CounterGroup is counters that the kernel schedules together.
type CounterGroup []*Counter

// NewCounters prepares to count a group. Of the settings, only Levels and NoInherit apply.
func (m Machine) NewCounters(group Group, settings Settings) (CounterGroup, error) {
	events, err := NewEvents([]Group{group}, Settings{Levels: settings.Levels, NoInherit: settings.NoInherit})
	if err != nil {
		return nil, err
	}
	const kept = perffile.FlagInherit | perffile.FlagPinned | perffile.FlagExclusive |
		perffile.FlagExcludeUser | perffile.FlagExcludeKernel | perffile.FlagExcludeHypervisor |
		perffile.FlagExcludeIdle | perffile.FlagExcludeHost | perffile.FlagExcludeGuest
	var counters CounterGroup
	for _, e := range events {
		e.Attr = perffile.Attr{
			Type: e.Type, Config: e.Config, Config1: e.Config1, Config2: e.Config2, BreakpointType: e.BreakpointAccess,
			Flags: e.Attr.Flags & kept, ReadFormat: perffile.ReadTimeEnabled | perffile.ReadTimeRunning,
		}
		counters = append(counters, &Counter{Event: e, Traits: m.traitsOf(e.Selector)})
	}
	return counters, nil
}

// Open opens the group once more, disabled. With atExec it starts when its thread, or an heir, execs.
// An unsupported member does not keep the others from counting, and a thread that has ended is no error.
func (g CounterGroup) Open(scope Scope, cpu int, atExec bool) error {
	leader := -1
	for _, c := range g {
		elsewhere := cpu != AnyCPU && c.CPUs != nil && !slices.Contains(c.CPUs, cpu)
		if c.Type == TypeTool || c.Unsupported || elsewhere {
			continue
		}
		c.Attr.Flags &^= perffile.FlagDisabled | perffile.FlagEnableOnExec
		if leader < 0 {
			c.Attr.Flags |= perffile.FlagDisabled | flag(atExec, perffile.FlagEnableOnExec)
		}
		fd, err := c.open(scope, cpu, leader)
		switch {
		case scope.isThread() && errors.Is(err, unix.ESRCH):
			return nil
		case err != nil && len(c.Openings) == 0 && c.isLacked(err, scope):
			c.Unsupported = true
			continue
		case err != nil:
			return err
		}
		c.Openings = append(c.Openings, Opening{FD: fd, CPU: cpu, leads: leader < 0})
		if leader < 0 {
			leader = fd
		}
		if err := c.applyFilter(fd); err != nil {
			return err
		}
	}
	return nil
}

// open makes the concessions of a sampled event, except that it counts nothing in the event's stead.
func (c *Counter) open(scope Scope, cpu, leader int) (int, error) {
	for {
		fd, err := perfEventOpen(&c.Attr, scope, cpu, leader)
		if err == nil {
			return fd, nil
		}
		errno, _ := errors.AsType[unix.Errno](err)
		lesser := *c.Event
		if len(c.Openings) > 0 || !lesser.stepDown(errno) || lesser.Type != c.Type {
			return -1, &OpenError{Event: c.Event, Scope: scope, CPU: cpu, Errno: errno}
		}
		*c.Event = lesser
	}
}

func (c *Counter) isLacked(err error, scope Scope) bool {
	errno, _ := errors.AsType[unix.Errno](err)
	if errno == unix.ENOENT && scope.flags != 0 {
		return !Works(c.Selector) // or else the cgroup is at fault
	}
	return slices.Contains([]unix.Errno{unix.ENOENT, unix.ENODEV, unix.ENXIO, unix.EOPNOTSUPP, unix.EINVAL}, errno)
}

// Switch starts or stops the group.
func (g CounterGroup) Switch(on bool) error {
	var request uint = unix.PERF_EVENT_IOC_DISABLE
	if on {
		request = unix.PERF_EVENT_IOC_ENABLE
	}
	for _, c := range g {
		for _, opening := range c.Openings {
			if !opening.leads {
				continue
			}
			if err := unix.IoctlSetInt(opening.FD, request, 0); err != nil {
				return fmt.Errorf("switching %s: %w", c.Name, err)
			}
		}
	}
	return nil
}

// Close closes every opening. The group can be opened again.
func (g CounterGroup) Close() {
	for _, c := range slices.Backward(g) {
		for _, opening := range c.Openings {
			unix.Close(opening.FD)
		}
		c.Openings = nil
	}
}

// Advance returns what has been counted since the last call, with the counts of the thread's heirs.
func (o *Opening) Advance() (Count, error) {
	var words [3 * 8]byte
	n, err := unix.Read(o.FD, words[:])
	if err != nil {
		return Count{}, fmt.Errorf("reading a counter: %w", err)
	}
	if n == 0 { // a pinned event that found no room on the PMU
		return Count{}, nil
	}
	order := binary.NativeEndian
	now := Count{Value: order.Uint64(words[0:]), Enabled: order.Uint64(words[8:]), Running: order.Uint64(words[16:])}
	gain := now.Sub(o.last)
	o.last = now
	return gain, nil
}

func (c *Counter) applyFilter(fd int) error {
	if c.Filter == "" {
		return nil
	}
	if err := setFilter(fd, c.Filter); err != nil {
		return fmt.Errorf("the kernel rejects the filter %q for %s: %w", c.Filter, c.Name, err)
	}
	return nil
}
