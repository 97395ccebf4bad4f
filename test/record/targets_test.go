//go:build linux

package record

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func TestExitStatus(t *testing.T) {
	s := samplingSandbox(t)
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -SEGV $$": 128 + int(syscall.SIGSEGV)} {
		if got := s.TryBpfprof("record", "-N", "-q", "sh", "-c", script); got.Status != want || got.Stderr != "" {
			t.Errorf("%s: got %+v, want status %d and silence", script, got, want)
		}
	}
}

func TestCommandKeepsItsScheduling(t *testing.T) {
	s := samplingSandbox(t)
	const script = `grep -E 'Cpus_allowed|TracerPid' /proc/$$/status; cut -d' ' -f19,40,41 /proc/$$/stat; ls /proc/$$/fd; ulimit -n`
	want := s.Output("sh", "-c", script)
	for _, flag := range []string{"-g", "-i"} {
		if got := s.Bpfprof("record", "-N", flag, "sh", "-c", script); got != want {
			t.Errorf("record %s runs its command with\n%s\nwant\n%s", flag, got, want)
		}
	}
}

func TestChildren(t *testing.T) {
	s := samplingSandbox(t)
	script := `i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done; "$0" spin -for 100ms; true`
	inShell := func(s sample) bool { return s.comm == "sh" && !s.inKernel && s.object != "[unknown]" }

	s.Bpfprof("record", "-N", "sh", "-c", script, testenv.Workload(t))
	r := read(t, s.Path("perf.data"))
	r.want(t, "in the shell", inShell)
	r.want(t, "in its child", in("main.spin"))
	r.wantNone(t, "of another process", func(s sample) bool { return s.comm != "sh" && s.comm != "workload" })

	s.Bpfprof("record", "-N", "-i", "sh", "-c", script, testenv.Workload(t))
	r = read(t, s.Path("perf.data"))
	r.want(t, "in the shell", inShell)
	r.wantNone(t, "of a child", func(s sample) bool { return s.comm != "sh" })
}

func TestRunningProcess(t *testing.T) {
	s := samplingSandbox(t)
	w := s.StartWorkload("spin", "-for", "0")
	b := prepare(t, s, w, "-g").start()
	r := b.await("samples", func(r *recording) bool { return r.count(in("main.spin")) > 10 })
	spinner := r.samples[slices.IndexFunc(r.samples, in("main.spin"))]
	if !strings.Contains(spinner.stack, ";main.main;") || spinner.comm != "workload" {
		t.Errorf("got %+v", spinner)
	}

	s.Bpfprof("record", "-N", "-o", "thread.data", "-t", strconv.Itoa(int(spinner.tid)), testenv.Workload(t), "spin", "-for", "100ms")
	thread := read(t, s.Path("thread.data"))
	thread.want(t, "in the thread", in("main.spin"))
	thread.wantNone(t, "of another thread", func(s sample) bool { return s.tid != spinner.tid })

	w.Stop()
	if status := b.wait(); status != 0 {
		t.Errorf("when its process ends, the recorder exits with %d\n%s", status, &b.stderr)
	}
	read(t, b.path).wantComplete(t, true)
}

func TestDelay(t *testing.T) {
	s := samplingSandbox(t)
	s.Bpfprof("record", "-N", "-D", "3600000", testenv.Workload(t), "spin", "-for", "50ms")
	if r := read(t, s.Path("perf.data")); len(r.samples) > 0 {
		t.Errorf("%d samples before the delay was over", len(r.samples))
	}
	s.Bpfprof("record", "-N", "-D", "50", testenv.Workload(t), "spin", "-for", "500ms")
	read(t, s.Path("perf.data")).want(t, "named by a mapping from before the delay", in("main.spin"))
}

func TestEventsAndFields(t *testing.T) {
	s := samplingSandbox(t)
	s.Bpfprof("record", "-N", "-e", "{cpu-clock/freq=1000/,faults/period=1,name=touches/}:u", "-e", "task-clock:u", "-c", "2000000",
		"-P", "-d", "--sample-cpu", "-s", "-k", "boottime", "--call-graph", "dwarf", testenv.Workload(t), "spin", "-for", "100ms")
	r := read(t, s.Path("perf.data"))
	events := r.session.Header().Events
	if len(events) != 3 || events[0].GroupSize != 2 || events[1].Name != "touches" {
		t.Fatalf("got the events %+v", events)
	}
	const fields = perffile.SamplePeriod | perffile.SampleAddr | perffile.SampleCPU | perffile.SampleUserStack
	for i, period := range []uint64{1000, 1, 2000000} {
		if a := events[i].Attr; a.Period != period || a.SampleType&fields != fields || a.ClockID != 7 || a.Flags&perffile.FlagInheritStat == 0 {
			t.Errorf("%s has %+v", events[i].Name, a)
		}
		r.want(t, "of "+events[i].Name, func(s sample) bool { return s.event == events[i].Name })
	}
	r.wantNone(t, "in the kernel", func(s sample) bool { return s.inKernel })
	r.want(t, "unwound", func(s sample) bool { return s.symbol == "main.spin" && strings.Contains(s.stack, ";main.main;") })
}

func TestPartsOfStacks(t *testing.T) {
	s := bpfSandbox(t)
	for flag, want := range map[string][2]bool{"--user-callchains": {true, false}, "--kernel-callchains": {false, true}} {
		s.Bpfprof("record", "-N", "-g", flag, testenv.Workload(t), "brief", "-n", "1", "-life", "100ms")
		r := read(t, s.Path("perf.data"))
		has := func(frame string) bool {
			return r.count(func(s sample) bool { return s.programID != 0 && strings.Contains(s.stack, frame) }) > 0
		}
		if got := [2]bool{has(";main.main;"), has(";bpf_prog_test_run_skb;")}; got != want {
			t.Errorf("%s: user and kernel frames are present: %v, want %v", flag, got, want)
		}
	}
}

func TestMaxSize(t *testing.T) {
	s := samplingSandbox(t)
	result := s.TryBpfprof("record", "-N", "--no-bpf-event", "-g", "--max-size", "50K", testenv.Workload(t), "spin", "-for", "0")
	wantOnce(t, result.Stderr, "size limit of 50K")
	if size := len(readBytes(t, s.Path("perf.data"))); result.Status != 0 || size < 50<<10 {
		t.Errorf("status %d, %d bytes", result.Status, size)
	}
	read(t, s.Path("perf.data")).wantComplete(t, true)
}

func parts(s *testenv.Sandbox) []string {
	names, _ := filepath.Glob(s.Path("perf.data.[0-9]*"))
	return names
}

func TestSwitchOutput(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("known", "-for", "0")
	b := prepare(t, s, w, "-g", "--switch-output", "--switch-max-files", "2").start()
	for range 3 {
		b.awaitBPFSamples(200)
		before := parts(s)
		b.signal(syscall.SIGUSR2)
		eventually(t, "the next part", func() bool { return !slices.Equal(parts(s), before) })
	}
	b.awaitBPFSamples(200)
	b.end(interrupt)
	if _, err := os.Stat(b.path); len(parts(s)) != 2 || err == nil || strings.Count(b.stderr.String(), "Dump") != 4 {
		t.Fatalf("want only the last two of four parts, got %v\n%s", parts(s), &b.stderr)
	}
	for _, part := range parts(s) {
		r := read(t, part)
		r.wantComplete(t, true)
		r.wantHottest(t, programs.Known.Position("hot"))
		r.wantNone(t, "unnamed", func(s sample) bool { return s.comm != "workload" || unnamedKernel(s) })
		r.want(t, "called from user code", func(s sample) bool { return strings.Contains(s.stack, ";main.main;") })
	}
	wantPerfAgrees(t, s, parts(s)[1])
}

func TestSwitchOutputByTimeAndSize(t *testing.T) {
	w := samplingSandbox(t).StartWorkload("spin", "-for", "0")
	for _, limit := range []string{(100 * time.Millisecond).String(), "4K"} {
		s := testenv.New(t)
		b := prepare(t, s, w, "--no-bpf-event", "--switch-output="+limit).start()
		eventually(t, "three parts", func() bool { return len(parts(s)) >= 3 })
		b.end(interrupt)
		total := 0
		for _, part := range parts(s) {
			total += len(read(t, part).samples)
		}
		wantOnce(t, b.stderr.String(), "("+strconv.Itoa(total)+" samples)")
	}
}

func TestList(t *testing.T) {
	s := samplingSandbox(t)
	wantOnce(t, s.Bpfprof("list", "sw"), "cpu-clock", "page-faults OR faults")
	if got, want := s.Bpfprof("list", "--json", "*-clock"), `[{"EventName":"cpu-clock","EventType":"Software event"},{"EventName":"task-clock","EventType":"Software event"}]`; !strings.HasPrefix(got, want[:len(want)-1]) {
		t.Errorf("got %s", got)
	}
}

func TestCommandMayAskToDieWithItsParent(t *testing.T) {
	s := samplingSandbox(t)
	for _, flag := range []string{"-g", "-i"} {
		// The signal is asked for at once, and the parent is a thread of the recorder.
		for range 5 {
			s.Bpfprof("record", "-N", "--no-bpf-event", flag, testenv.Tool(t, "taskset"), "-c", "0", testenv.Tool(t, "setpriv"), "--pdeathsig", "KILL", "sleep", "0.02")
		}
	}
}

func TestScriptWithoutInterpreterLine(t *testing.T) {
	s := samplingSandbox(t)
	path := s.Write("job", []byte("echo \"$1\"\n"))
	if got := s.TryBpfprof("record", "-N", path, "two words"); got.Status != 1 || !strings.Contains(got.Stderr, "permission denied") {
		t.Errorf("a file that is not executable: got %+v", got)
	}
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
	if got := s.Bpfprof("record", "-N", path, "two words"); got != "two words\n" {
		t.Errorf("got %q", got)
	}
}

func TestFlagsThatLimitTheRecordingSaySo(t *testing.T) {
	s := samplingSandbox(t)
	w := s.StartWorkload("spin", "-wait")
	for _, test := range []struct {
		flags, phrase string
		status        int
	}{
		{"-e {cpu-clock,faults}:S", "children are not recorded", 0},
		{"-a -p " + pid(w), "override -a", 0},
		{"-F 100000000", "the most that kernel.perf_event_max_sample_rate allows", 0},
		{"-F 100000000 --strict-freq", "lower -F", 1},
		{"-b --call-graph lbr", "not both", 1},
		{"--call-graph dwarf --kernel-callchains", "needs --call-graph fp", 1},
	} {
		got := s.TryBpfprof(slices.Concat([]string{"record", "-N", "--no-bpf-event"}, strings.Fields(test.flags), []string{"true"})...)
		if wantOnce(t, got.Stderr, test.phrase); got.Status != test.status {
			t.Errorf("%s: exit status %d, want %d", test.flags, got.Status, test.status)
		}
	}
}
