package usercode

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// bench is a sandbox in which workloads are built and recorded.
type bench struct {
	*testenv.Sandbox
	t testing.TB
}

func newBench(t testing.TB) bench {
	testenv.NeedSampling(t)
	return bench{testenv.New(t), t}
}

func (b bench) source(name string) string { return testenv.Root(b.t, "test/usercode/testdata", name) }

func (b bench) tool(name string, args ...string) string {
	b.t.Helper()
	return b.Output(testenv.Tool(b.t, name), args...)
}

// withHome runs a compiler that needs the user's own home directory.
func (b bench) withHome(name string, args ...string) {
	b.t.Helper()
	cmd := exec.Command(testenv.Tool(b.t, name), args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if r := testenv.Run(b.t, cmd); r.Status != 0 {
		b.t.Fatalf("%s: %s", name, r.Stderr)
	}
}

// buildC builds app, with frame pointers, and the library that it calls, without.
func (b bench) buildC(compiler string, flags ...string) {
	b.t.Helper()
	b.tool(compiler, append(flags, "-O2", "-g", "-fomit-frame-pointer", "-shared", "-fPIC", "-o", "liblibrary.so", b.source("library.c"))...)
	b.tool(compiler, append(flags, "-O2", "-g", "-fno-omit-frame-pointer", "-o", "app", b.source("app.c"),
		"-L.", "-llibrary", "-Wl,-rpath,$ORIGIN")...)
}

// An app is a workload. build returns its command, which takes milliseconds to run for.
type app struct {
	name  string
	build func(bench) []string
	// stack is part of a stack that it spends much time in, outermost first.
	stack []string
	// perfUnwinds says that it has the .eh_frame which perf needs.
	perfUnwinds bool
}

var apps = []app{
	{"c", func(b bench) []string {
		b.buildC("gcc")
		return []string{"./app"}
	}, []string{"_start", "main", "library_entry", "library_inner", "called_back", "burn"}, true},
	{"c++", func(b bench) []string {
		b.tool("g++", "-O2", "-g", "-fno-omit-frame-pointer", "-o", "app", b.source("app.cc"))
		return []string{"./app"}
	}, []string{"_start", "main", "shop::Cart<unsigned long>::fill", "shop::Cart<unsigned long>::burn"}, true},
	{"rust", func(b bench) []string {
		b.withHome("rustc", "-O", "-g", "-C", "force-frame-pointers=yes", "-o", b.Path("app"), b.source("app.rs"))
		return []string{"./app"}
	}, []string{"_start", "app::main", "<app::Cart<u64> as app::Work>::fill", "app::burn"}, true},
	{"go", func(b bench) []string {
		b.withHome("go", "build", "-o", b.Path("app"), b.source("go/main.go"))
		return []string{"./app"}
	}, []string{"runtime.main", "main.main", "main.cart.fill", "main.burn"}, false},
	{"node", func(b bench) []string {
		b.t.Cleanup(b.removePerfMaps)
		return []string{"/bin/sh", "-c", `echo $$ >>pids; exec "$@"`, "sh",
			testenv.Tool(b.t, "node"), "--perf-basic-prof", "--no-turbo-inlining", b.source("app.js")}
	}, []string{"_start", "node::Start", "burn "}, false},
}

// removePerfMaps removes what the processes listed in the file pids left in /tmp.
func (b bench) removePerfMaps() {
	pids, _ := os.ReadFile(b.Path("pids"))
	for pid := range strings.FieldsSeq(string(pids)) {
		os.Remove("/tmp/perf-" + pid + ".map")
		os.Remove("/tmp/jit-" + pid + ".dump")
	}
}

func recordArgs(callGraph string, command []string, ms string) []string {
	args := []string{"record", "-q", "-o", "perf.data", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "4000", "--call-graph", callGraph, "--"}
	return append(append(args, command...), ms)
}
