//go:build linux

package record

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/usym"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func TestBesideOtherListeners(t *testing.T) {
	t.Parallel()
	g := guest{Guest: testenv.LeakyGuest}
	g.Need(t)
	s := testenv.New(t)
	g.Disk = filepath.Dir(buildWaits(t, s, g.Arch))
	g.Files = append(scripts("listeners.sh"), testenv.Perf61(t), testenv.Tool(t, "unshare"))
	g.result = g.Run(t, "listeners.sh")

	t.Run("perf is unharmed", func(t *testing.T) {
		g.step(t, "perf-app", "0")
		g.step(t, "perf-loads", "0")
		report := s.Run(testenv.Perf61(t), "script", "-F", "time,tid", "--show-bpf-events", "-i", filepath.Join(g.result.Out, "perf-loads.data"))
		loads := 0
		for line := range strings.Lines(report.Stdout) {
			if strings.Contains(line, "_brief_") && strings.Contains(line, "flags 0x0") && !strings.Contains(line, " 0.000000:") {
				loads++
			}
		}
		if report.Status != 0 || loads != 40 {
			t.Errorf("perf reads %d of 40 loads with their time, and exits with %d:\n%s", loads, report.Status, report.Stderr)
		}
	})
	trueID := buildIDOf(t, s, s.Path("waits"))
	for _, name := range []string{"older", "older-perf"} {
		t.Run(name, func(t *testing.T) {
			r := g.recording(t, name)
			unknown := r.count(func(s sample) bool { return s.inKernel && s.kind == resolve.KindUnknown })
			if named := r.count(func(s sample) bool { return s.programID != 0 }); named < 50 || unknown > named/50 {
				t.Errorf("%d samples are in programs and %d in unknown kernel code\n%s", named, unknown, r.notes)
			}
			r.want(t, "in the program on the disk", func(s sample) bool { return s.object == "waits" })
			r.wantNone(t, "under a false build id", func(s sample) bool { return s.object == "waits" && s.buildID != "" && s.buildID != trueID })
		})
	}
	t.Run("a command's loads have their thread", func(t *testing.T) {
		r := g.recording(t, "command")
		r.want(t, "on a line", onBriefLine)
		for _, load := range r.session.Loads() {
			if load.Name() == "brief_0" && (load.Loader == nil || load.Loader.Comm != "workload") {
				t.Errorf("the loader is %+v", load.Loader)
			}
		}
	})
	t.Run("the recorder does not profile itself", func(t *testing.T) {
		r := g.recording(t, "quiet")
		r.wantNone(t, "in reading the kernel's symbols", func(s sample) bool { return strings.Contains(s.stack, ";update_iter;") })
		if cpus, ok := r.session.WholeMachine(); cpus != 2 || !ok {
			t.Errorf("the recording covers %d CPUs: %v", cpus, ok)
		}
	})
	t.Run("time namespace", func(t *testing.T) {
		r := g.recording(t, "namespace")
		r.want(t, "on a line", onBriefLine)
		after, _ := strconv.ParseInt(strings.TrimSpace(g.result.File("date.out")), 10, 64)
		if wall, _ := r.session.Header().WallTime(r.samples[0].time); time.Unix(after, 0).Sub(wall).Abs() > time.Hour {
			t.Errorf("the first sample is dated %v, and the recording ended at %v", wall, time.Unix(after, 0))
		}
	})
	t.Run("no cgroup controller", func(t *testing.T) { g.recording(t, "cgroups", "perf_event controller is off") })
	t.Run("waits of an ordinary user", func(t *testing.T) {
		g.step(t, "off-cpu-nobody", "1", "kernel.perf_event_paranoid=1")
	})
}

func buildIDOf(t *testing.T, s *testenv.Sandbox, path string) string {
	_, rest, _ := strings.Cut(s.Output(testenv.Tool(t, "readelf"), "-n", path), "Build ID: ")
	return strings.Fields(rest)[0]
}

func TestEveryKernel(t *testing.T) {
	testenv.NeedAllGuests(t)
	for _, machine := range testenv.AllGuests {
		t.Run(machine.String(), func(t *testing.T) {
			t.Parallel()
			g, s := guest{Guest: machine}, testenv.New(t)
			g.Files = append(scripts("kernels.sh"), buildWaits(t, s, g.Arch))
			hasSchedulers := g.Kernel == testenv.NewestGuest.Kernel
			if hasSchedulers {
				source := testenv.Root(t, "test", "record", "testdata", "scheduler.bpf.c")
				s.Output(testenv.Tool(t, "clang"), "-O2", "-g", "-target", "bpf", "-c", source, "-o", "scheduler.bpf.o")
				g.Files = append(g.Files, s.Path("scheduler.bpf.o"), testenv.Build(t, "test/record/scheduler", g.Arch))
			}
			g.result = g.Run(t, "kernels.sh")

			g.recording(t, "memlock").want(t, "on a line", onBriefLine)
			hot := programs.Known.Position("hot")
			g.recording(t, "known").wantHottest(t, hot)
			g.wantOutput(t, "report", "known")
			g.wantOutput(t, "annotate", hot)
			g.wantOutput(t, "top", `"known"`)
			g.wantOutput(t, "demo", "flows.bpf.c:")
			g.step(t, "demo", "0", "recorded it for a second")
			s.Write("work/waits", readBytes(t, s.Path("waits")))
			for _, name := range []string{"waits", "all-waits"} {
				g.step(t, name, "0")
				r := readWith(t, filepath.Join(g.result.Out, name+".data"), resolve.Options{User: usym.Options{Symfs: s.Dir}})
				checkWaits(t, r, g.result.File(name+".out"))
			}
			if hasSchedulers {
				g.checkScheduler(t)
			}
		})
	}
}

func (g guest) wantOutput(t *testing.T, name string, phrases ...string) {
	t.Helper()
	g.step(t, name, "0")
	for _, phrase := range phrases {
		if out := g.result.File(name + ".out"); !strings.Contains(out, phrase) {
			t.Errorf("%s does not print %q:\n%s", name, phrase, out)
		}
	}
}

func (g guest) checkScheduler(t *testing.T) {
	g.wantOutput(t, "scheduler", "fifo")
	r := g.recording(t, "scheduler")
	r.want(t, "in the scheduler, called by fork", func(s sample) bool {
		return strings.HasPrefix(s.line, "scheduler.bpf.c:") && strings.Contains(s.stack, ";copy_process;")
	})
	if stats, _ := r.session.Catalog().RunStats(r.program(t, "fifo_running").ID); stats.Runs < 300 {
		t.Errorf("fifo_running ran %d times for 300 processes", stats.Runs)
	}
	g.wantOutput(t, "scheduler-report", "fifo_init_task", "fifo_running", "sched_ext")
	g.wantOutput(t, "scheduler-annotate", "// @hot")
}
