package bundle

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestBuildIDCache(t *testing.T) {
	const first, second = "1111111111111111111111111111111111111111", "2222222222222222222222222222222222222222"
	s := withApp(t, "-Wl,--build-id=0x"+first)
	app := s.Path("app")
	wantList := func(want ...string) {
		t.Helper()
		if got := strings.Fields(s.Bpfprof("buildid-cache", "--list")); !slices.Equal(got, want) {
			t.Errorf("the cache has %q, want %q", got, want)
		}
	}
	s.Bpfprof("record", "-N", "-e", "cpu-clock:u", "--", app)
	wantList()
	if missing := s.Bpfprof("buildid-cache", "-M", "perf.data"); !strings.Contains(missing, first+" "+app) {
		t.Errorf("missing: %q", missing)
	}

	mustRun(t, s, `cp app whole && strip app && "$B" buildid-cache -a app && "$B" buildid-cache -a whole && rm app`)
	wantList(first, app)
	if strings.Contains(s.Bpfprof("buildid-cache", "-M", "perf.data"), first) || strings.Contains(s.Bpfprof("report"), "leaf") {
		t.Error("the cache does not have the stripped binary")
	}
	s.Bpfprof("buildid-cache", "--update", "whole")
	if report := s.Bpfprof("report"); !strings.Contains(report, "leaf") {
		t.Errorf("after --update:\n%s", report)
	}

	s.Output("gcc", "-Wl,--build-id=0x"+second, "-o", "app", testenv.Root(t, "test/bundle/testdata/app.c"))
	if r := s.TryBpfprof("buildid-cache", "-a", "perf.data,app"); r.Status == 0 || !strings.Contains(r.Stderr, "perf.data: not an ELF file") {
		t.Errorf("with a bad file: %+v", r)
	}
	wantList(first, app, second, app)
	// perf lists only the builds that are still at their paths.
	if got := s.Output(testenv.Perf61(t), "buildid-cache", "--list"); got != second+" "+app+"\n" {
		t.Errorf("perf sees %q", got)
	}
	s.Bpfprof("buildid-cache", "--remove", "app")
	wantList(first, app)
	mustRun(t, s, `"$B" buildid-cache -a app && rm app && "$B" buildid-cache --purge app`)
	wantList()

	s.Output(testenv.Perf61(t), "buildid-cache", "-a", "whole")
	s.Bpfprof("buildid-cache", "--purge-all")
	if left, _ := os.ReadDir(s.Path(".debug")); len(left) > 0 {
		t.Errorf("--purge-all left %v", left)
	}
}

func TestKallsyms(t *testing.T) {
	s := testenv.New(t)
	s.Write("symbols", []byte(`ffffffff81000000 T _text
ffffffff81000040 t twice
ffffffff81000100 t twice
ffffffff81000180 T _etext
ffffffffc0001010 t in_module	[loop]
ffffffffc0001030 t next	[loop]
`))
	const want = `twice: [kernel] [kernel.kallsyms] 0xffffffff81000040-0xffffffff81000100 (0xffffffff81000040-0xffffffff81000100)
twice: [kernel] [kernel.kallsyms] 0xffffffff81000100-0xffffffff81000180 (0xffffffff81000100-0xffffffff81000180)
absent: not found
in_module: [loop] [loop] 0xffffffffc0001010-0xffffffffc0001030 (0x10-0x30)
`
	if got := s.Bpfprof("kallsyms", "--kallsyms", "symbols", "twice", "absent,in_module"); got != want {
		t.Errorf("got\n%s", got)
	}
	testenv.NeedRoot(t)
	if got, want := s.Bpfprof("kallsyms", "vfs_read"), s.Output(testenv.Perf61(t), "kallsyms", "vfs_read"); got != want {
		t.Errorf("got %q, and perf %q", got, want)
	}
}
