package bundle

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestABundleTakesSplitDWARF(t *testing.T) {
	s := withApp(t, "-gsplit-dwarf")
	s.Bpfprof("record", "-N", "-e", "cpu-clock:u", "-g", "--", "./app")
	want := mustRun(t, s, `"$B" script --inline`)
	mustRun(t, s, `"$B" archive && rm app *.dwo`)
	if got := mustRun(t, s, `"$B" script --inline -i perf.data.tar.zst`); got != want || !strings.Contains(got.Stdout, " inlined") {
		t.Errorf("from the bundle:\n%.1000s%s", got.Stdout, got.Stderr)
	}
}

// withModule makes the bundle of a recording whose one sample is at m.c:2, and removes the module.
func withModule(t *testing.T) *testenv.Sandbox {
	testenv.NeedLinux(t)
	s := testenv.New(t)
	s.Write("m.c", []byte("\nint work(int n) { return n + 1; }\n"))
	s.Write("kallsyms", []byte("ffffffff81000000 T _text\nffffffffc0700000 t work\t[mine]\n"))
	s.Output(testenv.Tool(t, "gcc"), "-O2", "-g", "-r", "-nostdlib", "-Wl,--build-id=0x0102030405060708", "m.c", "-o", "mine.ko")
	const start, path = 0xffffffffc0700000, "/lib/modules/0.0-test/mine.ko"
	b := perffiletest.New()
	b.Header.BuildIDs = []perffile.BuildID{{Mode: perffile.ModeKernel, ID: []byte{1, 2, 3, 4, 5, 6, 7, 8}, Path: path}}
	b.Kernel(perffiletest.KernelBase)
	b.Add(perffile.Mmap{Mode: perffile.ModeKernel, PID: -1, Addr: start, Len: 0x1000, Prot: perffile.ProtExec, Path: path})
	b.Sample(start)
	s.Write("perf.data", b.Bytes(t))
	mustRun(t, s, `"$B" archive --kallsyms kallsyms -o bundle && rm mine.ko kallsyms`)
	return s
}

func TestABundleTakesModules(t *testing.T) {
	if report := withModule(t).Bpfprof("report", "-i", "bundle", "--sort", "srcline"); !strings.Contains(report, "m.c:2") {
		t.Errorf("from the bundle:\n%s", report)
	}
}

func TestLinesAreFoundAfterTheRecordingIsClosed(t *testing.T) {
	in, err := input.Open(withModule(t).Path("bundle"))
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	session, err := in.LibrarySession(resolve.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var leaf *resolve.Location
	if err := session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error { leaf = s.Leaf; return nil }}); err != nil {
		t.Fatal(err)
	}
	in.CloseRecording()
	if lines := leaf.Lines(); len(lines) != 1 || lines[0].Number != 2 {
		t.Errorf("got %+v", lines)
	}
}
