package export

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// folded returns the samples of each stack.
func folded(t *testing.T, s *testenv.Sandbox, args ...string) map[string]uint64 {
	t.Helper()
	stacks := map[string]uint64{}
	for line := range strings.Lines(s.Bpfprof(append([]string{"export", "--format", "folded"}, args...)...)) {
		space := strings.LastIndexByte(line, ' ')
		count, err := strconv.ParseUint(strings.TrimSpace(line[space:]), 10, 64)
		if _, repeated := stacks[line[:space]]; err != nil || repeated {
			t.Fatalf("bad or repeated line %q", line)
		}
		stacks[line[:space]] = count
	}
	return stacks
}

func sumOf(stacks map[string]uint64) (sum uint64) {
	for _, count := range stacks {
		sum += count
	}
	return sum
}

func TestFoldedAgreesWithReport(t *testing.T) {
	s := newSandbox(t)
	for _, filter := range [][]string{nil, {"--prog", "known_tail"}, {"-d", "[bpf]"}, {"-S", "known_sub"}, {"--time", "50%-100%"}, {"-c", "workload"}} {
		args := append([]string{"-i", "known.data"}, filter...)
		want := report(t, s, slices.Concat(args, []string{"--no-children", "--sort", "sym", "--percentage", "relative"})...)
		stacks, leaves := folded(t, s, args...), map[string]uint64{}
		for stack, count := range stacks {
			if leaf := stack[strings.LastIndexByte(stack, ';')+1:]; !strings.HasPrefix(leaf, "[") {
				leaves[leaf] += count
			}
		}
		assertEqual(t, "samples with "+strings.Join(filter, " "), sumOf(stacks), want.Samples)
		assertEqual(t, "samples by function", leaves, want.samplesBy(namedSymbol))
	}
}

func TestFoldedAgreesWithReportOnOtherRecorders(t *testing.T) {
	s := newSandbox(t)
	for _, name := range []string{"6.1-arm64/cycles", "6.12-amd64/fentry", "6.1-amd64/churn", "6.12-amd64/pipe", "6.12-amd64/zstd"} {
		file := testenv.Shared(t, "recordings", name, "perf.data")
		assertEqual(t, "samples of "+name, sumOf(folded(t, s, "-f", "-i", file)), report(t, s, "-f", "-i", file).Samples)
	}
}

func TestFlameGraphToolReadsFolded(t *testing.T) {
	const script = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
	if _, err := os.Stat(script); err != nil {
		testenv.Missing(t, "needs flamegraph.pl, from Debian's libdevel-nytprof-perl")
	}
	s := newSandbox(t)
	s.Bpfprof("export", "-i", "hostile.data", "-o", "hostile.folded")
	result := s.Run(testenv.Tool(t, "perl"), script, "hostile.folded")
	assertEqual(t, "flamegraph.pl's complaints", result.Stderr, "")

	drawn := map[string]uint64{}
	for _, match := range regexp.MustCompile(`<title>(.*?) \(([0-9,]+) samples`).FindAllStringSubmatch(result.Stdout, -1) {
		count, _ := strconv.ParseUint(strings.ReplaceAll(match[2], ",", ""), 10, 64)
		drawn[match[1]] += count
	}
	want := report(t, s, "-i", "hostile.data", "--sort", "sym")
	assertEqual(t, "all samples", drawn["all"], want.Samples)
	if thread := `=a:\x1b[m_7`; drawn[thread] < want.Samples/2 {
		t.Errorf("the root %s has %d samples", thread, drawn[thread])
	}
	i := slices.IndexFunc(want.Rows, func(row reportRow) bool { return strings.HasSuffix(row.Symbol, "</script>") })
	name := strings.NewReplacer("<", "(", ">", ")").Replace(want.Rows[i].Symbol)                // as the tool does
	if total := want.Rows[i].Total.Samples; drawn[name] > total || drawn[name] < total*98/100 { // it leaves out slivers
		t.Errorf("%s has %d samples, and %d in report", name, drawn[name], total)
	}
}

func TestFoldedIsRootFirstAndHoldsOneEvent(t *testing.T) {
	s := newSandbox(t)
	assertContains(t, s.Bpfprof("export", "-i", "known.data", "--format", "folded", "-S", "known_sub"), "workload;", ";do_syscall_64;__x64_sys_bpf;", "_known;bpf_prog_")
	for stack := range folded(t, s, "-i", "known.data", "--max-stack", "2") {
		if strings.Count(stack, ";") > 2 {
			t.Fatalf("--max-stack 2 left %s", stack)
		}
	}
	first := s.TryBpfprof("export", "-i", "two.data", "--format", "folded")
	assertEqual(t, "the first event", first.Stdout, ":100;bpf_prog_0101010101010101_timed 30\n")
	assertContains(t, first.Stderr, "page-faults with --event")
	assertEqual(t, "the second, twice", folded(t, s, "-i", "two.data", "two.data", "-e", "page-faults"), map[string]uint64{":100;bpf_prog_0202020202020202_faulty": 20})
}
