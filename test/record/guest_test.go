//go:build linux

package record

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// A guest is what testdata/guest.sh left. Its recordings are read here, on
// another kernel and perhaps another architecture, with nothing but the files.
type guest struct {
	testenv.Guest
	result testenv.GuestResult
	hooks  []string
}

// scripts returns the files that a guest needs to run a script in testdata.
func scripts(name string) []string {
	return []string{filepath.Join("testdata", name), filepath.Join("testdata", "steps.sh")}
}

// alwaysTested has each long-term kernel and each architecture once.
var alwaysTested = []string{"6.12-amd64", "6.1-arm64"}

func TestGuests(t *testing.T) {
	for _, machine := range testenv.Guests {
		t.Run(machine.String(), func(t *testing.T) {
			t.Parallel()
			if !slices.Contains(alwaysTested, machine.String()) {
				testenv.NeedAllGuests(t)
			}
			g := guest{Guest: machine, hooks: []string{"kprobe", "tracepoint", "tc", "xdp"}}
			if g.String() != "6.1-arm64" { // which has no trampolines
				g.hooks = append(g.hooks, "fentry")
			}
			g.Files = scripts("guest.sh")
			g.result = g.Run(t, "guest.sh "+strings.Join(g.hooks, " "))
			t.Run("attached", g.checkAttached)
			t.Run("attached before", g.checkAttachedBefore)
			t.Run("hotplug", g.checkHotplug)
			t.Run("events", g.checkEvents)
			t.Run("full disk", g.checkFullDisk)
			t.Run("ordinary user", g.checkOrdinaryUser)
			t.Run("settings", g.checkSettings)
		})
	}
}

// step checks a step's exit status, and that it said each phrase once. It returns what it said.
func (g guest) step(t *testing.T, name, status string, phrases ...string) string {
	t.Helper()
	stderr := g.result.File(name + ".err")
	if got := strings.TrimSpace(g.result.File(name + ".status")); got != status {
		t.Fatalf("%s: exit status %s, want %s\n%s", name, got, status, stderr)
	}
	wantOnce(t, stderr, phrases...)
	return stderr
}

// recording returns the result of a step that succeeded, and that told both the user and the reader each phrase.
func (g guest) recording(t *testing.T, name string, phrases ...string) *recording {
	t.Helper()
	g.step(t, name, "0", phrases...)
	r := read(t, filepath.Join(g.result.Out, name+".data"))
	wantOnce(t, r.notes, phrases...)
	return r
}

func (g guest) wantHooks(t *testing.T, r *recording) {
	t.Helper()
	for _, hook := range g.hooks {
		// A timer cannot interrupt a kprobe on arm64, and the emulated cycle counter has no NMI.
		if hook != "kprobe" || g.Arch != "arm64" {
			r.want(t, "on the line of on_"+hook, onLine(programs.Hooks.Position(hook)))
		}
		if p := r.program(t, "on_"+hook); p.Attach == "" {
			t.Errorf("%s has no attach point", p.Name)
		}
	}
	r.want(t, "in named kernel code", namedKernel)
	r.wantNone(t, "in unnamed kernel code", unnamedKernel)
	r.want(t, "in tc code that the kernel called", func(s sample) bool {
		return strings.Contains(s.stack, "_on_tc;") && strings.Contains(s.stack, "sendto;")
	})
	if slices.Contains(g.hooks, "fentry") {
		r.want(t, "called by a trampoline", func(s sample) bool { return strings.Contains(s.stack, "_on_fentry;bpf_trampoline_") })
	}
	if g.Kernel == "6.1" {
		r.want(t, "called by a module", func(s sample) bool { return strings.Contains(s.stack, ";cls_bpf_classify;") })
	}
}

func (g guest) checkAttached(t *testing.T) {
	r := g.recording(t, "attached")
	g.wantHooks(t, r)
	r.want(t, "of another process", func(s sample) bool { return s.comm != "workload" })
	if want := map[string]string{"amd64": "cpu-clock", "arm64": "cycles"}[g.Arch]; !strings.HasPrefix(r.samples[0].event, want) {
		t.Errorf("the default event is %s, want %s", r.samples[0].event, want)
	}

	// The workload calls getpgid 200 times in a row, and its programs end with it.
	stats, _ := r.session.Catalog().RunStats(r.program(t, "on_tracepoint").ID)
	if stats.Runs == 0 || stats.Runs%200 != 0 || stats.RunTime == 0 || g.result.File("stats-after.out") != "0\n" {
		t.Errorf("run statistics: %+v", stats)
	}

	for _, s := range r.samples {
		if s.kind == resolve.KindKernel || s.kind == resolve.KindTrampoline {
			location := r.session.KernelLocation(s.ip, s.time)
			if code, err := location.Object.Code(location.Addr, 1); len(code) != 1 {
				t.Fatalf("--kcore did not save %s: %v", s.symbol, err)
			}
		}
	}
}

func (g guest) checkAttachedBefore(t *testing.T) {
	r := g.recording(t, "before")
	g.wantHooks(t, r)
	r.wantNone(t, "from outside the cgroup", func(s sample) bool { return s.comm != "workload" })
	report := testenv.New(t).Bpfprof("report", "--stdio", "--sort", "cgroup", "-g", "none", "-i", filepath.Join(g.result.Out, "before.data"))
	wantOnce(t, report, "100.00%  /hooks")
	if g.String() == "6.1-amd64" {
		checkEveryPrefix(t, filepath.Join(g.result.Out, "before.data"))
	}
}

func (g guest) checkHotplug(t *testing.T) {
	r := g.recording(t, "hotplug")
	r.want(t, "in a program on the CPU that came back", func(s sample) bool { return s.cpu == 1 && onBriefLine(s) })
	r.want(t, "of its tracepoint", func(s sample) bool { return s.cpu == 1 && s.event == "sched:sched_process_exec" })
}

func (g guest) checkEvents(t *testing.T) {
	wantOnce(t, g.result.File("list.out"), "cpu-clock", "sched:sched_switch ")
	if n := g.recording(t, "tracepoint").count(func(s sample) bool { return s.event == "syscalls:sys_enter_kill" }); n != 3 {
		t.Errorf("%d samples passed the filter, want 3", n)
	}
	s, path := testenv.New(t), filepath.Join(g.result.Out, "tracepoint.data")
	ours := s.Bpfprof("script", "-i", path)
	if !strings.Contains(ours, "call_site=alloc_bprm+") {
		t.Errorf("a field's kernel function has no name:\n%s", ours)
	}
	for _, script := range []string{ours, s.Output(testenv.Perf61(t), "script", "-i", path)} {
		if strings.Count(script, "sig: 0x00000000") != 3 {
			t.Errorf("the fields are not decoded:\n%s", script)
		}
	}
	wantOnce(t, g.recording(t, "throttled", "throttled sampling", "sampling at 1000 Hz").notes, "lower -F")
}

func (g guest) checkFullDisk(t *testing.T) {
	g.step(t, "full", "1", "no space left on device")
	r := read(t, filepath.Join(g.result.Out, "full.data"))
	r.wantComplete(t, false)
	r.want(t, "on a line", onBriefLine)
	r.wantNone(t, "in unnamed kernel code", unnamedKernel)
}

func (g guest) checkOrdinaryUser(t *testing.T) {
	g.step(t, "paranoid3", "1", "perf_event_paranoid: 3", "kernel.perf_event_paranoid=2")
	g.step(t, "doctor-nobody", "1")
	wantOnce(t, g.result.File("doctor-nobody.out"), "nothing can be recorded")
	g.step(t, "paranoid2-all", "1", "kernel.perf_event_paranoid=0")

	r := g.recording(t, "paranoid2", "only user code", "perf_event_paranoid: 2")
	wantOnce(t, g.step(t, "paranoid2", "0"), "bpfprof: ")
	r.want(t, "with a stack", func(s sample) bool { return strings.Count(s.stack, ";") > 3 })

	r = g.recording(t, "paranoid1", "perf_event_paranoid: 1")
	wantOnce(t, g.step(t, "paranoid1", "0"), "bpfprof: ")
	r.want(t, "in named kernel code", namedKernel)

	r = g.recording(t, "paranoid0", "CAP_SYS_ADMIN: missing")
	r.want(t, "in a program named by kallsyms", inBrief)
}

func onBriefLine(s sample) bool { return strings.HasPrefix(s.line, programs.Brief.File()+":") }

func inBrief(s sample) bool { return strings.HasSuffix(s.symbol, "_brief_0") }

func (g guest) checkSettings(t *testing.T) {
	g.recording(t, "nokallsyms", "bpf_jit_kallsyms: 0", "net.core.bpf_jit_kallsyms=1").want(t, "on a line", onBriefLine)
	g.recording(t, "harden", "bpf_jit_harden: 2", "net.core.bpf_jit_harden=0").want(t, "on a line", onBriefLine)
	g.recording(t, "nojit", "bpf_jit_enable: 0").want(t, "in the interpreter", in("___bpf_prog_run"))

	r := g.recording(t, "kptr", "kptr_restrict: 2", "kernel.kptr_restrict=1")
	r.want(t, "in a program that the kernel announced", inBrief)
	r.wantNone(t, "named though the names are hidden", namedKernel)

	g.recording(t, "container", "PID namespace", "--pid=host")
	g.recording(t, "lockdown", "lockdown=integrity")
	if doctor := g.result.File("doctor.out"); strings.Count(doctor, "WARN") != strings.Count(doctor, "WARN  cycle counter") {
		t.Errorf("doctor finds fault with a fresh guest:\n%s", doctor)
	}
	wantOnce(t, g.result.File("doctor-lockdown.out"), "WARN  lockdown")
}
