//go:build linux

package stat

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestLayoutsArePerfs(t *testing.T) {
	s := sandbox(t)
	perf := testenv.Perf612(t)
	const events = "-e task-clock,faults,{cs,migrations}:u,alignment-faults,software/config=99,name=absent/"
	for _, flags := range []string{events, "-e faults", "-r 3 -e task-clock,alignment-faults", "-I 60000 " + events, "-e cs,duration_time"} {
		for _, format := range []string{"", "-x,", "-j"} {
			args := slices.Concat([]string{"stat"}, strings.Fields(flags+" "+format), []string{"--", "sleep", "0.01"})
			wantSameShape(t, strings.Join(args, " "), s.TryBpfprof(args...).Stderr, s.Run(perf, args...).Stderr)
		}
	}
}

func TestPageFaultsAgreeWithPerf(t *testing.T) {
	s := sandbox(t)
	for _, format := range []string{"-x,", "-j"} {
		args := []string{"stat", format, "-e", "faults", "--", "sh", "-c", "for i in $(seq 40); do /bin/true; done"}
		ours := countsIn(t, s.TryBpfprof(args...).Stderr)["faults"]
		perfs := countsIn(t, s.Run(testenv.Perf612(t), args...).Stderr)["faults"]
		if ours < 1000 || !isNear(ours, perfs, 0.02) {
			t.Errorf("%s: %v page faults, and perf counts %v", format, ours, perfs)
		}
		alone := countsIn(t, s.TryBpfprof(slices.Insert(args, 1, "-i")...).Stderr)["faults"]
		if alone == 0 || alone > ours/2 {
			t.Errorf("%s: %v page faults without the children, and %v with them", format, alone, ours)
		}
	}
}

func TestTheCommandKeepsItsStreamsAndStatus(t *testing.T) {
	s := sandbox(t)
	if r := s.TryBpfprof("stat", "sh", "-c", "echo hello; exit 7"); r.Status != 7 || r.Stdout != "hello\n" || !strings.Contains(r.Stderr, "task-clock") {
		t.Errorf("%+v", r)
	}
	if r := s.TryBpfprof("stat", "sh", "-c", "kill -9 $$"); r.Status != 128+9 {
		t.Errorf("%+v", r)
	}
	if r := s.TryBpfprof("stat", "-r", "4", "--table", "sh", "-c", "echo"); r.Stdout != "\n\n\n\n" || strings.Count(r.Stderr, ") #") != 4 {
		t.Errorf("%+v", r)
	}
}

func TestOutputFiles(t *testing.T) {
	s := sandbox(t)
	reports := func() int {
		text, _ := os.ReadFile(s.Path("counts"))
		return strings.Count(string(text), "# started on ")
	}
	for _, step := range []struct {
		args string
		want int
	}{{"true", 1}, {"--append true", 2}, {"./nosuch", 2}, {"-x, true", 1}} {
		r := s.TryBpfprof(append([]string{"stat", "-o", "counts"}, strings.Fields(step.args)...)...)
		if got := reports(); got != step.want || strings.Contains(r.Stderr, "task-clock") {
			t.Errorf("after %s the file has %d reports, want %d: %+v", step.args, got, step.want, r)
		}
	}
}

func TestRunningProcesses(t *testing.T) {
	s := sandbox(t)
	w := s.StartWorkload("spin", "-for", "0")
	pid := strconv.Itoa(w.PID)
	for _, args := range []string{"-p " + pid + " sleep 0.2", "-t " + pid + " --timeout 200", "-p " + pid + " -D 20 sleep 0.3"} {
		r := s.TryBpfprof(append([]string{"stat", "-x,", "-e", "task-clock"}, strings.Fields(args)...)...)
		if _, counted := countsIn(t, r.Stderr)["task-clock"]; r.Status != 0 || !counted {
			t.Errorf("%s: %+v", args, r)
		}
	}
	if r := s.TryBpfprof("stat", "-x,", "-e", "cs", "-p", pid, "-I", "10", "--interval-count", "3"); strings.Count(r.Stderr, ",cs") != 3 {
		t.Errorf("want three intervals: %+v", r)
	}
	for _, end := range []func(*os.Process){
		func(stat *os.Process) { _ = stat.Signal(syscall.SIGINT) },
		func(*os.Process) { w.Stop() },
	} {
		output := s.Write("intervals", nil)
		cmd := s.Command(testenv.Bpfprof(t), "stat", "-p", pid, "-I", "10", "-o", output)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if info, err := os.Stat(output); err == nil && info.Size() > 0 {
				break
			}
		}
		end(cmd.Process)
		if err := cmd.Wait(); err != nil {
			t.Error(err)
		}
	}
}

// None of these gets as far as counting anything.
func TestMistakesAreExplained(t *testing.T) {
	s := sandbox(t)
	for args, want := range map[string]string{
		"./nosuch":                   "cannot run ./nosuch",
		"-e nosuch true":             "no such event",
		"-p 99999999":                "no process or thread 99999999",
		"-A true":                    "give -a or -C",
		"-e cs -G a true":            "give -a or -C",
		"-e cs -G a,b -C 0 true":     "--for-each-cgroup",
		"-e {cs,faults} -G a,b -C 0": "same cgroup",
		"-r 3":                       "needs a command",
		"--table true":               "needs -r",
		"--append true":              "needs -o",
		"--interval-count 2 true":    "needs -I",
		"-x, -j true":                "exclude each other",
		"-b x -p 1":                  "exclude each other",
		"-C 0 -p 1":                  "exclude each other",
		"-b a,,b":                    "-b needs",
		"-o no/such true":            "cannot write",
		"--log-fd 99 true":           "--log-fd 99",
		"-I -5 true":                 "whole number",
		"--topdown true":             "flag of perf stat",
	} {
		if r := s.TryBpfprof(append([]string{"stat"}, strings.Fields(args)...)...); r.Status != 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("stat %s: want %q, got %+v", args, want, r)
		}
	}
}

// BenchmarkTrue runs each tool in turn, and compares with the faster perf:
//
//	go test ./test/stat -run '^$' -bench True -benchtime 200x
func BenchmarkTrue(b *testing.B) {
	s := sandbox(b)
	tools := []string{testenv.Bpfprof(b), testenv.Perf61(b), testenv.Perf612(b)}
	times := make([][]time.Duration, len(tools))
	for b.Loop() {
		for i, tool := range tools {
			start := time.Now()
			s.Output(tool, "stat", "--", "true")
			times[i] = append(times[i], time.Since(start))
		}
	}
	medianMillis := func(tool int) float64 {
		slices.Sort(times[tool])
		return times[tool][len(times[tool])/2].Seconds() * 1000
	}
	perf := min(medianMillis(1), medianMillis(2))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(0), "ms")
	b.ReportMetric(perf, "perf-ms")
	b.ReportMetric(perf/medianMillis(0), "times-as-fast")
}
