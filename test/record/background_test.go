//go:build linux

package record

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// A background is a recorder that a test disturbs while it runs.
type background struct {
	t      testing.TB
	cmd    *exec.Cmd
	path   string
	stderr strings.Builder
}

// prepare returns a recorder of a running workload, to be started.
func prepare(t testing.TB, s *testenv.Sandbox, w *testenv.Running, flags ...string) *background {
	args := append([]string{"record", "-N", "-p", pid(w)}, flags...)
	b := &background{t: t, cmd: s.Command(testenv.Bpfprof(t), args...), path: s.Path("perf.data")}
	b.cmd.Stderr = &b.stderr
	return b
}

func (b *background) start() *background {
	b.t.Helper()
	if err := b.cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	return b
}

// await reads the growing file until it satisfies ready.
func (b *background) await(what string, ready func(*recording) bool) (r *recording) {
	b.t.Helper()
	eventually(b.t, what, func() bool {
		r, _ = parse(b.path)
		return r != nil && ready(r)
	})
	return r
}

func (b *background) awaitBPFSamples(n int) *recording {
	b.t.Helper()
	return b.await("samples in BPF code", func(r *recording) bool {
		return r.count(func(s sample) bool { return s.programID != 0 }) >= n
	})
}

func (b *background) signal(signal syscall.Signal) {
	b.t.Helper()
	if err := b.cmd.Process.Signal(signal); err != nil {
		b.t.Fatal(err)
	}
}

// freeze stops every thread of the recorder.
func (b *background) freeze() {
	b.t.Helper()
	b.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(b.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		b.t.Fatalf("the recorder did not stop: %v, %v", status, err)
	}
}

// end sends a signal and returns the exit status.
func (b *background) end(signal syscall.Signal) int {
	b.t.Helper()
	b.signal(signal)
	return b.wait()
}

func (b *background) wait() int {
	b.t.Helper()
	_ = b.cmd.Wait() // the status says enough
	if strings.Contains(b.stderr.String(), "goroutine ") {
		b.t.Fatalf("the recorder crashed:\n%s", &b.stderr)
	}
	return b.cmd.ProcessState.ExitCode()
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// cpuTime returns how long a process's threads have run.
func cpuTime(t testing.TB, pid int) time.Duration {
	t.Helper()
	stat := string(readBytes(t, "/proc/"+strconv.Itoa(pid)+"/stat"))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * 10 * time.Millisecond
}

// letRun returns once a workload has used that much more CPU time.
func letRun(t testing.TB, w *testenv.Running, d time.Duration) {
	t.Helper()
	start := cpuTime(t, w.PID)
	eventually(t, "the workload to run", func() bool { return cpuTime(t, w.PID)-start >= d })
}

func bpfSandbox(t testing.TB) *testenv.Sandbox {
	t.Helper()
	testenv.NeedBPF(t)
	return testenv.New(t)
}

func samplingSandbox(t testing.TB) *testenv.Sandbox {
	t.Helper()
	testenv.NeedSampling(t)
	return testenv.New(t)
}

func pid(w *testenv.Running) string { return strconv.Itoa(w.PID) }
