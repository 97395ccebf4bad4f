//go:build linux

package top_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

type weight struct{ Samples uint64 }

// interval has the fields that the manual promises, under their own names.
type interval struct {
	IntervalNS int64 `json:"interval_ns"`
	RunStats   bool  `json:"run_stats"`
	Events     []struct {
		Samples  uint64
		BPF      struct{ Total, Hook weight }
		Programs []program
		Rows     []struct {
			Self         weight
			Symbol, Mode string
		}
	}
}

type program struct {
	ID         uint32
	Name, Type string
	Attach     []string
	Owners     []struct {
		PID  int
		Comm string
	}
	Total, Self, Helpers weight
	Runs                 uint64
	RunTimeNS            uint64 `json:"run_time_ns"`
	Lines                []struct {
		Line  int
		Total weight
	}
}

func parseIntervals(t *testing.T, out string) (intervals []interval) {
	t.Helper()
	for line := range strings.Lines(out) {
		var next interval
		if err := json.Unmarshal([]byte(line), &next); err != nil || len(next.Events) != 1 || next.IntervalNS <= 0 {
			t.Fatalf("error %v in %s", err, line)
		}
		intervals = append(intervals, next)
	}
	return intervals
}

func TestJSONHasEverySampleOnce(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("known", "-for", "0")
	top := []string{"top", "-p", strconv.Itoa(w.PID), "--no-bpf-stats", "-F", "4000", "-d", "0.4", "--json"}
	intervals := parseIntervals(t, s.Bpfprof(append(top, "--iterations", "4")...))
	if len(intervals) != 4 {
		t.Fatalf("got %d intervals, want 4", len(intervals))
	}
	byLine := map[int]uint64{}
	for _, next := range intervals {
		event := next.Events[0]
		var inRows, inPrograms uint64
		for _, row := range event.Rows {
			inRows += row.Self.Samples
		}
		for _, p := range event.Programs {
			if inPrograms += p.Total.Samples; p.Type != "tc" && p.Total.Samples > 0 || p.Total.Samples != p.Self.Samples+p.Helpers.Samples {
				t.Errorf("unexpected program %+v", p)
			}
			for _, line := range p.Lines {
				byLine[line.Line] += line.Total.Samples
			}
		}
		// The total also has trampolines, which the machine's own programs may bring.
		inTrampolines := event.BPF.Total.Samples - inPrograms
		if inRows != event.Samples || inTrampolines > event.BPF.Hook.Samples || next.RunStats {
			t.Errorf("the rows have %d samples and the programs %d: %+v", inRows, inPrograms, next)
		}
	}
	for line, samples := range byLine {
		if hot := programs.Known.Line("hot"); samples > byLine[hot] {
			t.Errorf("line %d has more samples than the hot line %d: %v", line, hot, byLine)
		}
	}
	if byLine[programs.Known.Line("helper")] == 0 {
		t.Errorf("the helper's line was charged nothing: %v", byLine)
	}

	for flag, hidden := range map[string]string{"-K": "kernel", "-U": "user"} {
		if out := s.Bpfprof(append(top, flag, "--iterations", "1")...); strings.Contains(out, `"mode":"`+hidden+`"`) {
			t.Errorf("%s shows %s code: %s", flag, hidden, out)
		}
	}
}

func TestTextEndsWithItsTarget(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("known", "-for", "1s", "-wait")
	var text strings.Builder
	top := s.Command(testenv.Bpfprof(t), "top", "-p", strconv.Itoa(w.PID), "--no-bpf-stats", "-d", "600", "-g", "-E", "99", "--sort", "comm,sym")
	top.Stdout, top.Stderr = &text, &text
	if err := top.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", top.Process.Pid)); strings.Contains(string(maps), "[perf_event]") {
			break
		}
	}
	w.Release()
	if err := top.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &text)
	}
	out := text.String()
	for _, want := range []string{`BPF \d+\.\d%`, `Total +Self +Helpers +(Hook +)?Id +Type +Program`, `tc +known `, `Total +Self +Command +Symbol`, `workload +\[\.\] main\.main`} {
		if n := len(regexp.MustCompile(want).FindAllString(out, -1)); n != 1 {
			t.Errorf("%d matches for %s in\n%s", n, want, out)
		}
	}
}

func TestAClosedPipeEndsTopQuietly(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	s.Env = append(s.Env, "BPFPROF="+testenv.Bpfprof(t))
	s.Output("/bin/sh", "-c", "{ "+topCommand(s.StartWorkload("spin", "-wait").PID, "--json")+"; echo $? > status; } | head -n 1")
	if status := s.Output("/bin/cat", "status"); status != "0\n" {
		t.Errorf("exit status %s", status)
	}
}

func TestBadFlags(t *testing.T) {
	s := testenv.New(t)
	top := []string{"top", "-p", strconv.Itoa(s.StartWorkload("spin", "-wait").PID), "--no-bpf-stats"}
	for flags, want := range map[string]string{
		"-d 0":                "-d is from 0.2",
		"-d NaN":              "-d is from 0.2",
		"--iterations 0":      "above 0",
		"-K -U":               "hide every function",
		"--sort nonsense":     `no key "nonsense"`,
		"--sort overhead":     "tells rows apart",
		"--tui":               "needs a terminal",
		"-m 3X":               "-m needs",
		"--call-graph guess":  "unknown call-graph method",
		"--percent-limit 101": "from 0 to 100",
		"--realtime 1":        "bpfprof lacks",
	} {
		if r := s.TryBpfprof(slices.Concat(top, strings.Fields(flags))...); r.Status != 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: status %d and %q, want 1 and %q", flags, r.Status, r.Stderr, want)
		}
	}
}
