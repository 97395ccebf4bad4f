package record_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/record"
)

// The examples have no fixed output, and end the test binary if they fail.
func TestExamplesRun(t *testing.T) {
	testenv.NeedSampling(t)
	t.Chdir(t.TempDir())
	Example()
	if _, err := os.Stat("perf.data"); err != nil {
		t.Error(err)
	}
	Example_live()
}

func TestStopLeavesTheCommandRunning(t *testing.T) {
	testenv.NeedSampling(t)
	command := exec.Command("sh", "-c", "read line; exit 3")
	input, _ := command.StdinPipe()
	recording, err := record.Start(record.Options{Command: command, File: filepath.Join(t.TempDir(), "perf.data")})
	if err != nil {
		t.Fatal(err)
	}
	if err := recording.Stop(); err != nil {
		t.Error(err)
	}
	input.Close()
	if err := recording.Wait(); err != nil || command.ProcessState.ExitCode() != 3 {
		t.Errorf("%v, %v", err, command.ProcessState)
	}
}

func TestBadOptionsChangeNothing(t *testing.T) {
	dir, self := t.TempDir(), []int{os.Getpid()}
	file := filepath.Join(dir, "perf.data")
	for want, opts := range map[string]record.Options{
		"no target":      {File: file},
		"no destination": {PIDs: self},
		"no-such-event":  {PIDs: self, File: file, Events: "no-such-event"},
		"guesswork":      {PIDs: self, File: file, CallGraph: "guesswork"},
		"not both":       {PIDs: self, File: file, Frequency: 1, Period: 1},
	} {
		if _, err := record.Start(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("they left %v", files)
	}
}
