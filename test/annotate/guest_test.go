package annotate_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func checkOperandNames(t *testing.T, s *testenv.Sandbox, file string) {
	l := annotated(t, s, "-i", file, "callbacks")
	bytecode, machine := l.code()
	names := []string{"; map elements", "; &wide", "; on_each_element", "bpf_rcu_read_lock", "bpf_for_each_", "a_global_function"}
	wantAll(t, bytecode, names...)
	wantAll(t, machine, names...)
	wantNone(t, bytecode, "unknown")
	if loop := l.Lines[0]; !strings.Contains(loop.Text, "@loop") || loop.Callees[0].Name != "on_each_round" {
		t.Errorf("the callback's time is not charged to its loop: %+v", loop)
	}
	bytecode, machine = annotated(t, s, "-i", file, "dispatch").code()
	wantAll(t, bytecode, "tail call to atomics or arithmetic through stages")
	wantAll(t, machine, "tail call to atomics or arithmetic through stages")
}

func TestOperandNames(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	s.Bpfprof("record", "-N", "-g", "--", loader(t), isaObject(t, s))
	checkOperandNames(t, s, "perf.data")
}

func TestARM64RecordingReadsHere(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	guest := testenv.Guest{Kernel: "6.12", Arch: "arm64"}
	guest.Need(t)
	guest.Files = []string{testenv.Build(t, "test/annotate/loader", guest.Arch), isaObject(t, s), hugeObject(t, s), mapsObject(t, s)}
	r := guest.Run(t, "bpfprof record -N -g -e cpu-clock -F 499 -o /out/perf.data -- loader -each 400ms isa.bpf.o huge.bpf.o maps.bpf.o")
	file := filepath.Join(r.Out, "perf.data")
	recorded, arch := recordedPrograms(t, file)
	var names []string
	for _, p := range recorded {
		names = append(names, p.Name)
		compareWithObjdump(t, p, arch)
	}
	for _, name := range []string{"atomics", "arithmetic", "callbacks", "dispatch", "huge"} {
		if !slices.Contains(names, name) {
			t.Fatalf("%s is not among %v", name, names)
		}
		wantNone(t, s.Bpfprof("prog", "dump", "xlated", "name", name, "-i", file), "unknown")
	}
	checkOperandNames(t, s, file)
	checkMapUses(t, file)
	checkHiddenAddresses(t, file)
	wantAll(t, s.Bpfprof("prog", "dump", "xlated", "name", "callbacks", "-i", file),
		"call bpf_get_smp_processor_id#8\n", "call bpf_get_current_task#35\n", "call bpf_get_current_task_btf#158\n")
}

// syscount and vfsstat are Debian's, from libbpf-tools.
func TestAttachedAndHardenedPrograms(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	guest := testenv.Guest{Kernel: "6.1", Arch: "amd64", Files: []string{testenv.Tool(t, "syscount"), testenv.Tool(t, "vfsstat")}}
	guest.Files = append(guest.Files, attachFiles(t, s)...)
	r := guest.Run(t, attachScript+`
		mount -t debugfs none /sys/kernel/debug 2>/dev/null || true
		syscount -L >/dev/null & syscount=$!
		vfsstat 1 >/dev/null & vfsstat=$!
		links() { grep -l link_type /proc/$1/fdinfo/* 2>/dev/null | wc -l; }
		until [ $(links $syscount) -ge 2 ] && [ $(links $vfsstat) -ge 5 ]; do sleep 0.5; done
		bpfprof prog list >/out/list
		bpfprof record -N -g --kcore -F 999 -o /out/perf.data -- dd if=/dev/zero of=/dev/null bs=1 count=50000
		kill $syscount $vfsstat
		workload attach -for 0 tc xdp >/tmp/attached & workload=$!
		until grep -q ready /tmp/attached; do sleep 0.2; done
		bpfprof prog list >>/out/list
		kill $workload
		sysctl net.core.bpf_jit_harden=2
		bpfprof record -N -g -o /out/hardened.data -- workload known -for 300ms`)
	checkAttachScript(t, r)
	wantAll(t, r.File("list"), "syscount(", "vfsstat(", "fentry/vfs_read", "tracepoint/sys_enter", "tc/ingress/lo", "xdp/lo")

	file := filepath.Join(r.Out, "perf.data")
	l := annotated(t, s, "-i", file, "sys_exit")
	if l.Program.Attach != "tracepoint/sys_exit" || !strings.HasPrefix(l.Lines[0].position(), "syscount.bpf.c:") && !strings.HasPrefix(l.Lines[0].position(), "maps.bpf.h:") {
		t.Errorf("sys_exit is at %q, and its hottest line is %s", l.Program.Attach, l.Lines[0].position())
	}
	if l.Hook.Samples == 0 || !strings.HasPrefix(l.Hook.Advice, "tp_btf/sys_exit ") {
		t.Errorf("the tracepoint's hook is %+v", l.Hook)
	}
	wantAll(t, s.Bpfprof("annotate", "-i", file, "sys_exit"), "\nhook: another ", " is a cheaper hook than ")
	wantAll(t, s.Bpfprof("annotate", "-i", filepath.Join(r.Out, "attach.data"), "on_usdt"), "the kernel counted no run of it")
	_, machine := l.code()
	wantAll(t, machine, "; map data", "; map start", "; &filter_pid", "call   bpf_ktime_get_ns")

	helper := annotated(t, s, "-i", file, l.Lines[0].Callees[0].Name)
	if helper.Object != "[kernel.kallsyms]" || !slices.Equal(helper.Levels, []string{"asm"}) {
		t.Errorf("the helper from /proc/kcore is %s in %s, with %v", helper.Name, helper.Object, helper.Levels)
	}

	// Blinding spoils this kernel's line table; wrong lines must not be shown.
	hardened := annotated(t, s, "-i", filepath.Join(r.Out, "hardened.data"), "known")
	if wantAll(t, strings.Join(hardened.Notes, "\n"), "bpf_jit_harden"); len(hardened.Lines) > 0 {
		t.Errorf("a hardened program has the lines %+v", hardened.Lines)
	}
}
