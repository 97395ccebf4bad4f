package perfevent

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// ErrLockedMemory means that the user may not lock the memory for a ring.
var ErrLockedMemory = errors.New("cannot lock the memory for a ring buffer")

// A Descriptor is one opening of an event.
type Descriptor struct {
	Event *Event
	FD    int
	ID    uint64
}

// A CPU is the events opened on one CPU, which share a ring.
type CPU struct {
	Number      int
	Ring        *Ring // nil until an event is open
	Descriptors []Descriptor
	pages       int
}

// NewCPU prepares to open events on a CPU, with a ring of so many pages.
func NewCPU(number, pages int) *CPU { return &CPU{Number: number, pages: pages} }

// Open opens those of the events that exist on this CPU. A thread that has ended is no error.
func (c *CPU) Open(events []*Event, scope Scope) error {
	for rest := events; len(rest) > 0; rest = rest[rest[0].Leads:] {
		err := c.openGroup(rest[:rest[0].Leads], scope)
		if scope.isThread() && errors.Is(err, unix.ESRCH) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *CPU) openGroup(group []*Event, scope Scope) error {
	elsewhere := func(e *Event) bool { return e.CPUs != nil && !slices.Contains(e.CPUs, c.Number) }
	if slices.ContainsFunc(group, elsewhere) {
		return nil
	}
	leader := -1
	for _, e := range group {
		fd, err := e.open(scope, c.Number, leader)
		if err != nil {
			return err
		}
		if err := c.adopt(e, fd); err != nil {
			return err
		}
		if leader < 0 {
			leader = fd
		}
	}
	return nil
}

func (c *CPU) adopt(e *Event, fd int) error {
	id, err := eventID(fd)
	c.Descriptors = append(c.Descriptors, Descriptor{Event: e, FD: fd, ID: id})
	if err != nil {
		return err
	}
	if e.Filter != "" {
		if err := setFilter(fd, e.Filter); err != nil {
			return fmt.Errorf("the kernel rejects the filter %q for %s (%w); the event's format file in tracefs lists its fields", e.Filter, e.Name, err)
		}
	}
	if c.Ring != nil {
		if err := unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, c.Descriptors[0].FD); err != nil {
			return fmt.Errorf("sharing a ring buffer with %s: %w", e.Name, err)
		}
		return nil
	}
	c.Ring, err = MapRing(fd, c.pages)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOMEM) {
		return ErrLockedMemory
	}
	return err
}

// Enable starts the events that match, with their groups.
func (c *CPU) Enable(match func(*Event) bool) error {
	return c.control(unix.PERF_EVENT_IOC_ENABLE, match)
}

// Disable stops the events that match, with their groups.
func (c *CPU) Disable(match func(*Event) bool) error {
	return c.control(unix.PERF_EVENT_IOC_DISABLE, match)
}

func (c *CPU) control(request uint, match func(*Event) bool) error {
	for _, d := range c.Descriptors {
		if d.Event.Leads == 0 || !match(d.Event) {
			continue
		}
		if err := unix.IoctlSetInt(d.FD, request, 0); err != nil {
			return fmt.Errorf("switching %s on CPU %d: %w", d.Event.Name, c.Number, err)
		}
	}
	return nil
}

// Lost returns how many records the events that match could not write. Kernels
// before 6.0 do not say.
func (c *CPU) Lost(match func(*Event) bool) (records uint64) {
	for _, d := range c.Descriptors {
		if match(d.Event) {
			records += d.Event.lost(d.FD)
		}
	}
	return records
}

// RunningTime returns for how many nanoseconds an event has been counting on this CPU. Where it
// exists only on another kind of core, the first event of the ring that samples stands in.
func (c *CPU) RunningTime(e *Event) (total uint64) {
	if e.CPUs != nil && !slices.Contains(e.CPUs, c.Number) {
		if i := slices.IndexFunc(c.Descriptors, func(d Descriptor) bool { return !d.Event.Attr.IsDummy() }); i >= 0 {
			e = c.Descriptors[i].Event
		}
	}
	for _, d := range c.Descriptors {
		if d.Event == e {
			total += e.runningTime(d.FD)
		}
	}
	return total
}

// Close closes the events and their ring.
func (c *CPU) Close() {
	if c.Ring != nil {
		c.Ring.Close()
	}
	for _, d := range slices.Backward(c.Descriptors) {
		unix.Close(d.FD)
	}
	c.Ring, c.Descriptors = nil, nil
}
