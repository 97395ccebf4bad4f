package testenv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// hangLimit ends a command that hangs. No test may rely on it for timing.
const hangLimit = 4 * time.Minute

// startEnv is taken before any test can change it.
var startEnv = os.Environ()

// Sandbox runs commands in a directory of their own, with a private HOME and none of
// the user's settings.
type Sandbox struct {
	Dir string   // the working directory, and HOME
	Env []string // later entries win
	t   testing.TB
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 after a signal
}

// New returns a sandbox that is removed when the test ends.
func New(t testing.TB) *Sandbox {
	t.Helper()
	dir := t.TempDir()
	env := []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "TZ=UTC", "PERF_CONFIG_NOSYSTEM=1"}
	return &Sandbox{Dir: dir, Env: env, t: t}
}

// Path returns the absolute path of a file in the sandbox.
func (s *Sandbox) Path(name string) string {
	return filepath.Join(s.Dir, name)
}

// Write creates a file in the sandbox and returns its absolute path.
func (s *Sandbox) Write(name string, content []byte) string {
	s.t.Helper()
	path := s.Path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// Command prepares a command, which is killed when the test ends.
func (s *Sandbox) Command(path string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), hangLimit)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.Dir, slices.Clone(s.Env), 10*time.Second
	return cmd
}

// Run runs a command, whatever its exit status.
func (s *Sandbox) Run(path string, args ...string) Result {
	s.t.Helper()
	return Run(s.t, s.Command(path, args...))
}

// Output runs a command that must succeed, and returns its standard output.
func (s *Sandbox) Output(path string, args ...string) string {
	s.t.Helper()
	r := s.Run(path, args...)
	if r.Status != 0 {
		s.t.Fatalf("%s %s: exit status %d\n%s", filepath.Base(path), strings.Join(args, " "), r.Status, r.Stderr)
	}
	return r.Stdout
}

// Bpfprof runs a bpfprof command that must succeed, and returns its standard output.
func (s *Sandbox) Bpfprof(args ...string) string {
	s.t.Helper()
	return s.Output(Bpfprof(s.t), args...)
}

// TryBpfprof runs a bpfprof command, whatever its exit status.
func (s *Sandbox) TryBpfprof(args ...string) Result {
	s.t.Helper()
	return s.Run(Bpfprof(s.t), args...)
}

// Run runs cmd and collects the streams that are not redirected. A Go panic fails the test.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	if strings.Contains(stderr.String(), "\ngoroutine ") {
		t.Fatalf("%s crashed:\n%s", cmd, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}
