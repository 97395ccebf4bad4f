package resolve

import (
	"path"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// interruptsOffTracepoints are common tracepoints that fire with interrupts off.
var interruptsOffTracepoints = []string{
	"sched_switch", "sched_wakeup", "sched_wakeup_new", "sched_waking", "irq_handler_entry", "irq_handler_exit",
	"hrtimer_expire_entry", "hrtimer_expire_exit", "cpu_idle",
}

// TimerBlind reports whether the program runs with interrupts off, so that a
// timer cannot sample it and its time shows on other code.
func (l *Load) TimerBlind() bool {
	p := l.Program()
	if p == nil {
		return false
	}
	return p.Type == bpfprog.TypePerfEvent || strings.Contains(p.Attach, "sched_ext") || slices.Contains(interruptsOffTracepoints, path.Base(p.Attach)) ||
		p.Type == bpfprog.TypeKprobe && l.onARM && !strings.HasPrefix(p.Attach, "u")
}
