package perfevent

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A Concession is something given up so that an event would open.
type Concession uint8

// The concessions.
const (
	UserCodeOnly   Concession = iota // the user may not sample the kernel
	TimerForCycles                   // there is no cycle counter
	LowerFrequency                   // the kernel allows fewer samples a second
	NoLostCounts                     // before Linux 6.0
)

// A Scope is whose execution an event counts: a thread's, a cgroup's or everyone's.
type Scope struct {
	id    int
	flags int
}

// Everyone is the scope of a CPU-wide event.
var Everyone = Scope{id: -1}

// Thread returns the scope of one thread and, for inherited events, its future offspring.
func Thread(tid int) Scope { return Scope{id: tid} }

// Cgroup returns the scope of the cgroup whose directory is open as fd.
func Cgroup(fd int) Scope { return Scope{id: fd, flags: unix.PERF_FLAG_PID_CGROUP} }

func (s Scope) isThread() bool { return s.id >= 0 && s.flags == 0 }

// An OpenError is the kernel's refusal to open an event.
type OpenError struct {
	Event *Event
	Scope Scope
	CPU   int
	Errno unix.Errno
}

func (e *OpenError) Unwrap() error { return e.Errno }

func (e *OpenError) Error() string {
	return fmt.Sprintf("cannot open %s: %s", e.Event.Name, e.cause())
}

func (e *OpenError) cause() string {
	attr := &e.Event.Attr
	switch {
	case e.Errno == unix.ENOSYS:
		return "this kernel or sandbox has no perf events (CONFIG_PERF_EVENTS)"
	case e.Errno == unix.ENOENT && e.Scope.flags != 0:
		return "this machine lacks the event, or the cgroup lacks its perf_event controller; enabling any other brings that along: echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control"
	case e.Errno == unix.ENOENT || e.Errno == unix.ENODEV || e.Errno == unix.ENXIO:
		return "this machine does not support it; 'bpfprof list' shows what it has"
	case e.Errno == unix.EOVERFLOW:
		return "the stack depth exceeds the limit; run: sudo sysctl kernel.perf_event_max_stack=" + fmt.Sprint(attr.MaxStack)
	case e.Errno == unix.EBUSY:
		return "another profiler holds the PMU"
	case e.Errno == unix.ENOSPC:
		return "no hardware counter or breakpoint is free"
	case e.Errno != unix.EOPNOTSUPP && e.Errno != unix.EINVAL:
		return e.Errno.Error()
	case attr.SampleType&perffile.SampleBranchStack != 0:
		return "it cannot record branches here (-b, -j and --call-graph lbr need a hardware event and a CPU with branch records)"
	case e.Errno == unix.EINVAL && attr.ClockID != unix.CLOCK_MONOTONIC && attr.ClockID != unix.CLOCK_MONOTONIC_RAW &&
		attr.Type != perffile.TypeSoftware && attr.Type != perffile.TypeTracepoint:
		return "only software events and tracepoints can use this clock; try -k monotonic or -k monotonic_raw"
	case attr.Precise() > 0 && !e.Event.MostPrecise:
		return "it is not that precise here; try fewer 'p' modifiers"
	case e.Event.Leads == 0:
		return "it cannot be scheduled together with the rest of its group"
	}
	return fmt.Sprintf("the kernel cannot sample it with these settings (%v); some PMUs only count, or only with -a", e.Errno)
}

// perfEventOpen is a variable so that tests can stand in for older kernels.
var perfEventOpen = func(attr *perffile.Attr, scope Scope, cpu, leader int) (int, error) {
	encoded, _ := attr.MarshalBinary() // it never fails
	fd, _, errno := unix.Syscall6(unix.SYS_PERF_EVENT_OPEN, uintptr(unsafe.Pointer(&encoded[0])),
		uintptr(scope.id), uintptr(cpu), uintptr(leader), uintptr(scope.flags|unix.PERF_FLAG_FD_CLOEXEC), 0)
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

// open opens the event once. Until that has succeeded, it asks for less and less.
func (e *Event) open(scope Scope, cpu, leader int) (int, error) {
	asked := *e
	for {
		fd, err := perfEventOpen(&e.Attr, scope, cpu, leader)
		if err == nil {
			e.settled = true
			return fd, nil
		}
		errno, _ := errors.AsType[unix.Errno](err)
		if e.settled || !e.stepDown(errno) {
			*e = asked
			return -1, &OpenError{Event: e, Scope: scope, CPU: cpu, Errno: errno}
		}
	}
}

// stepDown gives up the next thing that could have caused errno, if there is one.
func (e *Event) stepDown(errno unix.Errno) bool {
	attr := &e.Attr
	denied := errno == unix.EACCES || errno == unix.EPERM
	// A PMU that cannot interrupt is as good as absent, unless the refusal may concern an extra.
	plain := attr.Precise() == 0 && attr.BranchSampleType == 0
	absent := errno == unix.ENOENT || errno == unix.ENODEV || errno == unix.ENXIO || errno == unix.EOPNOTSUPP && plain
	switch {
	case denied && e.Levels == 0:
		e.Levels, e.Name = User, withModifiers(e.Name, "u")
		e.confine(User)
		e.Concessions = append(e.Concessions, UserCodeOnly)
	case e.MostPrecise && attr.Precise() > 0:
		attr.SetPrecise(attr.Precise() - 1)
	case errno == unix.EOPNOTSUPP && attr.Type != perffile.TypeSoftware && attr.Flags&perffile.FlagExcludeGuest == 0 && !e.ExcludeHost:
		attr.Flags |= perffile.FlagExcludeGuest // some PMUs cannot count in virtual machines
	case errno == unix.ENOENT && (attr.Type == perffile.TypeHardware || attr.Type == perffile.TypeCache) && attr.Config>>pmuTypeShift != 0:
		// Before Linux 6.6 an Arm PMU cannot be named here. The event's CPUs choose it all the same.
		attr.Config = uint64(uint32(attr.Config))
	case absent && attr.Type == perffile.TypeHardware && uint32(attr.Config) == unix.PERF_COUNT_HW_CPU_CYCLES:
		e.becomeTimer()
	case errno == unix.EINVAL && attr.ReadFormat&perffile.ReadLost != 0:
		attr.ReadFormat &^= perffile.ReadLost
		e.Concessions = append(e.Concessions, NoLostCounts)
	default:
		return false
	}
	return true
}

func (e *Event) becomeTimer() {
	e.Type, e.Config = perffile.TypeSoftware, perffile.SoftwareCPUClock
	e.Attr.Type, e.Attr.Config = e.Type, e.Config
	e.Attr.SetPrecise(0)
	if strings.Contains(e.Name, "cycles") {
		var letters string
		for i, letter := range "ukh" {
			if e.Levels>>i&1 != 0 {
				letters += string(letter)
			}
		}
		if e.Name = withModifiers("cpu-clock", letters); e.corePMU != "" {
			e.Name = e.corePMU + "/cpu-clock/" + letters // it stays on those cores
		}
	}
	e.Concessions = append(e.Concessions, TimerForCycles)
}

// Works reports whether this process can count an event, as it is, on itself.
func Works(s Selector) bool {
	attr := perffile.Attr{Type: s.Type, Config: s.Config, Flags: perffile.FlagDisabled | perffile.FlagExcludeKernel | perffile.FlagExcludeHypervisor}
	fd, err := perfEventOpen(&attr, Thread(0), -1, -1)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}

func eventID(fd int) (id uint64, err error) {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return 0, fmt.Errorf("reading an event's id: %w", errno)
	}
	return id, nil
}

func setFilter(fd int, filter string) error {
	text, err := unix.BytePtrFromString(filter)
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_SET_FILTER, uintptr(unsafe.Pointer(text))); errno != 0 {
		return errno
	}
	return nil
}

// lost returns how many of its records the event could not write, or 0 if the kernel does not say.
func (e *Event) lost(fd int) uint64 {
	format := e.Attr.ReadFormat
	if format&perffile.ReadLost == 0 || e.Attr.Period == 0 && e.Leads == 0 {
		return 0
	}
	// The count of losses ends the event's own values, which come first in a group's.
	words := 1 + bits.OnesCount64(uint64(format))
	buffer := make([]byte, 8*(words+3*e.Leads))
	if n, _ := unix.Read(fd, buffer); n < 8*words {
		return 0
	}
	return binary.NativeEndian.Uint64(buffer[8*(words-1):])
}

// runningTime returns the third word of a reading, which is that for a group as well.
func (e *Event) runningTime(fd int) uint64 {
	const largestGroup = 4096
	var buffer [largestGroup]byte
	if n, _ := unix.Read(fd, buffer[:]); n < 24 {
		return 0
	}
	return binary.NativeEndian.Uint64(buffer[16:])
}

// HasCgroupController reports whether samples can tell the cgroup whose directory is open as fd from its parent.
func HasCgroupController(fd int) bool {
	attr := perffile.Attr{Type: perffile.TypeSoftware, Config: perffile.SoftwareDummy, Flags: perffile.FlagDisabled | perffile.FlagExcludeKernel}
	// The kernel looks for the controller before it asks whether this user may watch a CPU.
	event, err := perfEventOpen(&attr, Cgroup(fd), 0, -1)
	if err == nil {
		unix.Close(event)
	}
	return !errors.Is(err, unix.ENOENT)
}
