//go:build linux

package record

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// The event never fires, so all that the ring loses while the recorder is stopped is about processes.
func TestLostRecordsAreNotLostSamples(t *testing.T) {
	s := samplingSandbox(t)
	const storm = `kill -STOP $PPID; for i in $(seq 100); do /bin/true; done; kill -CONT $PPID; sleep 0.5; /bin/true`
	result := s.TryBpfprof("record", "-N", "-m", "1", "-e", "alignment-faults", "-c", "1", "--", "sh", "-c", storm)
	r := read(t, s.Path("perf.data"))
	if r.session.Header().Events[0].Attr.ReadFormat&perffile.ReadLost == 0 {
		t.Skip("needs Linux 6.0, where each event counts its own losses")
	}
	wantOnce(t, result.Stderr, "records about processes")
	wantOnce(t, r.notes, "records about processes")
	if lost := r.session.Totals().Lost(); lost != 0 || strings.Contains(result.Stderr, "samples (") {
		t.Errorf("%d samples count as lost:\n%s", lost, result.Stderr)
	}
}

func TestCPUTimeThatNoSampleCovers(t *testing.T) {
	s := bpfSandbox(t)
	// No thread lives to its first tick.
	s.Bpfprof("record", "-N", "-e", "cpu-clock", "-F", "99", "--", buildWaits(t, s, runtime.GOARCH), "brief")
	r := read(t, s.Path("perf.data"))
	wantOnce(t, strings.Join(r.session.TimeNotes(), "\n"), "of CPU time that the kernel reports")

	s.Bpfprof("record", "-N", "-e", "cpu-clock", "--", testenv.Workload(t), "spin", "-for", "400ms")
	r = read(t, s.Path("perf.data"))
	account := r.session.CPUTime(r.session.Header().Events[0])
	if scaled := time.Duration(float64(account.Sampled) * account.Scale()); scaled < 300*time.Millisecond || account.Reported < 400e6 {
		t.Errorf("400 ms of work count as %v: %+v", scaled, account)
	}
	if _, ok := r.session.WholeMachine(); ok {
		t.Error("a command passes for the whole machine")
	}
}

// However long a round takes, it must not prolong the sampling.
func TestSamplesEndWithTheCommand(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("spin", "-for", "0")
	b := prepare(t, s, w, "-o", "-", "--", "sh", "-c", "sleep 0.05; touch ended")
	// While nobody reads, the recorder cannot finish a round.
	reader, writer := fullPipe(t)
	b.cmd.Stdout = writer
	b.start()
	writer.Close()
	eventually(t, "the command to end", func() bool { return exists(s.Path("ended")) })
	letRun(t, w, 500*time.Millisecond)
	resumed := perfevent.Now(unix.CLOCK_MONOTONIC)
	letRun(t, w, 200*time.Millisecond)
	stream, err := io.ReadAll(reader)
	if b.wait() != 0 || err != nil {
		t.Fatalf("%v\n%s", err, &b.stderr)
	}
	r := read(t, s.Write("pipe.data", bytes.TrimLeft(stream, "\x00")))
	r.wantNone(t, "from long after the command", func(s sample) bool { return s.time > resumed })
}

// fullPipe returns a pipe that is filled with zeros.
func fullPipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	size, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
	if err == nil {
		_, err = writer.Write(make([]byte, size))
	}
	if err != nil {
		t.Fatal(err)
	}
	return reader, writer
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
