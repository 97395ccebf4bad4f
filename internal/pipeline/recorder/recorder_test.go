//go:build linux

package recorder

import (
	"cmp"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// A digest is what a reader found in one output.
type digest struct {
	times         []uint64
	hot, nameless atomic.Int64
	rounds        atomic.Int64
}

func (d *digest) read(input io.Reader) error {
	reader, err := perffile.NewReader(input)
	if err != nil {
		return err
	}
	defer reader.Close()
	session, err := resolve.NewSession(reader, resolve.Options{})
	if err != nil {
		return err
	}
	return session.Run(resolve.Handler{
		Round: func() error { d.rounds.Add(1); return nil },
		Sample: func(s *resolve.Sample) error {
			d.times = append(d.times, s.Time)
			if s.Leaf.Object.Kind == resolve.KindUnknown || s.Thread.Comm != "workload" {
				d.nameless.Add(1)
			} else if line, _ := s.Leaf.Line(); line.String() == programs.Known.Position("hot") {
				d.hot.Add(1)
			}
			return nil
		},
	})
}

func readFile(t *testing.T, path string) *digest {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var d digest
	if err := d.read(file); err != nil || d.nameless.Load() > 0 {
		t.Fatalf("%s: %d samples without a name, error %v", path, d.nameless.Load(), err)
	}
	return &d
}

// startLive starts a recording with a reader on its stream. finish ends both.
func startLive(t *testing.T, options Options) (r *Recorder, live *digest, finish func()) {
	t.Helper()
	reader, writer := io.Pipe()
	options.Stream = writer
	r, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Stop)
	live, done := &digest{}, make(chan error)
	go func() { done <- live.read(reader) }()
	return r, live, func() {
		t.Helper()
		r.Stop()
		if err := cmp.Or(r.Wait(), writer.Close(), <-done); err != nil {
			t.Fatal(err)
		}
	}
}

func awaitMore(t *testing.T, counter *atomic.Int64, more int64) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for goal := counter.Load() + more; counter.Load() < goal; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("stuck at %d of %d", counter.Load(), goal)
		}
	}
}

func TestPartsHoldWhatTheStreamHolds(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	var parts []string
	r, live, finish := startLive(t, Options{
		Target:   Target{PIDs: []int{s.StartWorkload("known", "-for", "0").PID}},
		File:     s.Path("flight.data"),
		Rotation: Rotation{Enabled: true, Finished: func(path string) { parts = append(parts, path) }},
	})
	for range 3 {
		awaitMore(t, &live.hot, 100)
		r.Rotate()
	}
	finish()
	var times []uint64
	var hot int64
	for _, part := range parts {
		d := readFile(t, part)
		times, hot = append(times, d.times...), hot+d.hot.Load()
	}
	slices.Sort(times)
	if len(parts) < 3 || !slices.IsSorted(parts) || !slices.Equal(times, live.times) || hot != live.hot.Load() || r.Stats().Samples != uint64(len(times)) {
		t.Errorf("%v have %d samples, %d on the hot line; the stream has %d and %d", parts, len(times), hot, len(live.times), live.hot.Load())
	}
}

func TestSaveHistory(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("known", "-for", "0", "-wait")
	r, live, finish := startLive(t, Options{Target: Target{PIDs: []int{w.PID}}, History: time.Second})
	w.Release()
	awaitMore(t, &live.hot, 1)
	time.Sleep(1500 * time.Millisecond) // so that the load, and the first samples, are no longer part of it
	awaitMore(t, &live.hot, 100)
	if err := r.SaveHistory(s.Path("recent.data")); err != nil {
		t.Fatal(err)
	}
	finish()
	saved := readFile(t, s.Path("recent.data"))
	if saved.hot.Load() == 0 || saved.times[0] <= live.times[0] {
		t.Errorf("want only later samples, with their lines; got %d of %d, %d on the hot line", len(saved.times), len(live.times), saved.hot.Load())
	}
}

func TestIdleStreamKeepsItsRounds(t *testing.T) {
	testenv.NeedSampling(t)
	w := testenv.New(t).StartWorkload("spin", "-wait")
	_, live, finish := startLive(t, Options{Target: Target{PIDs: []int{w.PID}}, NoBPF: true})
	awaitMore(t, &live.rounds, 4)
	finish()
}

func TestNothingOutlivesARecording(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	record := func() (descriptors int) {
		for _, command := range []string{testenv.Workload(t), s.Write("not-executable", nil)} {
			r, err := Start(Options{
				Target: Target{Command: s.Command(command, "brief", "-n", "20")}, File: s.Path("perf.data"),
				Sampling: perfevent.Settings{Frequency: 100},
			})
			if err == nil {
				err = r.Wait()
			}
			if (err == nil) != (command == testenv.Workload(t)) {
				t.Fatalf("%s: %v", command, err)
			}
		}
		return len(numberedEntries("/proc/self/fd"))
	}
	descriptors := record() // the runtime keeps a few from its first use of each thing
	goroutines := runtime.NumGoroutine()
	record()
	// A start that fails does not wait for the reading of kallsyms that it began.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		open := numberedEntries("/proc/self/fd")
		if len(open) <= descriptors && runtime.NumGoroutine() <= goroutines {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d descriptors and %d goroutines have become %d and %d", descriptors, goroutines, len(open), runtime.NumGoroutine())
		}
	}
}

func TestStateLetsGoOfTheDead(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	var output strings.Builder
	command := s.Command(testenv.Workload(t), "churn", "-for", "500ms")
	command.Stdout = &output
	r, err := Start(Options{Target: Target{Command: command}, File: s.Path("perf.data"), Rotation: Rotation{Enabled: true}})
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Wait(); err != nil {
		t.Fatal(err)
	}
	state := r.editor.state
	state.apply(&batch{})
	loads := programs.ParseLoaded(output.String())
	// The last ones outlive the recording, and so may some that another recorder is reading.
	remembered := slices.DeleteFunc(slices.Clone(loads), func(p programs.Loaded) bool {
		_, loaded := state.loads[p.ID]
		return !loaded && state.catalog.ByID(p.ID) == nil && r.editor.programs.lookup(p.ID) == nil
	})
	if len(remembered) > len(loads)/2 {
		t.Errorf("%d of %d programs are still remembered", len(remembered), len(loads))
	}
	delete(state.processes.byPID, kernelPID)
	for _, pid := range r.editor.loaders { // other processes that loaded programs, and still run
		delete(state.processes.byPID, pid)
	}
	if len(state.processes.byPID) > 0 {
		t.Errorf("%d processes are still remembered", len(state.processes.byPID))
	}
}
