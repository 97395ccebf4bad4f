//go:build linux

package record

import (
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

const interrupt = syscall.SIGINT

func keepAllCPUsBusy(s *testenv.Sandbox) {
	for range min(runtime.NumCPU(), 8) {
		s.StartWorkload("spin", "-for", "0")
	}
}

// saved returns how many of the loads have their code and lines in the recording.
func (r *recording) saved(loads []programs.Loaded) (n int) {
	for _, load := range loads {
		if p := r.session.Catalog().ByID(load.ID); p != nil && p.Name == load.Program && p.HasLineInfo() && len(p.Funcs[0].Code) == int(load.Sizes[0]) {
			n++
		}
	}
	return n
}

// wantRightNames checks each sample in BPF code against what the kernel told the loader.
func (r *recording) wantRightNames(t *testing.T, loads []programs.Loaded) {
	t.Helper()
	byID := map[uint32]programs.Loaded{}
	for _, load := range loads {
		byID[load.ID] = load
	}
	var latest uint32 // the programs ran one after the other
	r.wantNone(t, "in the wrong program", func(s sample) bool {
		load, ours := byID[s.programID]
		if !ours {
			return strings.Contains(s.symbol, "_brief_")
		}
		wrong := s.symbol != load.Symbol() || s.ip-load.Addrs[0] >= uint64(load.Sizes[0]) || load.ID < latest
		latest = load.ID
		return wrong
	})
}

func TestShortLivedPrograms(t *testing.T) {
	s := bpfSandbox(t)
	keepAllCPUsBusy(s)
	loads := programs.ParseLoaded(s.Bpfprof("record", "-N", "-F", "10000", testenv.Workload(t), "brief", "-n", "1000", "-life", "200us"))
	r := read(t, s.Path("perf.data"))
	if saved := r.saved(loads); len(loads) != 1000 || saved < 995 {
		t.Errorf("saved %d of %d programs, want 995\n%s", saved, len(loads), r.notes)
	}
	r.wantRightNames(t, loads)
	r.wantNone(t, "in unnamed kernel code", unnamedKernel)
	r.wantHottest(t, programs.Brief.Position("hot"))
}

func TestProgramsOfOtherProcesses(t *testing.T) {
	s := bpfSandbox(t)
	b := prepare(t, s, s.StartWorkload("spin", "-for", "0")).start()
	b.await("the start", func(r *recording) bool { return len(r.samples) > 0 })
	loads := programs.ParseLoaded(s.Output(testenv.Workload(t), "brief", "-n", "20", "-life", "20ms"))
	b.end(interrupt)
	if saved := read(t, b.path).saved(loads); saved != 20 {
		t.Errorf("saved %d of another process's 20 programs", saved)
	}
}

func TestNoBPFEvent(t *testing.T) {
	s := bpfSandbox(t)
	s.Bpfprof("record", "-N", "--no-bpf-event", testenv.Workload(t), "brief", "-n", "1", "-life", "100ms")
	if session := read(t, s.Path("perf.data")).session; len(session.Loads())+len(session.Catalog().All()) > 0 {
		t.Errorf("the recording has programs: %v", session.Loads())
	}
}

// While the recorder is stopped, the side-band rings overflow. A program that is
// loaded after that has no record at all.
func TestLostSideBand(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("known", "-for", "0", "-wait")
	doomed := s.StartWorkload("hold", "-n", "1", "-for", "0")
	b := prepare(t, s, w).start()
	b.await("the start", func(r *recording) bool { return r.saved(doomed.Loaded()) == 1 })
	b.freeze()
	taskset := testenv.Tool(t, "taskset")
	s.Output(taskset, "-c", "0", testenv.Workload(t), "brief", "-n", "900", "-life", "0")
	s.Output(taskset, "-a", "-p", "-c", "0", pid(w))
	s.Output(taskset, "-a", "-p", "-c", "0", pid(doomed))
	doomed.Stop()
	w.Release()
	b.signal(syscall.SIGCONT)
	b.awaitBPFSamples(200)
	b.end(interrupt)

	r := read(t, b.path)
	r.wantHottest(t, programs.Known.Position("hot"))
	r.wantNone(t, "in unnamed kernel code", unnamedKernel)
	for _, text := range []string{b.stderr.String(), r.notes} {
		wantOnce(t, text, "side-band records about BPF programs")
	}
	wantOnce(t, b.stderr.String(), "missed the code of")
	if strings.Contains(r.notes, "missed the code of") {
		t.Errorf("readers warn of programs that have no sample:\n%s", r.notes)
	}
	for _, load := range r.session.Loads() {
		if load.ID == doomed.Loaded()[0].ID && load.UnloadedAt == 0 {
			t.Error("a program whose unload was lost is still taken for loaded")
		}
	}
}

func TestLostSamples(t *testing.T) {
	s := samplingSandbox(t)
	w := s.StartWorkload("spin", "-for", "0")
	b := prepare(t, s, w, "-m", "1").start()
	b.await("the start", func(r *recording) bool { return len(r.samples) > 0 })
	b.freeze()
	letRun(t, w, 300*time.Millisecond)
	w.Stop() // so no record follows that could report the loss
	b.end(syscall.SIGCONT)
	r := read(t, b.path)
	if lost := r.session.Totals().Lost(); lost < 500 {
		t.Errorf("%d samples count as lost, of more than 1000", lost)
	}
	wantOnce(t, b.stderr.String(), "raise -m, lower -F")
	wantOnce(t, s.TryBpfprof("report", "--stdio").Stderr, "the kernel lost")
}

// An output that takes nothing must not keep the recorder from catching programs.
func TestStalledOutput(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("spin", "-for", "0")
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	b := prepare(t, s, w, "-o", "-", "--call-graph", "dwarf,16384", "-F", "10000", "-m", "1M")
	b.cmd.Stdout = writer
	b.start()
	writer.Close()
	stream := make([]byte, 8)
	if _, err := reader.Read(stream); err != nil {
		t.Fatal(err)
	}
	letRun(t, w, 400*time.Millisecond) // 60 MB of samples
	loads := programs.ParseLoaded(s.Output(testenv.Workload(t), "brief", "-n", "1000", "-life", "200us"))
	b.signal(interrupt)
	rest, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	b.wait()

	r := read(t, s.Write("pipe.data", slices.Concat(stream, rest)))
	if saved := r.saved(loads); saved < 995 || r.session.Totals().Lost() == 0 || strings.Contains(b.stderr.String(), "side-band") {
		t.Errorf("want only samples lost; saved %d of 1000 programs\n%s", saved, &b.stderr)
	}
}
