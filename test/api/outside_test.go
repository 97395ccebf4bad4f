package api

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// buildOutside builds testdata/outside as a module of its own, without the network.
func buildOutside(t *testing.T, s *testenv.Sandbox) string {
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	ours := strings.TrimSuffix(module, "/")
	requirements := strings.Replace(string(read(testenv.Root(t, "go.mod"))), ours, "example.com/outside", 1)
	s.Write("go.mod", []byte(requirements+"require "+ours+" v0.0.0\nreplace "+ours+" => "+testenv.Root(t)+"\n"))
	s.Write("go.sum", read(testenv.Root(t, "go.sum")))
	s.Write("main.go", read("testdata/outside/main.go"))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", "outside")
	build.Dir, build.Env = s.Dir, append(os.Environ(), "CGO_ENABLED=0", "GOPROXY=off", "GOWORK=off")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return s.Path("outside")
}

func TestAProgramOutsideTheModule(t *testing.T) {
	testenv.NeedLinux(t)
	s := testenv.New(t)
	outside := buildOutside(t, s)
	hot := programs.Known.Position("hot")
	t.Run("reads", func(t *testing.T) {
		// The recording keeps the lines that the program had when it was made.
		if got := s.Output(outside, testenv.Root(t, "testdata", "known.data")); got != "known known.bpf.c:49\n" {
			t.Errorf("the hottest line is %q", got)
		}
	})
	t.Run("records", func(t *testing.T) {
		testenv.NeedBPF(t)
		if got := s.Output(outside, "perf.data", testenv.Workload(t), "known", "-for", "300ms"); got != "known "+hot+"\n" {
			t.Errorf("the hottest line is %q, want %s", got, hot)
		}
	})
	t.Run("records the machine", func(t *testing.T) {
		// The workload is no child of the command, which only waits for it.
		guest := testenv.Guest{Kernel: "6.12", Arch: runtime.GOARCH, Files: []string{outside}}
		got := guest.Run(t, `mkfifo started ended
			(cat started; workload known -for 1s >/dev/null; : >ended) &
			ALL=1 outside perf.data sh -c ': >started; cat ended' >/out/hottest`).File("hottest")
		if !strings.Contains(got, " "+programs.Known.File()+":") { // emulation decides which line is hottest
			t.Errorf("the hottest line is %q", got)
		}
	})
}
