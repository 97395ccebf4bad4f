package report_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func TestJSONHoldsNothingThatATerminalObeys(t *testing.T) {
	const obeyed = "\u009b\u202e\x7f"
	s := testenv.New(t)
	b := perffiletest.New()
	b.Event.Name = "<é" + obeyed + ">"
	b.Load(1, b.Event.Name, 0xffffffffc0000000, 0x10)
	b.Sample(0xffffffffc0000000)
	s.Write("perf.data", b.Bytes(t))
	for _, command := range []string{"report", "report --sort prog", "script", "diff perf.data perf.data", "prog list -i perf.data"} {
		out := s.Bpfprof(append(strings.Fields(command), "--json")...)
		if strings.ContainsAny(out, obeyed) || !strings.Contains(out, `<é\u009b\u202e\u007f>`) || !json.Valid([]byte(out)) {
			t.Errorf("%s: %q", command, out)
		}
	}
}

func TestJSONIsPagedAndIndentedAlike(t *testing.T) {
	s := testenv.New(t)
	s.Write("perf.data", fixtures.Of(t, programs.Known))
	screen := onTerminal(t, s, `export PAGER='sed -n 2s/^/paged:/p'
		for command in report annotate 'diff perf.data perf.data' 'prog list -i perf.data'; do "$B" $command --json 2>/dev/null; done`)
	if strings.Count(screen, "paged:  ") != 4 {
		t.Error(screen)
	}
}

func TestHelpersAreUnknownWithoutStacks(t *testing.T) {
	s := testenv.New(t)
	b := perffiletest.New()
	b.Event.Attr.SampleType &^= perffile.SampleCallchain
	b.Load(1, "bare", 0xffffffffc0000000, 0x10)
	b.Sample(0xffffffffc0000000)
	s.Write("perf.data", b.Bytes(t))
	for flag, want := range map[string]string{"-q": "100.00% 100.00% - 1", "--csv": "100.00,100.00,,1,", "--json": `"percent":100},"hook"`} {
		got := strings.Join(strings.Fields(s.Bpfprof("report", "--sort", "prog", flag)), " ")
		if !strings.Contains(got, want) || strings.Contains(got, `"helpers"`) {
			t.Errorf("%s: %s", flag, got)
		}
	}
}

func TestTopKnowsHelpersOnlyWithStacks(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	pid := strconv.Itoa(s.StartWorkload("known", "-for", "0").PID)
	for method, known := range map[string]bool{"no": false, "fp": true} {
		out := s.Bpfprof("top", "--no-bpf-stats", "-p", pid, "--call-graph", method, "--json", "-d", "0.2", "--iterations", "1")
		if !strings.Contains(out, `"bpf":`) || strings.Contains(out, `"helpers"`) != known {
			t.Errorf("--call-graph %s: %.500s", method, out)
		}
	}
}
