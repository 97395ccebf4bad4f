package usercode

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func (b bench) buildGenerator() { b.tool("gcc", "-O1", "-o", "generate", b.source("generate.c")) }

// withoutCache returns the arguments that record a command with -N, and add its process id to the file pids.
func withoutCache(command ...string) []string {
	args := recordArgs("fp", append([]string{"sh", "-c", `echo $$ >>pids; exec "$@"`, "sh"}, command...), "30")
	return slices.Insert(args, 1, "-N")
}

// generatedLeaves returns the names of the samples in generated code, in order.
func generatedLeaves(samples []sample) (names []string) {
	for _, s := range samples {
		if len(s.frames) > 0 && (strings.HasSuffix(s.frames[0].object, ".dump") || strings.HasSuffix(s.frames[0].object, ".map")) {
			names = append(names, s.frames[0].name)
		}
	}
	return names
}

func wantLeaves(t *testing.T, samples []sample, want ...string) {
	t.Helper()
	if got := slices.Compact(generatedLeaves(samples)); !slices.Equal(got, want) {
		t.Errorf("generated code is named %q, want %q", got, want)
	}
}

func wantMostlyNamed(t *testing.T, samples []sample) {
	t.Helper()
	names := generatedLeaves(samples)
	if unnamed := len(slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n != "[unknown]" })); unnamed*10 >= len(names) {
		t.Errorf("%d of %d samples in generated code have no name", unnamed, len(names))
	}
}

func (b bench) removeDumps() {
	dumps, _ := filepath.Glob(b.Path("jit-*.dump"))
	for _, dump := range dumps {
		b.remove(filepath.Base(dump))
	}
}

func TestJITDumpFollowsTimeAndOutlivesItsFile(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildGenerator()
	b.Bpfprof(recordArgs("fp", []string{"./generate", "dump"}, "30")...)
	check := func(input string) {
		t.Helper()
		wantLeaves(t, b.script("-i", input), "first", "second")
		report := b.Bpfprof("report", "--stdio", "--no-children", "-g", "none", "--sort", "sym,srcline", "-i", input)
		if len(regexp.MustCompile(`first +rules.lang:11|second +rules.lang:22`).FindAllString(report, -1)) != 2 {
			t.Errorf("lines from %s:\n%s", input, report)
		}
		if listing := b.Bpfprof("annotate", "--stdio", "-i", input, "second"); !regexp.MustCompile(`\b(jne|b\.ne)\b`).MatchString(listing) {
			t.Errorf("code from %s:\n%s", input, listing)
		}
	}
	b.removeDumps()
	check("perf.data")
	b.Bpfprof("archive")
	b.remove(".debug")
	check("perf.data.tar.zst")
	if r := b.TryBpfprof("report", "--stdio"); !strings.Contains(r.Stderr, ".dump: not found") {
		t.Errorf("without the dump:\n%s", r.Stderr)
	}
}

func TestJITDumpInPerfsRecording(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildGenerator()
	args := recordArgs("fp", []string{"./generate", "dump"}, "30")
	b.Output(testenv.Perf61(t), slices.Insert(slices.Clone(args), 1, "-k", "mono")...)
	wantLeaves(t, b.script(), "first", "second")
	b.Output(testenv.Perf61(t), args...)
	if r := b.TryBpfprof("report", "--stdio"); !strings.Contains(r.Stderr, "record with -k mono") {
		t.Errorf("on perf's own clock:\n%s", r.Stderr)
	}
}

func TestNodesJITDump(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.Bpfprof(recordArgs("fp", []string{testenv.Tool(t, "node"), "--perf-prof", "--no-turbo-inlining", b.source("app.js")}, "200")...)
	samples := b.script()
	wantMostlyNamed(t, samples)
	wantStack(t, samples, "burn ")
	if report := b.Bpfprof("report", "--stdio", "--no-children", "-g", "none", "--sort", "srcline"); !strings.Contains(report, "app.js:5") {
		t.Errorf("the hot line is not in:\n%.2000s", report)
	}
}

func TestPythonsJITDump(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	python := os.Getenv("BPFPROF_TEST_PYTHON")
	if python == "" {
		t.Skip("set BPFPROF_TEST_PYTHON to a Python 3.13 or later")
	}
	t.Cleanup(b.removePerfMaps)
	command := []string{"sh", "-c", `echo $$ >>pids; exec "$@"`, "sh", python, "-X", "perf_jit", b.source("app.py")}
	b.Bpfprof(recordArgs("dwarf,32768", command, "100")...)
	b.removePerfMaps()
	file := ":" + b.source("app.py")
	wantStack(t, b.script(), "_start", "py::<module>"+file, "py::fill"+file, "py::burn"+file)
}

func (b bench) needNamespaces() {
	if r := b.Run(testenv.Tool(b.t, "unshare"), "--map-root-user", "--mount", "--pid", "--fork", "true"); r.Status != 0 {
		testenv.Missing(b.t, "needs to make namespaces: %s", r.Stderr)
	}
}

// The container's files exist only in its own /tmp, which ends with it.
func TestFilesOutliveTheirContainer(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		mode, buildID string
		want          []string
	}{
		{"map", "sha1", []string{"mapped"}},
		{"late-map", "none", []string{"mapped"}},
		{"dump", "none", []string{"first", "second"}},
	} {
		t.Run(c.mode, func(t *testing.T) {
			b := newBench(t)
			b.needNamespaces()
			b.tool("gcc", "-O1", "-fno-omit-frame-pointer", "-Wl,--build-id="+c.buildID, "-o", "generate", b.source("generate.c"))
			// The job ends within one round of the recorder, unless the machine is busy.
			const job = `mount -t tmpfs none /tmp && cp generate /tmp && rm generate && cd /tmp && exec ./generate "$@"`
			b.Bpfprof(recordArgs("dwarf", []string{"unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c", job, "sh", c.mode}, "60")...)
			samples := b.script()
			wantLeaves(t, samples, c.want...)
			wantStack(t, samples, "main")
		})
	}
}

func TestPerfMapOfAnotherProcessIsNotUsed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	t.Cleanup(b.removePerfMaps)
	b.buildGenerator()
	b.Bpfprof(withoutCache("./generate", "map")...)
	wantLeaves(t, b.script(), "mapped")
	pid, _ := os.ReadFile(b.Path("pids"))
	for cause, shift := range map[string]time.Duration{"before the process began": -time.Hour, "after the process ended": time.Hour} {
		written := time.Now().Add(shift)
		if err := os.Chtimes("/tmp/perf-"+strings.TrimSpace(string(pid))+".map", written, written); err != nil {
			t.Fatal(err)
		}
		if r := b.TryBpfprof("report", "--stdio"); strings.Contains(r.Stdout, "mapped") || !strings.Contains(r.Stderr, cause) {
			t.Errorf("want the note %q, and no name:\n%s%s", cause, r.Stderr, r.Stdout)
		}
		wantLeaves(t, b.script("--symfs", "/"), "mapped")
	}
}

func TestTextMovedToAnonymousMemory(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.tool("gcc", "-O1", "-fno-toplevel-reorder", "-o", "app", b.source("moved.c"))
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "30")...)
	wantStack(t, b.script(), "main", "moved_work")

	pid, _ := b.start("sh", "-c", "exec ./app 60000 announce")
	b.recordProcess(pid)
	wantStack(t, b.script(), "moved_work")
}
