package report

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// The recordings, made by testdata/record-probes, have a kprobe and a kretprobe program that
// are both named vfs_read, and a sched_switch program, which runs with interrupts off.
func probeRecordings(t *testing.T) (timed, untimed string) {
	t.Helper()
	dir, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "probes.data.zst"), filepath.Join(dir, "probes-untimed.data.zst")
}

type billedProgram struct {
	Name, Source string
	Attach       []string
	Hook         struct{ Samples int }
	Runs         uint64
	TimedPercent float64 `json:"timed_percent"`
}

func billedPrograms(t *testing.T, s *testenv.Sandbox, args ...string) []billedProgram {
	t.Helper()
	var report struct {
		Events []struct{ Programs []billedProgram }
	}
	if err := json.Unmarshal([]byte(s.Bpfprof(append([]string{"report", "--json", "--sort", "prog"}, args...)...)), &report); err != nil {
		t.Fatal(err)
	}
	return report.Events[0].Programs
}

func TestProgramsOfOneNameHaveARowForEachAttachPoint(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	timed, untimed := probeRecordings(t)
	for _, attach := range []string{"kprobe/vfs_read", "kretprobe/vfs_read"} {
		rows := billedPrograms(t, s, "-i", timed, "--prog", attach)
		if len(rows) != 1 || rows[0].Attach[0] != attach || rows[0].Hook.Samples == 0 || rows[0].Runs == 0 {
			t.Errorf("--prog %s gives %+v", attach, rows)
		}
		for _, command := range []string{"diff --by program --percent-limit 0 " + timed + " " + untimed, "report --sort comm,prog -g none -i " + timed} {
			if got := squeezed(s, command); !strings.Contains(got, attach) {
				t.Errorf("%s has no %s: %s", command, attach, got)
			}
		}
	}
}

func TestAProgramThatATimerCannotSeeIsNeverFree(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	timed, untimed := probeRecordings(t)
	first := billedPrograms(t, s, "-i", timed)[0]
	if first.Name != "sched_switch" || first.Source != "timed" || first.TimedPercent < 1 || first.Runs != 12964 {
		t.Errorf("the costliest program is %+v", first)
	}
	assertOutputs(t, s, map[string]string{
		"report --sort prog -i " + timed:   "% timed)",
		"report --sort owner -i " + timed:  "sched_switch +1",
		"report --sort prog -i " + untimed: "unknown - - - 5 sched_switch bpftrace",
		"report --sort comm -i " + untimed: "leaves out 1 program that a timer cannot see",
	})
}

func TestTheTableOfProgramsFitsAHundredColumns(t *testing.T) {
	t.Parallel()
	timed, _ := probeRecordings(t)
	text := testenv.New(t).Bpfprof("report", "--sort", "prog", "-i", timed)
	for line := range strings.Lines(text) {
		if len(line) > 101 {
			t.Errorf("too wide: %s", line)
		}
	}
	for _, fact := range []string{"kretprobe/vfs_read", "bpftrace", "12,964"} {
		if !strings.Contains(text, fact) {
			t.Errorf("no %s in %s", fact, text)
		}
	}
}
