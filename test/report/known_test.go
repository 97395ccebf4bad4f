package report_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func TestKnownProgram(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	loaded := programs.ParseLoaded(s.Bpfprof("record", "-g", "--", testenv.Workload(t), "known", "-for", "400ms"))
	byProgram := decodeReport(t, s.Bpfprof("report", "--sort", "prog", "--json")).Events[0].Programs
	for len(byProgram) > 0 && byProgram[len(byProgram)-1].Total.Samples == 0 { // loads, and hooks of the machine's own programs
		byProgram = byProgram[:len(byProgram)-1]
	}
	if len(byProgram) != 2 || byProgram[0].Name != "known" || byProgram[0].Type != "tc" || byProgram[0].Helpers.Samples == 0 || byProgram[1].Name != "known_tail" {
		t.Fatalf("programs %+v", byProgram)
	}
	for _, l := range loaded {
		if l.Program == "known" && (!slices.Contains(byProgram[0].IDs, l.ID) || !strings.Contains(s.Bpfprof("report", "--dsos", "[bpf]"), "[k] "+l.Symbol())) {
			t.Errorf("want %s, id %d: %+v", l.Symbol(), l.ID, byProgram[0])
		}
	}
	var filtered float64
	for _, row := range decodeReport(t, s.Bpfprof("report", "--prog", "known", "--no-children", "--json")).Events[0].Rows {
		filtered += row.Self.Percent
	}
	if math.Abs(filtered-byProgram[0].Total.Percent) > 0.01 {
		t.Errorf("--prog keeps %.2f%%, and --sort prog has %.2f%%", filtered, byProgram[0].Total.Percent)
	}
	hottest := lines(s.Bpfprof("report", "--sort", "srcline", "--no-children", "-g", "none", "-q"))[0]
	if want := programs.Known.Position("hot"); !strings.HasSuffix(hottest, want) {
		t.Errorf("the hottest line is %q, want %s", hottest, want)
	}
}

// testdata/format-1.data was written by the first release, and is never made again.
func TestFormatVersion1StaysReadable(t *testing.T) {
	s := testenv.New(t)
	input := []string{"-f", "-i", testenv.Root(t, "test", "report", "testdata", "format-1.data")}
	for command, want := range map[string]string{
		"report --sort prog": `51.93% +29.61% +22.32% .* 2  tc +count_flows`,
		"report --sort sym":  `\[k\] bpf_prog_test_run_skb\n`,
		"annotate --stdio":   `35.5% +5.8%  flows.bpf.c:60  count = bpf_map_lookup_elem(?s:.*)push +%rbp(?s:.*)\(85\) call `,
	} {
		if got := s.Bpfprof(append(strings.Fields(command), input...)...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: no match for %s in:\n%.2000s", command, want, got)
		}
	}
}
