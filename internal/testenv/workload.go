package testenv

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// Running is a workload in the background.
type Running struct {
	PID int

	sandbox *Sandbox
	cmd     *exec.Cmd
	output  string // the file that has its stdout and stderr
	exited  chan struct{}
}

// StartWorkload starts test/workload and returns once its programs are loaded, or with
// -wait, once it waits for Release. It is killed when the test ends.
func (s *Sandbox) StartWorkload(args ...string) *Running {
	s.t.Helper()
	cmd := exec.Command(Workload(s.t), args...)
	output, err := os.CreateTemp(s.t.TempDir(), "workload")
	if err != nil {
		s.t.Fatal(err)
	}
	defer output.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Dir, s.Env, output, output
	dieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	r := &Running{PID: cmd.Process.Pid, sandbox: s, cmd: cmd, output: output.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait reads the status
		close(r.exited)
	}()
	s.t.Cleanup(r.Stop)
	r.Await(programs.Ready, programs.Waiting)
	return r
}

// Release lets a workload that was started with -wait load its programs, and waits for that.
func (r *Running) Release() {
	r.sandbox.t.Helper()
	if err := r.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		r.sandbox.t.Fatal(err)
	}
	r.Await(programs.Ready)
}

// Await returns once the workload has printed one of the lines.
func (r *Running) Await(lines ...string) {
	r.sandbox.t.Helper()
	deadline := time.After(hangLimit)
	for ended := false; ; {
		output := r.printed()
		for _, line := range lines {
			if strings.Contains("\n"+output, "\n"+line+"\n") {
				return
			}
		}
		if ended {
			r.sandbox.t.Fatalf("%s never printed %q:\n%s", r.cmd, lines, output)
		}
		select {
		case <-r.exited:
			ended = true
		case <-deadline:
			ended = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Loaded returns the programs that the workload has loaded so far.
func (r *Running) Loaded() []programs.Loaded {
	return programs.ParseLoaded(r.printed())
}

// Stop kills the workload, which unloads its programs.
func (r *Running) Stop() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.exited
}

func (r *Running) printed() string {
	b, err := os.ReadFile(r.output)
	if err != nil {
		r.sandbox.t.Fatal(err)
	}
	return string(b)
}
