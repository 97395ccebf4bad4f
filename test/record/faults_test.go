//go:build linux

package record

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// eachLayout runs a test with and without compression, on a program whose code
// and BTF each need several records.
func eachLayout(t *testing.T, test func(t *testing.T, s *testenv.Sandbox, w *testenv.Running, flags []string)) {
	w := bpfSandbox(t).StartWorkload("big", "-for", "0")
	t.Run("plain", func(t *testing.T) { test(t, testenv.New(t), w, []string{"-g"}) })
	t.Run("compressed", func(t *testing.T) { test(t, testenv.New(t), w, []string{"-g", "-z"}) })
}

func wantUsableButIncomplete(t *testing.T, s *testenv.Sandbox, w *testenv.Running) {
	t.Helper()
	report := s.TryBpfprof("report", "--stdio", "--no-children", "-g", "none")
	if report.Status != 0 || !strings.Contains(report.Stdout, w.Loaded()[0].Symbol()) {
		t.Errorf("report: %+v", report)
	}
	annotation := s.TryBpfprof("annotate", "--stdio", "big")
	if annotation.Status != 0 || !strings.Contains(annotation.Stdout, programs.Big.Position("hot")) {
		t.Errorf("annotate: status %d\n%.2000s%s", annotation.Status, annotation.Stdout, annotation.Stderr)
	}
	wantOnce(t, report.Stderr, "incomplete")
	wantOnce(t, annotation.Stderr, "incomplete")
}

func TestKilled(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *testenv.Sandbox, w *testenv.Running, flags []string) {
		b := prepare(t, s, w, flags...).start()
		before := b.awaitBPFSamples(300)
		b.freeze() // which waits for a write that is under way
		b.end(syscall.SIGKILL)
		r := read(t, b.path)
		if len(r.samples) < len(before.samples) {
			t.Errorf("%d samples are left of %d", len(r.samples), len(before.samples))
		}
		wantUsableButIncomplete(t, s, w)
		// perf reads as far as the header says, which may be a round short.
		header := r.session.Header()
		wantPerfAgrees(t, s, s.Write("whole.data", readBytes(t, b.path)[:header.DataOffset+header.DataSize]))
		s.Output(testenv.Perf61(t), "report", "--stdio")
	})
}

func TestKilledRecordingHasBuildIDs(t *testing.T) {
	s := samplingSandbox(t)
	b := prepare(t, s, s.StartWorkload("spin", "-for", "0")).start()
	b.await("samples", func(r *recording) bool { return r.count(in("main.spin")) > 0 })
	b.end(syscall.SIGKILL)
	id, _, _ := strings.Cut(s.Bpfprof("buildid-list", "-i", testenv.Workload(t)), "\n")
	if list := s.Bpfprof("buildid-list", "-H"); len(id) < 16 || !strings.Contains(list, id+" "+testenv.Workload(t)) {
		t.Errorf("want the workload's build id %s, got:\n%s", id, list)
	}
}

// A limit on the size of files fails a write as a full disk does. The guests have a real one.
func TestFileSizeLimit(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *testenv.Sandbox, w *testenv.Running, flags []string) {
		b := prepare(t, s, w, append(flags, "-F", "10000")...).start()
		b.awaitBPFSamples(300)
		s.Output(testenv.Tool(t, "prlimit"), "--pid", strconv.Itoa(b.cmd.Process.Pid), "--fsize="+strconv.Itoa(len(readBytes(t, b.path))+10_001))
		if status := b.wait(); status != 1 {
			t.Errorf("exit status %d", status)
		}
		wantOnce(t, b.stderr.String(), "cannot write perf.data: file too large")
		wantUsableButIncomplete(t, s, w)
	})
}

func TestTruncation(t *testing.T) {
	eachLayout(t, func(t *testing.T, s *testenv.Sandbox, w *testenv.Running, flags []string) {
		b := prepare(t, s, w, append(flags, "-F", "1000")...).start()
		b.awaitBPFSamples(400)
		b.end(interrupt)
		data := readBytes(t, b.path)
		checkEveryPrefix(t, b.path)
		header := read(t, b.path).session.Header()
		s.Write("perf.data", data[:header.DataOffset+header.DataSize-101])
		wantUsableButIncomplete(t, s, w)
	})
}

// checkEveryPrefix checks that a recording that is cut anywhere yields each whole
// sample just as the whole recording does, and says that it is incomplete.
func checkEveryPrefix(t *testing.T, path string) {
	t.Helper()
	whole, data, scratch := read(t, path), readBytes(t, path), testenv.New(t)
	known := map[sample]bool{}
	for _, s := range whole.samples {
		known[s] = true
	}
	header := whole.session.Header()
	start, end := int(header.DataOffset), int(header.DataOffset+header.DataSize)
	_, compressed := header.Features[perffile.FeatureCompressed]
	// Left to itself, rapid favours the ends of a range.
	anywhere := rapid.Map(rapid.Uint64(), func(n uint64) int { return int(n * 0x9e3779b97f4a7c15 >> 32 % uint64(len(data))) })
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.OneOf(anywhere, rapid.IntRange(0, start), rapid.IntRange(end-min(end, 4096), len(data)-1)).Draw(t, "size")
		cut, err := parse(scratch.Write("cut.data", data[:size]))
		want := 0
		for rest := data[min(start, size):min(end, size)]; !compressed; {
			rec, next, ok := perffile.SplitRecord(rest)
			if rest = next; !ok {
				break
			} else if rec.Type == perffile.RecordSample {
				want++
			}
		}
		if size >= end {
			want = len(whole.samples)
		}
		switch {
		case err != nil && want == 0:
			return
		case err != nil:
			t.Fatalf("%d samples are whole: %v", want, err)
		case len(cut.samples) < want || len(cut.samples) > want && !compressed:
			t.Fatalf("got %d samples, want %d", len(cut.samples), want)
		case !strings.Contains(cut.notes, "incomplete"):
			t.Fatalf("the notes do not say that it is incomplete: %q", cut.notes)
		}
		if i := slices.IndexFunc(cut.samples, func(s sample) bool { return !known[s] }); i >= 0 {
			t.Fatalf("the whole recording has no sample %+v", cut.samples[i])
		}
	})
}

func TestSignalsFinishTheFile(t *testing.T) {
	w := bpfSandbox(t).StartWorkload("known", "-for", "0")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		b := prepare(t, testenv.New(t), w).start()
		b.awaitBPFSamples(200)
		if status := b.end(signal); status != 0 {
			t.Errorf("%v: exit status %d\n%s", signal, status, &b.stderr)
		}
		r := read(t, b.path)
		r.wantComplete(t, true)
		r.wantHottest(t, programs.Known.Position("hot"))
	}
}

func TestSignalEndsTheCommand(t *testing.T) {
	s := samplingSandbox(t)
	b := &background{t: t, cmd: s.Command(testenv.Bpfprof(t), "record", "-N", testenv.Workload(t), "spin", "-for", "0"), path: s.Path("perf.data")}
	b.start().await("samples", func(r *recording) bool { return len(r.samples) > 0 })
	if status := b.end(syscall.SIGTERM); status != 128+int(syscall.SIGTERM) {
		t.Errorf("exit status %d", status)
	}
	read(t, b.path).wantComplete(t, true)
}

func TestFailedStartLeavesTheOldFile(t *testing.T) {
	s := samplingSandbox(t)
	s.Write("perf.data", []byte("precious"))
	s.Write("perf.data.old", []byte("older"))
	if err := os.Chmod(s.Write("garbage", []byte("not\x00a program")), 0o755); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string]string{
		"cannot run no-such-command":     "no-such-command",
		"exec format error":              "./garbage",
		"cannot run ./garbage":           "-i ./garbage",
		"no such event":                  "-e cycels touch ran",
		"no process or thread 4194305":   "-p 4194305 touch ran",
		"no CPU 9999":                    "-C 9999 touch ran",
		"cannot record branches":         "-e cpu-clock -b touch ran",
		"unknown call-graph method":      "--call-graph magic touch ran",
		"unknown clock":                  "-k sundial touch ran",
		"a frequency or a period":        "-F 10 -c 10 touch ran",
		"-F needs a number":              "-F 0 touch ran",
		"-m needs a number":              "-m 3T touch ran",
		"compression level":              "-z23 touch ran",
		"--switch-output takes":          "--switch-output=soon touch ran",
		"must follow an -e":              "--filter a==1 touch ran",
		"cannot write missing/perf.data": "-o missing/perf.data touch ran",
		"not a regular file":             "-o . touch ran",
	} {
		result := s.TryBpfprof(append([]string{"record"}, strings.Fields(args)...)...)
		if result.Status != 1 || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("record %s: want one line with %q, got %+v", args, want, result)
		}
	}
	names, _ := filepath.Glob(s.Path("*"))
	if len(names) != 3 || string(readBytes(t, s.Path("perf.data"))) != "precious" || string(readBytes(t, s.Path("perf.data.old"))) != "older" {
		t.Fatalf("the directory has changed: %v", names)
	}

	s.Bpfprof("record", "-N", "true")
	if info, err := os.Stat(s.Path("perf.data")); err != nil || info.Mode() != 0o600 || string(readBytes(t, s.Path("perf.data.old"))) != "precious" {
		t.Errorf("want a new file of mode 0600 and the earlier one as .old: %v, %v", info, err)
	}
}

func TestPipe(t *testing.T) {
	s := bpfSandbox(t)
	result := s.TryBpfprof("record", "-g", "-z", "-o", "-", testenv.Workload(t), "big", "-for", "200ms")
	if len(programs.ParseLoaded(result.Stderr)) == 0 {
		t.Errorf("the workload's output is not on standard error: %s", result.Stderr)
	}
	annotate := s.Command(testenv.Bpfprof(t), "annotate", "--stdio", "-i", "-", "big")
	annotate.Stdin = strings.NewReader(result.Stdout)
	if got := testenv.Run(t, annotate); got.Status != 0 || !strings.Contains(got.Stdout, programs.Big.Position("hot")) || strings.Contains(got.Stderr, "incomplete") {
		t.Errorf("status %d\n%.2000s%s", got.Status, got.Stdout, got.Stderr)
	}
	if plain := s.Bpfprof("record", "-o", "/dev/stdout", "echo", "-n", "st", "ray"); !strings.HasPrefix(plain, "PERFILE2") || strings.Contains(plain, "st ray") {
		t.Errorf("the stream is not clean: %.40q", plain)
	}
}

func TestClosedPipeEndsTheRecording(t *testing.T) {
	s := samplingSandbox(t)
	got := s.Run("sh", "-c", `("$0" record -N -o - "$1" spin -for 0; echo "status $?" >&2) | head -c 8`, testenv.Bpfprof(t), testenv.Workload(t))
	if wantOnce(t, got.Stderr, "the reader closed the pipe", "status 1"); got.Stdout != "PERFILE2" {
		t.Errorf("got %q", got.Stdout)
	}
}

func TestCachedBinarySurvivesOverwriting(t *testing.T) {
	s := samplingSandbox(t)
	binary := s.Write("app", readBytes(t, testenv.Workload(t)))
	if err := os.Chmod(binary, 0o755); err != nil {
		t.Fatal(err)
	}
	s.Bpfprof("record", "-N", "-o", "uncached.data", binary, "spin", "-for", "20ms")
	if _, err := os.Stat(s.Path(".debug")); err == nil {
		t.Error("-N made a cache")
	}
	s.Bpfprof("record", binary, "spin", "-for", "100ms")
	s.Write("app", bytes.Repeat([]byte("spoilt"), 1000))
	for _, report := range []string{s.Bpfprof("report", "--stdio"), s.Output(testenv.Perf61(t), "report", "--stdio")} {
		if !strings.Contains(report, "main.spin") {
			t.Errorf("the symbols are gone:\n%s", report)
		}
	}
}
