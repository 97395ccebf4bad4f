package listing

import (
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// updateHook sets what the kernel spent and counted around a program.
func (l *Listing) updateHook(c *Collector) {
	l.Hook = c.hook(l.Subject)
	if catalog := c.session.Catalog(); catalog.RunStatsOn() && len(l.Subject.Loads) > 0 {
		var runs bpfprog.RunStats
		for _, load := range l.Subject.Loads {
			runs = runs.Add(catalog.RunSeries(load.ID).Total())
		}
		l.Runs = &runs
	}
	if l.Hook.Period == 0 || l.Subject.Program == nil {
		return
	}
	for _, point := range l.Subject.Program.AttachPoints {
		l.Advice = cheaperHook(point, c.session.Header())
		if l.Advice != "" {
			return
		}
	}
}

// cheaperHook names a hook that the recorded kernel has for the same place, or returns "".
func cheaperHook(point bpfprog.AttachPoint, machine *perffile.Header) string {
	if point.Multi || point.Target == "" {
		return ""
	}
	isSyscall := strings.HasPrefix(point.Target, "sys_enter_") || strings.HasPrefix(point.Target, "sys_exit_")
	switch {
	case point.Hook == bpfprog.HookKprobe && point.Offset == 0 && hasTrampolines(machine):
		return "fentry/" + point.Target + " is a cheaper hook than this kprobe"
	case point.Hook == bpfprog.HookKretprobe && hasTrampolines(machine):
		return "fexit/" + point.Target + " is a cheaper hook than this kretprobe"
	case point.Hook == bpfprog.HookTracepoint && isSyscall && hasTrampolines(machine):
		return "fentry or fexit on the system call's function is a cheaper hook than this tracepoint, which slows every system call"
	case point.Hook == bpfprog.HookTracepoint && !isSyscall:
		return "tp_btf/" + point.Target + " is a cheaper hook than this tracepoint, which copies its fields for each run"
	}
	return ""
}

// hasTrampolines reports whether fentry can attach to kernel functions.
func hasTrampolines(machine *perffile.Header) bool {
	if machine.Arch != "aarch64" && machine.Arch != "arm64" {
		return true
	}
	var major, minor int
	_, _ = fmt.Sscanf(machine.OSRelease, "%d.%d", &major, &minor) // an unknown release counts as old
	return major > 6 || major == 6 && minor >= 4
}
