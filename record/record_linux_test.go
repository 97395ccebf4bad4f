package record_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/perfdata"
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
	} {
		if _, err := record.Start(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("they left %v", files)
	}
}

func TestOptionsShapeTheRecording(t *testing.T) {
	testenv.NeedSampling(t)
	var notes []string
	stream := new(bytes.Buffer)
	recording, err := record.Start(record.Options{
		Command: exec.Command("true"), Events: "page-faults/period=1/,cpu-clock", Frequency: 1 << 40,
		Stream: stream, Compression: 1, Notify: func(note string) { notes = append(notes, note) },
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := recording.Wait(); err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(stream.Bytes(), []byte("\x28\xb5\x2f\xfd")) {
		t.Error("the stream has no zstd frame")
	}
	r, err := perfdata.NewReader(stream)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if events := r.Header().Events; len(events) != 2 || events[0].Period != 1 || events[1].Frequency == 0 {
		t.Errorf("the events are %+v", events)
	}
	var samples uint64
	for rec, err := range r.Records() {
		if err != nil {
			t.Fatal(err)
		}
		if _, ok := rec.Body.(*perfdata.Sample); ok {
			samples++
		}
	}
	if stats := recording.Stats(); stats.Samples != samples || samples == 0 {
		t.Errorf("%+v, and the stream has %d samples", stats, samples)
	}
	if !strings.Contains(strings.Join(notes, "\n"), "kernel.perf_event_max_sample_rate") {
		t.Errorf("no note says that the frequency was lowered: %q", notes)
	}
}

func TestStalledStreamLosesSamplesAndCountsThem(t *testing.T) {
	testenv.NeedSampling(t)
	// Each sample has 64 KB of stack, so a few hundred fill every buffer.
	command := exec.Command(testenv.Workload(t), "spin", "-for", "1s")
	ended, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	stream, input := io.Pipe()
	recording, err := record.Start(record.Options{Command: command, Events: "cpu-clock:u", CallGraph: "dwarf,65528", Stream: input})
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, ended) // it ends with the command, one way or another
	go func() { input.CloseWithError(recording.Wait()) }()
	r, err := perfdata.NewReader(stream)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var found record.Stats
	for rec, err := range r.Records() {
		if err != nil {
			t.Fatal(err)
		}
		switch body := rec.Body.(type) {
		case *perfdata.Sample:
			found.Samples++
		case *perfdata.Lost:
			found.LostSamples += body.Count
		}
	}
	// A lost record about a mapping is in the stream's count, and is no sample.
	if got := recording.Stats(); got.Samples != found.Samples || got.LostSamples == 0 || got.LostSamples > found.LostSamples {
		t.Errorf("got %+v, and the stream has %+v", got, found)
	}
}
