package export

import (
	"math"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// jobSandbox has one job as it was, and with changes to its program "first".
func jobSandbox(t *testing.T) *testenv.Sandbox {
	t.Parallel()
	s := testenv.New(t)
	for name, first := range map[string]int{"old": 2600, "faster": 1300, "slower": 5000} {
		job := fixtures.Job{NanosPerRun: map[string]int{"first": first, "second": 800}, Overhead: 600, Turns: 1e6}
		s.Write(name, job.Record(t))
		job.NoStats = true
		s.Write(name+"-untimed", job.Record(t))
	}
	return s
}

func TestGatesGoByAbsoluteCostWhereItIsKnown(t *testing.T) {
	s := jobSandbox(t)
	for command, want := range map[string]struct {
		status int
		said   string
	}{
		"old old --fail-slower 0":                  {0, ""},
		"old faster --fail-slower 0":               {0, ""},
		"old slower --fail-slower 5":               {1, "first: 2.60 µs to 5 µs a run (+92.3%"},
		"old slower --fail-slower 95":              {0, ""},
		"old slower --fail-slower 5 --prog second": {0, ""},
		// The shares of all else grow when one program gets faster.
		"old-untimed faster-untimed --fail-above 2":              {1, "second"},
		"old-untimed faster-untimed --fail-above 2 --same-work":  {0, ""},
		"old faster --fail-above 2":                              {0, ""},
		"old faster --fail-above 2 --by program":                 {0, ""},
		"old slower --fail-above 2":                              {1, "first: 65.00% to 78.1"},
		"old-untimed slower --fail-slower 5":                     {2, "record both with --bpf-stats"},
		"old-untimed slower-untimed --fail-slower 5 --same-work": {1, "the total: 4 s to 6.40 s"},
		"old-untimed faster-untimed --fail-slower 0 --same-work": {0, ""},
		"old --fail-slower 5":                                    {2, "needs both recordings"},
	} {
		got := s.TryBpfprof(strings.Fields("diff " + command)...)
		if got.Status != want.status || !strings.Contains(got.Stderr, want.said) {
			t.Errorf("diff %s: status %d, want %d and %q:\n%s", command, got.Status, want.status, want.said, got.Stderr)
		}
	}
}

func TestNanosecondsARunLeadTheComparison(t *testing.T) {
	s := jobSandbox(t)
	text := strings.Join(strings.Fields(s.Bpfprof("diff", "old", "faster", "--by", "program")), " ")
	perRun, shares := strings.Index(text, "2600.0 1300.0 -50.0%"), strings.Index(text, "65.00% 48.15%")
	if perRun < 0 || shares < perRun {
		t.Errorf("want the nanoseconds, and then the shares: %s", text)
	}
	assertContains(t, strings.Join(strings.Fields(s.Bpfprof("diff", "old", "faster", "--by", "program", "--same-work")), " "),
		"2.60 s 1.30 s -50.0%", "800 ms 800 ms +0.0%")
}

func TestLinesAddUpToARunWhateverTheFilter(t *testing.T) {
	s := newSandbox(t)
	type side struct{ Old timing }
	perRun := func(args ...string) (whole float64, lines []side) {
		stats := decode[struct {
			RunStats []struct {
				side
				Lines []side
			} `json:"run_stats"`
		}](t, s.Bpfprof(append([]string{"diff", "--json", "known.data", "rebuilt.data"}, args...)...)).RunStats
		return stats[0].Old.NSPerRun, stats[0].Lines
	}
	whole, lines := perRun()
	var sum float64
	for _, line := range lines {
		sum += line.Old.NSPerRun
	}
	if math.Abs(sum-whole) > whole/100 {
		t.Errorf("the lines, with those of the tail call, add up to %v of %v ns", sum, whole)
	}
	if _, filtered := perRun("--prog", "known"); math.Abs(filtered[0].Old.NSPerRun-lines[0].Old.NSPerRun) > 1 {
		t.Errorf("a line takes %v ns, and under a filter %v", lines[0].Old.NSPerRun, filtered[0].Old.NSPerRun)
	}
}

func TestRunStatisticsFollowTime(t *testing.T) {
	s := jobSandbox(t)
	type program struct {
		Runs         float64
		TimedPercent float64 `json:"timed_percent"`
	}
	for times, runs := range map[string]float64{"0%-100%": 1e6, "25%/2": 250_000, "10%/1,10%/5": 200_000} {
		got := decode[struct {
			Events []struct{ Programs []program }
		}](t, s.Bpfprof("report", "-i", "old", "-s", "prog", "--json", "--time", times)).Events[0].Programs[0]
		if math.Abs(got.Runs-runs) > runs/100 || math.Abs(got.TimedPercent-65.0/4) > 0.1 {
			t.Errorf("--time %s: %+v, want %v runs, on 65%% of one CPU of four", times, got, runs)
		}
	}
	s.Write("known.data", fixtures.Of(t, programs.Known))
	old := s.TryBpfprof("report", "-i", "known.data", "-s", "prog", "--time", "25%/2")
	if strings.Contains(old.Stdout, "177400") || !strings.Contains(old.Stderr, "totals without times") {
		t.Errorf("a recording without times has runs for a part of it:\n%s%s", old.Stdout, old.Stderr)
	}
}
