//go:build linux

package record

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// buildWaits compiles testdata/waits.c into the sandbox. The C library has no frame pointers.
func buildWaits(t testing.TB, s *testenv.Sandbox, arch string) string {
	compiler := "gcc"
	if arch != runtime.GOARCH {
		compiler = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch] + "-linux-gnu-gcc"
	}
	source := testenv.Root(t, "test", "record", "testdata", "waits.c")
	s.Output(testenv.Tool(t, compiler), "-O1", "-static", "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer", "-o", "waits", source)
	return s.Path("waits")
}

// A timing is what waits.c measured of one function.
type timing struct{ wall, cpu time.Duration }

func parseTimings(output string) map[string]timing {
	timings := map[string]timing{}
	for line := range strings.Lines(output) {
		var name string
		var measured timing
		if _, err := fmt.Sscan(line, &name, &measured.wall, &measured.cpu); err == nil {
			timings[name] = measured
		}
	}
	return timings
}

// timeIn sums the periods of an event's samples that have all these parts in their stack.
func (r *recording) timeIn(event string, parts ...string) (total time.Duration) {
	for _, s := range r.samples {
		matches := s.event == event
		for _, part := range parts {
			matches = matches && strings.Contains(s.stack, part)
		}
		if matches {
			total += time.Duration(s.period)
		}
	}
	return total
}

func wantBetween(t *testing.T, what string, got, least, most time.Duration) {
	t.Helper()
	if most <= 0 || got < least-least/10 || got > most+most/10 {
		t.Errorf("%s: %v, want %v to %v within 10%%", what, got, least, most)
	}
}

// checkWaits compares the blocked time in a recording of waits.c with what that printed.
func checkWaits(t *testing.T, r *recording, output string) {
	t.Helper()
	timings := parseTimings(output)
	for _, name := range []string{"sleeper", "contender"} {
		inside, around := timings[name], timings["around-"+name]
		wantBetween(t, name+" waited", r.timeIn(perffile.OffCPUTime, ";"+name+";"), inside.wall-inside.cpu, around.wall)
	}
	blocked := r.timeIn(perffile.OffCPUTime, ";[blocked in ", ";sleeper;")
	wantBetween(t, "sleeper was blocked", blocked, 300*time.Millisecond, timings["around-sleeper"].wall)
	if r.timeIn(perffile.OffCPUTime, ";[preempted", ";worker;") == 0 {
		t.Error("worker shared its CPU, and was never preempted")
	}
}

func TestOffCPU(t *testing.T) {
	s := bpfSandbox(t)
	output := s.Bpfprof("record", "-N", "--off-cpu", "--", buildWaits(t, s, runtime.GOARCH))
	checkWaits(t, read(t, s.Path("perf.data")), output)

	wall := readWith(t, s.Path("perf.data"), resolve.Options{Wall: true})
	timings := parseTimings(output)
	for _, name := range []string{"sleeper", "worker", "rival", "contender"} {
		wantBetween(t, name+" by the wall clock", wall.timeIn(resolve.WallEvent, ";"+name+";"), timings[name].wall, timings["around-"+name].wall)
	}
	wall.wantNone(t, "of another event", func(s sample) bool { return s.event != resolve.WallEvent })

	for _, perf := range []string{testenv.Perf61(t), testenv.Perf612(t)} {
		report := s.Output(perf, "report", "--stdio", "-g", "none", "--no-inline")
		wantOnce(t, report, "of event '"+perffile.OffCPUSwitches+"'")
		if _, waits, _ := strings.Cut(report, perffile.OffCPUSwitches); !strings.Contains(waits, "[.] __clock_nanosleep") {
			t.Errorf("%s does not show where the thread slept:\n%s", perf, report)
		}
	}
}

func TestWaitThatOutlastsTheRecording(t *testing.T) {
	s := bpfSandbox(t)
	waits := s.Command(buildWaits(t, s, runtime.GOARCH), "forever")
	if err := waits.Start(); err != nil {
		t.Fatal(err)
	}
	target := strconv.Itoa(waits.Process.Pid)
	eventually(t, "the program to pause", func() bool {
		return strings.Contains(string(readBytes(t, "/proc/"+target+"/stat")), "(waits) S")
	})
	for name, args := range map[string][]string{
		"it began before": {"-p", target, "--", "sleep", "0.3"},
		"it began during": {"--", "sh", "-c", "./waits forever & until grep -q '(waits) S' /proc/$!/stat; do :; done; sleep 0.3; echo $! >left"},
	} {
		cmd := s.Command(testenv.Bpfprof(t), append([]string{"record", "-N", "--off-cpu"}, args...)...)
		if err := cmd.Run(); err != nil { // with no pipes, which the process that is left would hold
			t.Fatal(err)
		}
		r := read(t, s.Path("perf.data"))
		whole := time.Duration(r.session.CPUTime(r.session.Header().Events[0]).Elapsed)
		if got := r.timeIn(perffile.OffCPUTime, ";[blocked in ", ";forever;"); got < 300*time.Millisecond || got > whole {
			t.Errorf("%s: the wait is %v of a recording of %v", name, got, whole)
		}
	}
	s.Output("/bin/sh", "-c", "kill $(cat left)")
}

// BenchmarkOffCPU records two threads that switch 100,000 times a second, for two seconds.
func BenchmarkOffCPU(b *testing.B) {
	const rounds = 100_000
	for name, flags := range map[string][]string{"default": nil, "fp": {"--call-graph", "fp"}, "zstd": {"-z"}} {
		b.Run(name, func(b *testing.B) {
			s := bpfSandbox(b)
			command := []string{buildWaits(b, s, runtime.GOARCH), "pingpong", strconv.Itoa(rounds)}
			var alone, recorded, recorder time.Duration
			var size, lost uint64
			for b.Loop() {
				alone += parseTimings(s.Output(command[0], command[1:]...))["pingpong"].cpu
				cmd := s.Command(testenv.Bpfprof(b), slices.Concat([]string{"record", "-N", "--off-cpu"}, flags, command)...)
				target := parseTimings(testenv.Run(b, cmd).Stdout)["pingpong"].cpu
				recorded += target
				recorder += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime() - target
				session := read(b, s.Path("perf.data")).session
				size += uint64(session.Reader().Size())
				lost += session.Totals().Lost()
			}
			switches := float64(2 * rounds * b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(switches/alone.Seconds(), "switches/s")
			b.ReportMetric(float64(recorded-alone)/switches, "target-ns/switch")
			b.ReportMetric(float64(recorder)/switches, "recorder-ns/switch")
			b.ReportMetric(float64(size)/switches, "bytes/switch")
			b.ReportMetric(float64(lost), "lost")
		})
	}
}
