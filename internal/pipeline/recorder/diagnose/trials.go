//go:build linux

package diagnose

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// TryEvents opens, on this process and without starting it, the least that any recording needs.
func (h *Host) TryEvents() Check {
	if perfevent.Works(perfevent.Selector{Type: perffile.TypeSoftware}) {
		return Check{Name: "perf_event_open", State: "works"}
	}
	c := h.Events(OwnUserCode)
	if _, err := fs.Stat(h.files, "proc/sys/kernel/perf_event_paranoid"); err != nil {
		c = Check{Name: "perf_event_open", State: "missing", Cure: "use a kernel with CONFIG_PERF_EVENTS"}
	} else if c.OK() {
		c = h.Refusal()
	}
	c.Loss = "nothing can be recorded"
	return c
}

// TryPrograms asks whether BPF programs can be opened by id.
func (h *Host) TryPrograms() Check {
	// No program has the id 0: the answer only tells whether one may ask.
	_, err := bpfprog.OpenID(0)
	c := h.programs()
	switch {
	case errors.Is(err, unix.ENOENT):
		return Check{Name: c.Name, State: "held"}
	case !errors.Is(err, fs.ErrPermission):
		c = Check{Name: "bpf system call", State: err.Error(), Cure: "use Linux 5.1 or later, with CONFIG_BPF_SYSCALL"}
	case c.OK():
		c = h.Refusal()
	}
	c.Loss = "the code and source lines of BPF programs cannot be saved"
	return c
}

// TryCycles checks for the counter that can sample code which runs with interrupts off.
func TryCycles() Check {
	if perfevent.Works(perfevent.Selector{Type: perffile.TypeHardware}) {
		return Check{Name: "cycle counter", State: "present"}
	}
	return Check{"cycle counter", "absent", "cpu-clock is used, which cannot see code that runs with interrupts off",
		"in a virtual machine, turn on the virtual PMU"}
}

// Tracepoints checks that tracefs can be read.
func Tracepoints() Check {
	if _, err := perfevent.ThisMachine().List(perfevent.KindTracepoint, nil); err != nil {
		return Check{"tracefs", "unusable", "tracepoints cannot be recorded", err.Error()}
	}
	return Check{Name: "tracefs", State: "readable"}
}

// All returns every check, the most basic first.
func (h *Host) All(cpus int) []Check {
	var checks []Check
	events, paranoid := h.TryEvents(), h.Events(SystemWide)
	if events.Name != paranoid.Name {
		checks = append(checks, events)
	}
	return append(checks, paranoid, h.OffCPU(), h.TryPrograms(), h.otherUsers(), h.Addresses(), h.JIT(), h.JITSymbols(), h.Hardening(),
		h.Lockdown(), h.Container(), h.RealTime(), h.LockedMemory(cpus), h.Descriptors(cpus),
		h.KernelCode(), Tracepoints(), TryCycles())
}
