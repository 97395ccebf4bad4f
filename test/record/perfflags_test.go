//go:build linux

package record

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// controlScript names each phase by the command that does its work.
const controlScript = `
say() { echo "$1" >&3 && read -r reply <&4 && [ "$reply" = ack ] || exit 9; }
work() { ln -sf "$WORKLOAD" "$1" && "./$1" spin -for 50ms >/dev/null; }
work first
say enable; work second
say disable; work third
say nonsense; say ping
say 'enable cpu-clock:u'; work fourth
say stop; work fifth
exec sleep 100`

func TestControl(t *testing.T) {
	for name, c := range map[string]struct {
		flags   string
		sampled []string
	}{
		"fifo":       {"-D -1 --control fifo:ctl,ack", []string{"second", "fourth"}},
		"descriptor": {"--control fd:3,4", []string{"first", "second", "fourth"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := samplingSandbox(t)
			s.Env = append(s.Env, "WORKLOAD="+testenv.Workload(t))
			s.Write("script", []byte(controlScript))
			result := s.Run("/bin/sh", "-c", fmt.Sprintf("mkfifo ctl ack; exec %s record -N -e cpu-clock:u %s -- bash script 3<>ctl 4<>ack",
				testenv.Bpfprof(t), c.flags))
			if result.Status != 0 {
				t.Fatalf("%+v", result)
			}
			wantOnce(t, result.Stderr, "events disabled", `unknown command "nonsense"`)
			r := read(t, s.Path("perf.data"))
			for _, phase := range []string{"first", "second", "third", "fourth", "fifth"} {
				if got := r.count(func(s sample) bool { return s.comm == phase }); got > 0 != slices.Contains(c.sampled, phase) {
					t.Errorf("the %s phase has %d samples", phase, got)
				}
			}
		})
	}
}

func TestOverwrite(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("known", "-for", "0")
	b := prepare(t, s, w, "--overwrite", "--switch-output", "-m", "4", "-e", "cpu-clock", "--", "sh", "-c", "touch started; exec sleep 1000").start()
	parts := func() []string {
		names, _ := filepath.Glob(s.Path("perf.data*"))
		return names
	}
	eventually(t, "the start", func() bool { return exists(s.Path("started")) })
	letRun(t, w, 200*time.Millisecond)
	early := perfevent.Now(unix.CLOCK_MONOTONIC)
	// Enough to fill the rings of all CPUs twice.
	letRun(t, w, 500*time.Millisecond+time.Duration(runtime.NumCPU())*200*time.Millisecond)
	if len(parts()) > 0 {
		t.Errorf("%v exist before the signal", parts())
	}
	b.signal(syscall.SIGUSR2)
	eventually(t, "the first part", func() bool { return len(parts()) == 1 && parts()[0] != s.Path("perf.data") })
	letRun(t, w, 100*time.Millisecond)
	b.end(interrupt)

	if len(parts()) != 2 {
		t.Fatalf("the parts are %v\n%s", parts(), &b.stderr)
	}
	total := 0
	for _, part := range parts() {
		r := read(t, part)
		r.wantComplete(t, true)
		r.wantHottest(t, programs.Known.Position("hot"))
		r.wantNone(t, "older than they should be", func(s sample) bool { return s.time < early })
		early = r.samples[0].time + 1
		total += len(r.samples)
	}
	wantOnce(t, b.stderr.String(), fmt.Sprintf("(%d samples)", total))
}

func TestNamespaces(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("spin", "-for", "0")
	var ours syscall.Stat_t
	if err := syscall.Stat("/proc/self/ns/net", &ours); err != nil {
		t.Fatal(err)
	}
	for _, target := range [][]string{{"-p", pid(w), "true"}, {"sh", "-c", "/bin/true; :"}} {
		s.Bpfprof(append([]string{"record", "-N", "--namespaces"}, target...)...)
		script := s.Output(testenv.Perf61(t), "script", "--show-namespace-events")
		if want := fmt.Sprintf("net: %d/%#x", ours.Dev, ours.Ino); !strings.Contains(script, want) {
			t.Errorf("with %v, perf does not show %q:\n%.500s", target, want, script)
		}
	}
}

func TestBuildIDsInMappingsWithoutCopies(t *testing.T) {
	s := samplingSandbox(t)
	s.Bpfprof("record", "-B", "--buildid-mmap", "--", testenv.Workload(t), "spin", "-for", "50ms")
	r := read(t, s.Path("perf.data"))
	r.want(t, "in a binary with a build id", func(s sample) bool { return s.object == "workload" && s.buildID != "" })
	if _, err := os.Stat(s.Path(".debug")); err == nil {
		t.Error("-B copied binaries")
	}
}

func TestFlagsThatCannotWork(t *testing.T) {
	s := samplingSandbox(t)
	for flags, cause := range map[string]string{
		"--all-user -e cpu-clock:k":       "--all-user",
		"--all-kernel -e cpu-clock:u":     "--all-kernel",
		"--no-period":                     "fixed period",
		"-D -1":                           "--control",
		"--control fifo:missing":          "mkfifo",
		"--control fd:77":                 "not open",
		"--control ctl":                   "fifo:CONTROL",
		"--overwrite --switch-output=10M": "not at a size",
		"--overwrite -o /dev/null":        "needs a file",
		"--off-cpu --call-graph no":       "needs call stacks",
		"--no-buildid-mmap":               "-B",
	} {
		result := s.TryBpfprof(slices.Concat([]string{"record"}, strings.Fields(flags), []string{"true"})...)
		if result.Status != 1 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("%s: %+v", flags, result)
		}
	}
	s.Bpfprof("record", "-N", "--no-period", "-e", "page-faults", "-c", "1", "true")
	if read(t, s.Path("perf.data")).session.Header().Events[0].Attr.SampleType&perffile.SamplePeriod != 0 {
		t.Error("--no-period left the period in")
	}
}
