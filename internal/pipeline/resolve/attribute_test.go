package resolve

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

const (
	progLoad        = kernelText + 0x520
	progCheck       = kernelText + 0x620
	loadRecord      = kernelText + 0x720
	seccompFilter   = kernelText + 0x880
	spinLock        = kernelText + 0x920
	trampolineEnter = kernelText + 0xa20
	userCode        = 0x400000
)

func payerOf(s *Sample) string {
	if s.Part == PartNone {
		return "-"
	}
	text := s.Payer.Name() + " " + [...]string{"", "self", "helpers", "hook", "load"}[s.Part]
	if s.InLock {
		text += " lock"
	}
	return text
}

// expectPayers checks that the marks are the same whether or not stacks are wanted.
func expectPayers(t *testing.T, b *perffiletest.Builder, want ...string) {
	t.Helper()
	for _, opts := range []Options{{}, {NoStacks: true}, {NoStacks: true, BPFStacks: true}} {
		got, _ := run(t, b, opts, payerOf)
		expect(t, got, want...)
	}
}

func TestInnermostClaimDecides(t *testing.T) {
	const trampoline = jit + 0x2000
	b := newBuilder()
	b.Load(1, "A", jit, 0x40)
	b.Add(perffile.Ksymbol{Addr: trampoline, Len: 0x1000, Type: perffile.KsymbolBPF, Name: "bpf_trampoline_7"})
	b.Sample(spinLock, helper, jit+8)
	b.Sample(helper, jit+8, spinLock)
	b.Sample(helper, trampolineEnter, trampoline+8, helper, jit+8)
	b.Sample(helper, trampoline+8, helper) // the function that an fexit trampoline calls
	b.Sample(irqHandler, irqEntry, trampolineEnter, trampoline+8, helper)
	expectPayers(t, b, "A helpers lock", "A helpers", "bpf_trampoline_7 hook", "-", "-")
}

func TestClassicFilterBesideTheDispatcherGetsNoName(t *testing.T) {
	b := newBuilder()
	b.Add(perffile.Ksymbol{Addr: jit + 0x2000, Len: 0x1000, Type: perffile.KsymbolBPF, Name: "bpf_dispatcher_xdp"})
	b.Sample(jit+0x2800, seccompFilter, userCode)
	b.Sample(jit+0x3800, seccompFilter, userCode)
	b.Sample(jit+0x3804, userCode) // in its last instructions
	b.Sample(seccompFilter, userCode)
	expectPayers(t, b, "[seccomp filter] self", "[seccomp filter] self", "[seccomp filter] self", "[seccomp filter] hook")
	got, s := run(t, b, Options{}, leafName)
	expect(t, got, "?", "?", "?", "__seccomp_filter")
	if note := s.namelessCodeNote(); note != "" {
		t.Errorf("the note is %q", note)
	}
}

func TestLoadingIsChargedToTheProgramThatFollows(t *testing.T) {
	b := newBuilder()
	b.Event.Attr.Flags |= perffile.FlagBPFEvent
	b.Sample(helper, progCheck, progLoad, userCode)
	b.Sample(userCode)
	b.Sample(helper, progLoad, userCode)
	b.Sample(irqHandler, irqEntry, helper, progCheck, progLoad, userCode)
	b.Sample(progCheck, progLoad, userCode)
	b.Load(1, "A", jit, 0x40)
	b.Sample(helper, loadRecord, progLoad, userCode)
	b.Sample(progCheck, progLoad, userCode) // the recording ends first
	expectPayers(t, b, "[rejected loads] load", "-", "A load", "-", "A load", "A load", "[unknown loads] load")

	got, _ := run(t, b, Options{AsRecorded: true}, payerOf)
	expect(t, slices.Compact(got), "-")
}

func TestLoadWhoseRecordNamesNoThread(t *testing.T) {
	b := newBuilder()
	b.Event.Attr.Flags |= perffile.FlagBPFEvent
	loader := b.PID
	for id, name := range []string{"A", "B"} {
		if name == "A" {
			b.Sample(progCheck, progLoad, userCode)
		}
		b.PID = -1
		b.Load(byte(id+1), name, jit+0x100*uint64(id), 0x40)
		b.PID = loader
		b.Sample(loadRecord, progLoad, userCode)
		b.Sample(userCode)
	}
	expectPayers(t, b, "A load", "A load", "-", "B load", "-")
}

func TestLoadsWithoutRecordsAreNotCalledRejected(t *testing.T) {
	b := newBuilder()
	b.Event.Attr.Flags &^= perffile.FlagBPFEvent
	b.Sample(progCheck, progLoad, userCode)
	b.Sample(userCode)
	expectPayers(t, b, "[unknown loads] load", "-")
}

func TestRulesNameEachFunctionOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, r := range rules {
		for name := range strings.FieldsSeq(r.names) {
			if seen[name] {
				t.Errorf("%s has two rules", name)
			}
			seen[name] = true
		}
	}
	var got []string
	for _, symbol := range []string{"perf_trace_kmalloc", "perf_trace_event_init", "syscall_trace_enter.constprop.0", "__SCT__tp_func_kfree", "bpf_prog_load_other"} {
		r := ruleFor(symbol)
		got = append(got, fmt.Sprint(r.hooks != 0, " ", r.target))
	}
	expect(t, got, "true kmalloc", "false ", "true sys_enter", "true kfree", "false ")
}

func TestTimerBlindGoesByAttachPointAndArchitecture(t *testing.T) {
	for _, c := range []struct {
		point        bpfprog.AttachPoint
		onX86, onARM bool
	}{
		{bpfprog.AttachPoint{Hook: bpfprog.HookBTFTracepoint, Target: "sched_switch"}, true, true},
		{bpfprog.AttachPoint{Hook: bpfprog.HookTracepoint, Target: "sched_process_exec"}, false, false},
		{bpfprog.AttachPoint{Hook: bpfprog.HookKprobe, Target: "vfs_read"}, false, true},
		{bpfprog.AttachPoint{Hook: bpfprog.HookKprobe, Target: "vfs_read", Offset: 0x20}, true, true},
		{bpfprog.AttachPoint{Hook: bpfprog.HookKprobe, Target: "finish_task_switch.isra.0"}, true, true},
		{bpfprog.AttachPoint{Hook: bpfprog.HookUprobe, Target: "sched_switch"}, false, false},
	} {
		program := &bpfprog.Program{AttachPoints: []bpfprog.AttachPoint{{Hook: bpfprog.HookFentry, Target: "vfs_open"}, c.point}}
		onX86, onARM := Load{program: program}, Load{program: program, onARM: true}
		if onX86.TimerBlind() != c.onX86 || onARM.TimerBlind() != c.onARM {
			t.Errorf("%v: blind on x86 %v, on arm64 %v", c.point, onX86.TimerBlind(), onARM.TimerBlind())
		}
	}
}
