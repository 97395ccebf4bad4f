package report

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// squeezed runs a command line, and returns what it prints with single spaces.
func squeezed(s *testenv.Sandbox, command string) string {
	return strings.Join(strings.Fields(s.Bpfprof(strings.Fields(command)...)), " ")
}

func assertOutputs(t *testing.T, s *testenv.Sandbox, outputs map[string]string) {
	t.Helper()
	for command, want := range outputs {
		if got := squeezed(s, command); !strings.Contains(got, want) {
			t.Errorf("%s gives %.600q, want %q in it", command, got, want)
		}
	}
}

func TestEveryKeyIsInHelpTextAndCSV(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	s.Write("perf.data", fixtures.Of(t, programs.Known))
	help := squeezed(s, "report --help")
	for _, key := range keys.All {
		flags := "report -g none --percent-limit 1 -s comm," + key.Name
		header, _, _ := strings.Cut(s.Bpfprof(strings.Fields(flags+" --csv")...), "\n")
		if !strings.Contains(help, key.Name+",") && !strings.Contains(help, key.Name+" (default") ||
			!strings.Contains(header+",", ","+key.Name+",") || !strings.Contains(squeezed(s, flags), strings.TrimSpace(key.Title)) {
			t.Errorf("the key %s is missing from help, text or CSV, whose header is %s", key.Name, header)
		}
	}
}

func TestCostByMapOwnerAndPayer(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	s.Write("perf.data", fixtures.Of(t, programs.Known))
	assertOutputs(t, s, map[string]string{
		"report -s map":                                          "26.77% 1.45% counts 7 hash - 64 entries",
		"report -s map --json":                                   `"lock_percent":1.4486,"map":"counts","map_id":7,"map_type":"hash"`,
		"report -q -s prog,map":                                  "26.77% 1.45% known counts",
		"report -s owner":                                        "100.00% 57.66% 0.00% 42.34% workload(166) known +1",
		"report -s owner --json":                                 `"percent":100},"owner":"workload","owner_pid":166,"programs":{"samples":4461,`,
		"report -s owner,dso --no-children -g none":              "30.61% workload(166) [bpf]",
		"report -s comm -F +overhead_bpf --json":                 `"bpf_percent":57.658,"comm":"workload"`,
		"report -s dso -F overhead_bpf -g none":                  "100.00% [bpf]",
		"report -s prog":                                         "known tail-calls known_tail; its run time covers the whole chain.",
		"report -s prog --json":                                  `"reached_by":["known"]`,
		"report -s prog --stdio-color always":                    "\x1b[31m54.66%",
		"report --prog known_tail -g none":                       "BPF: 57.7% of 7,737 samples",
		"report --prog known_tail -g none --percentage relative": "BPF: 100.0% of 232 samples",
	})
}

func TestStatsRefusesWhatItWouldIgnore(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	s.Write("perf.data", fixtures.TwoEvents(t))
	for _, flag := range []string{"--comms=a", "--pid=1", "--dsos=a", "--prog=timed", "--sort=sym"} {
		if r := s.TryBpfprof("report", "--stats", flag); r.Status == 0 || !strings.Contains(r.Stderr, "exclude each other") {
			t.Errorf("%s: status %d, %s", flag, r.Status, r.Stderr)
		}
	}
}

func TestKeysOfCallersTimesAndOffsets(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	b := perffiletest.New()
	const outer, middle, inner, alone = 0xffffffffc0001000, 0xffffffffc0002000, 0xffffffffc0003000, 0xffffffffc0004000
	b.Load(1, "outer", outer, 64)
	b.Load(2, "middle", middle, 64)
	b.Load(3, "inner", inner, 64)
	b.Load(4, "alone", alone, 64)
	b.Sample(alone + 4)
	b.Time += 1e9
	for range 3 {
		b.Sample(inner+16, middle+8, outer+8)
	}
	s.Write("perf.data", b.Bytes(t))
	const flat = "report -q --no-children -g none "
	assertOutputs(t, s, map[string]string{
		flat + "-s parent -p middle|outer":    "75.00% bpf_prog_0202020202020202_middle 25.00% [other]",
		flat + "-s prog -p outer -x":          "75.00% inner bpf_prog_0101010101010101_outer",
		flat + "-s sym --ignore-callees midd": "75.00% [k] bpf_prog_0202020202020202_middle 25.00%",
		flat + "-s symoff":                    "75.00% [k] bpf_prog_0303030303030303_inner+0x10 25.00% [k] bpf_prog_0404040404040404_alone+0x4",
		flat + "-s time --time-quantum 500ms": "25.00% 1.000000 75.00% 2.000000",
	})
	if got := squeezed(s, flat+"-s prog -p outer -x"); strings.Contains(got, "other") {
		t.Errorf("-x leaves %s", got)
	}
}

func TestProgramsOfOneNameReadDifferently(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	b := perffiletest.New()
	for id := range byte(2) {
		b.Load(id+1, "twin", 0xffffffffc0001000+uint64(id)<<12, 64)
		b.Sample(0xffffffffc0001000 + uint64(id)<<12)
	}
	s.Write("perf.data", b.Bytes(t))
	assertOutputs(t, s, map[string]string{"report -q -g none -s comm,prog": "twin (0101010101010101) 50.00% 50.00% :100 twin (0202020202020202)"})
}
