// Package report_test checks report, script and evlist on the real binary.
package report_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func readFile(t *testing.T, elem ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

// reference returns the flags that read one of the reference recordings with its kallsyms.
func reference(t *testing.T, s *testenv.Sandbox, name string) []string {
	t.Helper()
	dir := testenv.Shared(t, "recordings", name)
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	kallsyms, err := decoder.DecodeAll(readFile(t, dir, "kallsyms.zst"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return []string{"-f", "-i", filepath.Join(dir, "perf.data"), "--kallsyms", s.Write("kallsyms", kallsyms)}
}

var (
	// perf names the object of BPF code after its symbol.
	bpfObject = regexp.MustCompile(`\(bpf_(prog_[0-9a-f]{16}|trampoline_|dispatcher_)\w*\)`)
	// It also makes up a tag for the main function of a program that was loaded before it started.
	mainTag = regexp.MustCompile(`bpf_prog_[0-9a-f]{16}_steady`)
)

func asBpfprofNames(perfText string) string {
	return mainTag.ReplaceAllString(bpfObject.ReplaceAllString(perfText, "([bpf])"), "steady")
}

func TestKernelAndBPFSamplesAreNamedAsPerfDid(t *testing.T) {
	root := testenv.Shared(t, "recordings")
	files, err := filepath.Glob(filepath.Join(root, "*", "*", "perf.data"))
	if err != nil || len(files) == 0 {
		t.Fatal("no recordings", err)
	}
	// In these, perf misses samples that a ksymbol record gives to a program:
	// brief_0, and in the pipe also one of the loader's nameless probes.
	perfFaults := map[string]int{"6.1-arm64/zstd": 15, "6.1-arm64/pipe": 12}
	for _, file := range files {
		name, _ := filepath.Rel(root, filepath.Dir(file))
		t.Run(name, func(t *testing.T) {
			s := testenv.New(t)
			got := lines(asBpfprofNames(s.Bpfprof(append([]string{"script", "-F", "time,ip,sym,dso", "-G"}, reference(t, s, name)...)...)))
			want := lines(asBpfprofNames(string(readFile(t, root, name, "script.txt"))))
			if len(got) != len(want) {
				t.Fatalf("%d samples, and perf has %d", len(got), len(want))
			}
			var faults int
			for i := range want {
				switch inKernel := strings.HasPrefix(strings.Fields(want[i])[1], "ffff") && len(strings.Fields(want[i])[1]) == 16; {
				case got[i] == want[i] || !inKernel:
				case strings.HasSuffix(got[i], "([bpf])") && !strings.HasSuffix(want[i], "([bpf])"):
					faults++
				default:
					t.Errorf("got  %s\nperf %s", got[i], want[i])
				}
			}
			if faults != perfFaults[name] {
				t.Errorf("%d BPF samples differ from perf's, want %d", faults, perfFaults[name])
			}
		})
	}
}

func TestLinesAndProgramsFromARecordingByPerf(t *testing.T) {
	s := testenv.New(t)
	flags := reference(t, s, "6.12-amd64/preloaded")
	run := func(args ...string) string { return s.Bpfprof(append(args, flags...)...) }
	for _, c := range []struct{ got, want string }{
		{run("report", "--sort", "srcline", "--no-children", "-g", "none", "-q"), `\A +\d+\.\d\d%  workload.bpf.c:24\n`},
		{run("report", "--sort", "srcfile", "--no-children", "-g", "none", "-q"), `\A +70\.65%  workload.bpf.c\n`},
		{run("report", "--full-source-path", "--sort", "srcfile", "--no-children", "-g", "callee,srcline", "-q"), `\A +70\.65%  \./workload.bpf.c\n(?s:.*)_sub_heavy \./workload.bpf.c:24\n`},
		{run("report", "--sort", "prog"), `BPF: \d+\.\d% of 1,264 samples \(70\.6% in programs(?s:.*) 70\.65% +\d+\.\d\d% .*19  tc +steady`},
		{run("script", "-F", "+srcline", "--prog", "steady"), `_sub_light\+0x\w+ \(\[bpf\]\)\n  workload.bpf.c:30\n.*_steady\+0x\w+ \(\[bpf\]\)\n  workload.bpf.c:55\n`},
	} {
		if !regexp.MustCompile(c.want).MatchString(c.got) {
			t.Errorf("no match for %s in:\n%.1500s", c.want, c.got)
		}
	}
}
