package export

import (
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func exportPprof(t *testing.T, s *testenv.Sandbox, args ...string) *profile.Profile {
	t.Helper()
	p, err := profile.ParseData([]byte(s.Bpfprof(append([]string{"export", "--format", "pprof"}, args...)...)))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func totals(p *profile.Profile) []uint64 {
	sums := make([]uint64, len(p.SampleType))
	for _, sample := range p.Sample {
		for i, value := range sample.Value {
			sums[i] += uint64(value)
		}
	}
	return sums
}

func sampleTypes(p *profile.Profile) (names []string) {
	for _, t := range p.SampleType {
		names = append(names, t.Type+"/"+t.Unit)
	}
	return names
}

// pprofTop returns the flat and cumulative samples that go tool pprof -top prints, by the rest of each line.
func pprofTop(t *testing.T, file string, flags ...string) (flat, cumulative map[string]uint64) {
	t.Helper()
	args := append([]string{"tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0", "-nodecount=0"}, flags...)
	result := testenv.Run(t, exec.Command(testenv.Tool(t, "go"), append(args, file)...))
	_, table, found := strings.Cut(result.Stdout, "cum%\n")
	if !found || result.Stderr != "" {
		t.Fatalf("pprof printed %s%s", result.Stdout, result.Stderr)
	}
	flat, cumulative = map[string]uint64{}, map[string]uint64{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		name := strings.Join(fields[5:], " ")
		self, _ := strconv.ParseUint(fields[0], 10, 64)
		total, _ := strconv.ParseUint(fields[3], 10, 64)
		flat[name], cumulative[name] = flat[name]+self, cumulative[name]+total
	}
	return flat, cumulative
}

func TestPprofToolGivesReportsNumbers(t *testing.T) {
	s := newSandbox(t)
	s.Bpfprof("export", "-i", "known.data", "-o", "known.pb.gz")

	byLine, _ := pprofTop(t, s.Path("known.pb.gz"), "-lines")
	want := report(t, s, "-i", "known.data", "--sort", "sym,srcline", "-d", "[bpf]").samplesBy(func(row reportRow) string {
		if !strings.Contains(row.SrcLine, ".c:") {
			return ""
		}
		return row.Symbol + " " + row.SrcLine
	})
	got := map[string]uint64{}
	for name, samples := range byLine {
		if strings.Contains(name, ".bpf.c:") && samples > 0 {
			got[name] = samples
		}
	}
	assertEqual(t, "samples by BPF line", got, want)
	if len(got) < 6 {
		t.Errorf("too few lines: %v", got)
	}

	flat, cumulative := pprofTop(t, s.Path("known.pb.gz"), "-noinlines")
	for _, row := range report(t, s, "-i", "known.data", "--sort", "sym").Rows {
		if name := namedSymbol(row); name != "" && row.Total.Percent > 1 {
			assertEqual(t, "self and total of "+name, [2]uint64{flat[name], cumulative[name]}, [2]uint64{row.Self.Samples, row.Total.Samples})
		}
	}
}

func TestPprofHasTypesLabelsAndMappings(t *testing.T) {
	s := newSandbox(t)
	p, want := exportPprof(t, s, "-i", "known.data"), report(t, s, "-i", "known.data", "--sort", "prog")
	assertEqual(t, "sample types", sampleTypes(p), []string{"samples/count", "cpu-clock/nanoseconds"})
	assertEqual(t, "totals", totals(p), []uint64{want.Samples, want.Period})

	byProgram, byThread := map[string]uint64{}, map[string]uint64{}
	for _, sample := range p.Sample {
		byThread[strconv.FormatInt(sample.NumLabel["tid"][0], 10)] += uint64(sample.Value[0])
		if len(sample.NumLabel["pid"]) != 1 || len(sample.Label["comm"]) != 1 || len(sample.NumLabel["prog_id"]) != len(sample.Label["prog"]) {
			t.Fatalf("labels %v %v", sample.Label, sample.NumLabel)
		}
		for _, name := range sample.Label["prog"] {
			byProgram[name] += uint64(sample.Value[0])
		}
	}
	for _, program := range want.Programs {
		assertEqual(t, "samples of "+program.Name, byProgram[program.Name], program.Total.Samples)
	}
	assertEqual(t, "samples by thread", byThread,
		report(t, s, "-i", "known.data", "--sort", "tid").samplesBy(func(row reportRow) string { return strconv.Itoa(row.TID) }))

	assertEqual(t, "main binary", path.Base(p.Mapping[0].File), "workload")
	listed := s.Bpfprof("buildid-list", "-i", "known.data")
	for _, m := range p.Mapping {
		if m == p.Mapping[0] || m.File == "[kernel.kallsyms]" {
			assertContains(t, listed, m.BuildID+" "+m.File)
		}
		if m.BuildID == "" && m.File != "[unknown]" {
			t.Errorf("%s has no build id", m.File)
		}
	}
	for _, l := range p.Location {
		if l.Address < l.Mapping.Start || l.Address >= l.Mapping.Limit {
			t.Fatalf("%#x is outside %+v", l.Address, l.Mapping)
		}
	}
}

func TestPprofMergesRecordingsAndKeepsEventsApart(t *testing.T) {
	s := newSandbox(t)
	a, b := report(t, s, "-i", "known.data"), report(t, s, "-i", "rebuilt.data")
	merged := exportPprof(t, s, "-i", "known.data", "-i", "rebuilt.data", "-i", "two.data")
	assertEqual(t, "sample types", sampleTypes(merged), []string{"samples/count", "cpu-clock/nanoseconds", "page-faults_samples/count", "page-faults/count"})
	assertEqual(t, "totals", totals(merged), []uint64{a.Samples + b.Samples + 30, a.Period + b.Period + 30_000, 10, 70})
	assertContains(t, merged.String(), programs.Known.Position("warm"), programs.Rebuilt.Position("warm"))

	one := exportPprof(t, s, "-i", "two.data", "-e", "page-faults")
	assertEqual(t, "totals of one event", totals(one), []uint64{10, 70})
	assertEqual(t, "its locations", len(one.Location), 1)
}

func TestPprofListsInlinedFunctions(t *testing.T) {
	testenv.NeedSampling(t)
	t.Parallel()
	s := testenv.New(t)
	buildSpinner(t, s, "spin", spinnerSource)
	s.Bpfprof("record", "-q", "-e", "cpu-clock:u", "--", "./spin")
	chains := func(args ...string) map[string]bool {
		found := map[string]bool{}
		for _, l := range exportPprof(t, s, args...).Location {
			var chain []string
			for _, line := range l.Line {
				chain = append(chain, line.Function.Name+":"+strconv.FormatInt(line.Line, 10))
			}
			found[strings.Join(chain, " ")] = true
		}
		return found
	}
	if found := chains(); !found["inner:3 main:7"] {
		t.Errorf("got %v", found)
	}
	if found := chains("--no-inline"); !found["main:3"] {
		t.Errorf("with --no-inline, got %v", found)
	}
}

const spinnerSource = `#define SPIN(n) for (volatile long i = 0; i < (n) * 10000000L; i++)
static inline __attribute__((always_inline)) void inner(void) {
	SPIN(3);
}
int main(void) {
	SPIN(4);
	inner();
	SPIN(5);
}
`

func buildSpinner(t *testing.T, s *testenv.Sandbox, name, source string) {
	t.Helper()
	s.Write("spin.c", []byte(source))
	s.Env = append(s.Env, "PATH="+os.Getenv("PATH"))
	s.Output(testenv.Tool(t, "gcc"), "-g", "-O1", "-o", name, "spin.c")
}
