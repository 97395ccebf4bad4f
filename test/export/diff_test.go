package export

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

type diffSide struct {
	Samples uint64
	Percent float64
	Line    int
	Text    string
}

type diffRow struct {
	Comm, DSO, Prog, Function, Verdict string
	Old, New                           diffSide
	Change, Noise                      float64
	Failed                             bool
}

type timing struct {
	NSPerRun float64 `json:"ns_per_run"`
}

type comparison struct {
	Failed   bool
	Failures []diffRow
	Rows     []diffRow
	RunStats []struct {
		Prog     string
		Old, New timing
	} `json:"run_stats"`
}

// compare runs diff, and checks that its status is the gate's answer.
func compare(t testing.TB, s *testenv.Sandbox, args ...string) comparison {
	t.Helper()
	result := s.TryBpfprof(append([]string{"diff", "--json"}, args...)...)
	if result.Status > 1 {
		t.Fatal(result.Stderr)
	}
	c := decode[comparison](t, result.Stdout)
	assertEqual(t, "status is 1", result.Status == 1, c.Failed)
	return c
}

// failedLines returns the old and new number of each line that tripped the gate.
func (c comparison) failedLines() (lines [][2]int) {
	for _, row := range c.Failures {
		if row.Failed && row.New.Line != 0 {
			lines = append(lines, [2]int{row.Old.Line, row.New.Line})
		}
	}
	return lines
}

var (
	doubledLine = [][2]int{{programs.Known.Line("warm"), programs.Rebuilt.Line("warm")}}
	withinBPF   = []string{"--by", "line", "-d", "[bpf]", "--percentage", "relative"}
)

func TestDiffMatchesAcrossRebuildAndReboot(t *testing.T) {
	s := newSandbox(t)
	lines := map[int]int{}
	for _, row := range compare(t, s, "known.data", "rebuilt.data", "--by", "line").Rows {
		if row.Prog != "" {
			lines[row.Old.Line] = row.New.Line
		}
	}
	for _, marker := range []string{"hot", "warm", "sub", "inlined", "helper", "tail"} {
		assertEqual(t, "the new line of "+marker, lines[programs.Known.Line(marker)], programs.Rebuilt.Line(marker))
	}

	byProgram := compare(t, s, "known.data", "rebuilt.data", "--sort", "prog")
	byFunction := compare(t, s, "known.data", "rebuilt.data")
	for i, file := range []string{"known.data", "rebuilt.data"} {
		side := func(row diffRow) diffSide { return []diffSide{row.Old, row.New}[i] }
		for _, want := range report(t, s, "-i", file, "--sort", "prog").Programs {
			row := byProgram.Rows[slices.IndexFunc(byProgram.Rows, func(row diffRow) bool { return row.Prog == want.Name })]
			assertEqual(t, want.Name+" in "+file, side(row), diffSide{Samples: want.Total.Samples, Percent: want.Total.Percent})
		}
		var sum uint64
		for _, row := range byFunction.Rows {
			if sum += side(row).Samples; row.Prog != "" && side(row).Samples == 0 {
				t.Errorf("%s is not in %s", row.Function, file)
			}
		}
		assertEqual(t, "samples of "+file, sum, report(t, s, "-i", file).Samples)
	}

	if stats := byProgram.RunStats; len(stats) != 1 || stats[0].Prog != "known" || stats[0].New.NSPerRun <= stats[0].Old.NSPerRun {
		t.Errorf("run statistics: %+v", stats)
	}
}

func TestGateStatus(t *testing.T) {
	s := newSandbox(t)
	gate := func(args ...string) comparison { return compare(t, s, slices.Concat(withinBPF, args)...) }
	assertEqual(t, "lines that trip it", gate("known.data", "rebuilt.data", "--fail-above", "2").failedLines(), doubledLine)
	for _, args := range [][]string{
		{"known.data", "rebuilt.data"}, {"known.data", "rebuilt.data", "--fail-above", "30"},
		{"known.data", "known.data", "--fail-above", "0"}, {"known.data", "rebuilt.data", "--fail-above", "2", "--drift", "90"},
	} {
		if gate(args...).Failed {
			t.Errorf("%v trips the gate", args)
		}
	}

	// Nobody reads the table, and the answer is the same.
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	cmd := s.Command(testenv.Bpfprof(t), slices.Concat([]string{"diff", "known.data", "rebuilt.data", "--fail-above", "2"}, withinBPF)...)
	cmd.Stdout = writer
	result := testenv.Run(t, cmd)
	assertEqual(t, "status with a closed pipe", result.Status, 1)
	assertContains(t, result.Stderr, fmt.Sprintf("%s (was %d) in known", programs.Rebuilt.Position("warm"), programs.Known.Line("warm")))
}

func TestDiffTextAndCSV(t *testing.T) {
	s := newSandbox(t)
	s.Write("perf.data.old", fixtures.Hostile(t, programs.Known))
	s.Write("perf.data", []byte(strings.ReplaceAll(string(fixtures.Hostile(t, programs.Rebuilt)), "SPIN(x, 800);", "=CMD(\x1b[m800);")))
	text := s.Bpfprof(append([]string{"diff"}, withinBPF...)...)
	assertContains(t, text, " grew ", " noise ", `=CMD(\x1b[m800);`, "known/</script>", "Nanoseconds a run")

	records, err := csv.NewReader(strings.NewReader(s.Bpfprof(append([]string{"diff", "--csv"}, withinBPF...)...))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	first := func(column string) string { return records[1][slices.Index(records[0], column)] }
	assertEqual(t, "the first row", []string{first("verdict"), first("old_srcline"), first("new_srcline"), first("text")},
		[]string{"grew", programs.Known.Position("warm"), programs.Rebuilt.Position("warm"), `'    =CMD(\x1b[m800); // @warm`})
	if first("old_ns_per_run") == "" {
		t.Error("no nanoseconds a run")
	}
}

func TestDiffMatchesLinesOfARenamedBinary(t *testing.T) {
	testenv.NeedSampling(t)
	t.Parallel()
	s := testenv.New(t)
	source := "__attribute__((noinline)) void other(void) { for (volatile long i = 0; i < 20000000; i++); }\n" +
		strings.Replace(spinnerSource, "inner();", "inner(); other();", 1)
	buildSpinner(t, s, "spin-1", source)
	buildSpinner(t, s, "spin-2", "\n\n"+strings.Replace(source, "\tSPIN(5)", "\t// more\n\tSPIN(9)", 1))
	for _, name := range []string{"spin-1", "spin-2"} {
		s.Bpfprof("record", "-q", "-e", "cpu-clock:u", "-o", name+".data", "--", "./"+name)
	}
	lines := map[int]int{}
	for _, row := range compare(t, s, "spin-1.data", "spin-2.data", "--by", "line").Rows {
		if row.DSO == "spin-1" && row.Old.Samples > 3 {
			lines[row.Old.Line] = row.New.Line
		}
	}
	assertEqual(t, "lines", lines, map[int]int{1: 3, 4: 6, 7: 9, 9: 12})
}

func TestWhatOnlyOneSideKnowsIsNoRegression(t *testing.T) {
	testenv.NeedSampling(t)
	t.Parallel()
	s := testenv.New(t)
	buildSpinner(t, s, "spin", spinnerSource)
	// Each build replaces the one before, which only the cache then has.
	for _, build := range [][2]string{{"stripped", "-s"}, {"lineless", "-g0"}, {"full", "-g"}} {
		s.Output(testenv.Tool(t, "gcc"), build[1], "-O1", "-o", "spin", "spin.c")
		s.Bpfprof("record", "-q", "-e", "cpu-clock:u", "-o", build[0]+".data", "--", "./spin")
	}
	for _, c := range [][3]string{
		{"stripped", "full", "function"}, {"full", "stripped", "function"}, {"stripped", "full", "line"},
		{"lineless", "full", "line"}, {"full", "lineless", "line"},
	} {
		rows := compare(t, s, c[0]+".data", c[1]+".data", "--by", c[2], "-d", "spin").Rows
		for _, row := range rows {
			if row.Old.Line+row.New.Line != 0 || (row.Function == "[unknown]") != slices.Contains(c[:], "stripped") && row.Old.Samples > 3 {
				t.Errorf("%v has the row %+v", c, row)
			}
		}
		if !slices.ContainsFunc(rows, func(row diffRow) bool { return row.Old.Samples > 0 && row.New.Samples > 0 }) {
			t.Errorf("%v matches nothing: %+v", c, rows)
		}
	}
	assertContains(t, s.TryBpfprof("diff", "stripped.data", "full.data").Stderr, "stripped.data has no names in spin")
}

func TestGateWatchesBPFLinesUnlessToldWhatToWatch(t *testing.T) {
	s := newSandbox(t)
	gate := []string{"known.data", "rebuilt.data", "--fail-above", "2"}
	assertEqual(t, "lines that trip it", compare(t, s, gate...).failedLines(), doubledLine)
	result := s.TryBpfprof(append([]string{"diff"}, gate...)...)
	assertEqual(t, "status", result.Status, 1)
	assertContains(t, result.Stderr, programs.Rebuilt.Position("warm"))
	assertEqual(t, "lines that trip it by function", compare(t, s, append(gate, "--by", "function")...).failedLines(), nil)
	assertEqual(t, "an unchanged recording trips it", compare(t, s, "known.data", "known.data", "--fail-above", "0").Failed, false)
}

func TestDiffByObjectAndCommandAgreesWithReport(t *testing.T) {
	s := newSandbox(t)
	for _, key := range []string{"dso", "comm"} {
		got := map[string]uint64{}
		for _, row := range compare(t, s, "known.data", "rebuilt.data", "-s", key).Rows {
			if row.New.Samples > 0 {
				got[row.DSO+row.Comm] = row.New.Samples
			}
		}
		want := report(t, s, "-i", "rebuilt.data", "-s", key).samplesBy(func(row reportRow) string { return row.DSO + row.Comm })
		assertEqual(t, key, got, want)
	}
	assertContains(t, s.Bpfprof("diff", "known.data", "rebuilt.data", "--by", "object"), "Object\n", "[bpf]\n")
	assertEqual(t, "symbol,dso", compare(t, s, "known.data", "rebuilt.data", "-s", "symbol,dso"), compare(t, s, "known.data", "rebuilt.data"))
}
