package usercode

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// impostor builds a program that has other names at the same offsets.
func (b bench) impostor(flags ...string) []byte {
	other := bench{testenv.New(b.t), b.t}
	other.buildC("gcc", append(flags, "-Dburn=fake", "-Dcalled_back=fake_caller")...)
	content, _ := os.ReadFile(other.Path("app"))
	return content
}

// wantUnnamed checks that a report says why app has no names, and shows no other file's.
func (b bench) wantUnnamed(cause string, args ...string) {
	b.t.Helper()
	r := b.TryBpfprof(append([]string{"report", "--stdio"}, args...)...)
	if r.Status != 0 || strings.Contains(r.Stdout, "fake") || strings.Contains(r.Stdout, "burn") ||
		strings.Count(r.Stderr, "no symbols for "+b.Path("app")+": "+cause) != 1 {
		b.t.Errorf("status %d, want the note %q:\n%s%s", r.Status, cause, r.Stderr, r.Stdout)
	}
}

func (b bench) remove(names ...string) {
	b.t.Helper()
	for _, name := range names {
		if err := os.RemoveAll(b.Path(name)); err != nil {
			b.t.Fatal(err)
		}
	}
}

func TestBinaryOverwrittenAfterRecording(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("gcc")
	b.tool("sh", "-c", `mkdir -p root$PWD && cp app root$PWD`)
	b.Bpfprof(recordArgs("fp", []string{"./app"}, "20")...)
	b.Write("app", b.impostor())
	wantStack(t, b.script(), "burn") // from the cache
	b.remove(".debug")
	b.wantUnnamed("build id differs")
	if report := b.Bpfprof("report", "--stdio", "--symfs", "root"); !strings.Contains(report, "burn") {
		t.Errorf("with --symfs:\n%s", report)
	}
	b.remove("app")
	b.wantUnnamed("not found")
}

func TestStrippedBinaryIsExplained(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.tool("gcc", "-O2", "-static", "-s", "-o", "app", b.source("app.c"), b.source("library.c"))
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "30")...)
	if r := b.TryBpfprof("report", "--stdio"); !strings.Contains(r.Stderr, "functions without names in "+b.Path("app")+": stripped") {
		t.Errorf("notes:\n%s", r.Stderr)
	}
}

func TestBinaryWithoutBuildIDOverwritten(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("gcc", "-Wl,--build-id=none")
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "20")...)
	b.Bpfprof("archive")
	b.Write("app", b.impostor("-Wl,--build-id=none"))
	wantStack(t, b.script(), apps[0].stack...) // from the cache
	b.remove(".debug")
	b.wantUnnamed("replaced since")
	wantStack(t, b.script("-i", "perf.data.tar.zst"), apps[0].stack...)
}

// start runs a command until the test ends, and returns its pid and the first line that it prints.
func (b bench) start(name string, args ...string) (pid, line string) {
	b.t.Helper()
	cmd := b.Command(testenv.Tool(b.t, name), args...)
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	if line, err = bufio.NewReader(out).ReadString('\n'); err != nil {
		b.t.Fatalf("%s printed nothing: %v", name, err)
	}
	return strconv.Itoa(cmd.Process.Pid), strings.TrimSpace(line)
}

// recordProcess records a running process until it has had enough samples, however busy the machine is.
func (b bench) recordProcess(pid string) {
	b.t.Helper()
	const untilBusy = `ticks() { cut -d' ' -f14 /proc/$1/stat; }; end=$(($(ticks $1) + 10)); while [ $(ticks $1) -lt $end ]; do sleep 0.05; done`
	b.Bpfprof("record", "-q", "--no-bpf-event", "-e", "cpu-clock:u", "-g", "-p", pid, "--", "sh", "-c", untilBusy, "sh", pid)
}

func TestBinaryReplacedWhileItRuns(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("gcc")
	pid, _ := b.start("sh", "-c", "exec ./app 60000 announce")
	b.remove("app")
	b.Write("app", b.impostor())
	b.recordProcess(pid)
	wantStack(t, b.script(), "burn")
}

// perf reads build ids when it stops, so it records the new file's.
func TestBinaryReplacedWhilePerfRecords(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("gcc")
	b.Write("next", b.impostor())
	b.Output(testenv.Perf61(t), recordArgs("fp", []string{"sh", "-c", `./app $0; mv next app`}, "20")...)
	b.wantUnnamed("replaced since")
}

// Node.js runs as pid 1, with a /tmp of its own that holds its script and its perf map.
func TestProcessInContainer(t *testing.T) {
	t.Parallel()
	testenv.NeedRoot(t)
	b := newBench(t)
	if r := b.Run(testenv.Tool(t, "unshare"), "--mount", "--pid", "--fork", "true"); r.Status != 0 {
		testenv.Missing(t, "needs to make namespaces: %s", r.Stderr)
	}
	b.buildC("gcc")
	b.tool("cp", b.source("app.js"), ".")
	contain := func(command string) string {
		// The host's /proc still shows the host's pid.
		_, pid := b.start("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
			`mount -t tmpfs none /tmp; cp app* lib* /tmp; cd /tmp; read -r PID _ </proc/self/stat; export PID; exec `+command)
		return pid
	}
	t.Run("perf map", func(t *testing.T) {
		b.t = t
		b.recordProcess(contain(testenv.Tool(t, "node") + ` --perf-basic-prof --no-turbo-inlining -e "console.log($PID); process.argv[2] = 60000; require('./app.js')"`))
		wantStack(t, b.script(), "burn ")
		b.Bpfprof("archive", "-o", "node.bundle")
	})
	b.t = t
	wantStack(t, b.script("-i", "node.bundle"), "burn ")
	t.Run("binary", func(t *testing.T) {
		b.t = t
		b.recordProcess(contain(`./app 60000 $PID`))
	})
	b.t = t
	wantStack(t, b.script(), "burn") // from the cache, now that the container is gone
}

func TestBundleStandsAlone(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	perf := testenv.Perf61(t)
	b.buildC("gcc")
	b.tool("sh", "-c", "objcopy --only-keep-debug app app.debug && objcopy --strip-all --add-gnu-debuglink=app.debug app")
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "20")...)
	want := b.Bpfprof("script")
	b.Bpfprof("archive")
	b.remove("app", "app.debug", "liblibrary.so", ".debug", "perf.data")

	temp := t.TempDir()
	b.Env = append(b.Env, "TMPDIR="+temp)
	if got := b.Bpfprof("script", "-i", "perf.data.tar.zst"); got != want || !strings.Contains(got, "mix") {
		t.Errorf("from the bundle:\n%.2000s\nwant:\n%.2000s", got, want)
	}
	if got := b.Bpfprof("annotate", "--stdio", "-i", "perf.data.tar.zst", "burn"); !strings.Contains(got, "app.c:19") {
		t.Errorf("annotation:\n%s", got)
	}
	if left, _ := filepath.Glob(temp + "/*"); len(left) > 0 {
		t.Errorf("left behind %q", left)
	}
	if info, _ := os.Stat(b.Path("perf.data.tar.zst")); info.Mode() != 0o600 {
		t.Errorf("the bundle has mode %v", info.Mode())
	}
	b.tool("sh", "-c", "mkdir .debug && tar -xf perf.data.tar.zst -C .debug")
	wantStack(t, parseScript(t, b.Output(perf, scriptArgs("--no-inline", "-i", ".debug/perf.data")...)), "main", "called_back", "burn")

	bundle, _ := os.ReadFile(b.Path("perf.data.tar.zst"))
	if r := b.TryBpfprof("report", "-i", b.Write("cut", bundle[:len(bundle)/2])); r.Status == 0 || !strings.Contains(r.Stderr, "not a usable bundle") {
		t.Errorf("a cut bundle: status %d, %s", r.Status, r.Stderr)
	}
}

func TestPerfsArchiveAndBuildIDList(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	perf := testenv.Perf61(t)
	b.buildC("gcc")
	b.Output(perf, recordArgs("fp", []string{"./app"}, "20")...)
	for _, args := range [][]string{{"buildid-list"}, {"buildid-list", "-i", "app"}, {"buildid-list", "-k"}} {
		want := strings.SplitAfter(b.Output(perf, args...), "\n")
		got := strings.SplitAfter(b.Bpfprof(args...), "\n")
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("%s gives %q, want %q", args, got, want)
		}
	}
	b.tool("find", ".debug", "-name", "debug", "-delete") // bzip2 takes seconds over libc's
	b.Output(perf, "archive")
	b.remove("app", ".debug")
	wantStack(t, b.script("-i", "perf.data.tar.bz2"), "burn")

	// This is what "perf archive --all" makes, since perf 6.8.
	b.tool("sh", "-c", "mv perf.data.tar.bz2 perf.symbols.tar.bz2 && tar cjf all.tar.bz2 perf.data perf.symbols.tar.bz2 && rm perf.data")
	wantStack(t, b.script("-i", "all.tar.bz2"), "burn")
	if r := b.TryBpfprof("report", "-i", "perf.symbols.tar.bz2"); r.Status == 0 || !strings.Contains(r.Stderr, "holds no recording") {
		t.Errorf("symbols alone: status %d, %s", r.Status, r.Stderr)
	}
}
