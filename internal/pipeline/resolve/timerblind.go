package resolve

import (
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// The tracepoints and kernel functions that always run with interrupts off. A * at the end matches any rest.
var (
	interruptsOffTracepoints = strings.Fields(`sched_switch sched_wakeup sched_wakeup_new sched_waking sched_migrate_task sched_stat_*
		irq_handler_* softirq_raise nmi_handler ipi_entry ipi_exit local_timer_* reschedule_* call_function_* irq_work_e*
		hrtimer_expire_* hrtimer_start hrtimer_cancel timer_start tick_stop cpu_idle
		workqueue_queue_work workqueue_activate_work signal_generate signal_deliver page_fault_user page_fault_kernel`)
	interruptsOffFunctions = strings.Fields(`finish_task_switch* __switch_to switch_mm_irqs_off ttwu_do_* enqueue_task* dequeue_task*
		activate_task deactivate_task pick_next_task* update_curr scheduler_tick sched_tick
		hrtimer_interrupt handle_irq_event* __handle_irq_event_percpu`)
)

// TimerBlind reports whether the program runs with interrupts off at any of its
// attach points, so that a timer cannot sample it and its time shows on other code.
func (l *Load) TimerBlind() bool {
	p := l.Program()
	switch {
	case p == nil:
		return false
	case p.Type == bpfprog.TypePerfEvent:
		return true
	case len(p.AttachPoints) == 0:
		// On arm64 only a sample can show that it is on a uprobe and on no kprobe.
		return p.Type == bpfprog.TypeKprobe && l.onARM && l.Samples == 0
	}
	return slices.ContainsFunc(p.AttachPoints, l.hasInterruptsOff)
}

func (l *Load) hasInterruptsOff(point bpfprog.AttachPoint) bool {
	switch point.Hook {
	case bpfprog.HookTracepoint, bpfprog.HookRawTracepoint, bpfprog.HookBTFTracepoint:
		return matchesAny(point.Target, interruptsOffTracepoints)
	case bpfprog.HookKprobe:
		// On x86 ftrace serves a probe on a function's entry. Any other takes a trap, or a jump that acts as one.
		const ftraceCall = 4
		return !point.Multi && (l.onARM || point.Offset > ftraceCall) || matchesAny(point.Target, interruptsOffFunctions)
	case bpfprog.HookKretprobe:
		return !point.Multi && l.onARM
	case bpfprog.HookFentry:
		return matchesAny(point.Target, interruptsOffFunctions)
	case bpfprog.HookStructOps:
		return strings.Contains(point.Target, "sched_ext")
	default:
		return false
	}
}

// HookHoldsRuns reports whether the program's own time is within its PartHook.
// That is so for a kprobe on the entry of an arm64 function, whose ticks all land just after it.
func (l *Load) HookHoldsRuns() bool {
	p := l.Program()
	return l.onARM && p != nil && slices.ContainsFunc(p.AttachPoints, func(point bpfprog.AttachPoint) bool {
		return point.Hook == bpfprog.HookKprobe && !point.Multi && point.Offset == 0
	})
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPattern := strings.CutSuffix(pattern, "*")
		return name == pattern || isPattern && strings.HasPrefix(name, prefix)
	})
}
