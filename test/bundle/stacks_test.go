package bundle

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

const secret = "hunter2-is-the-token"

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func unpacked(t *testing.T, path string) []byte {
	t.Helper()
	content, err := zstd.DecodeTo(nil, readFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// shell runs a command with the binary as $B.
func shell(t *testing.T, s *testenv.Sandbox, command string) testenv.Result {
	t.Helper()
	return s.Run("/bin/sh", "-c", "B=$0; "+command, testenv.Bpfprof(t))
}

func mustRun(t *testing.T, s *testenv.Sandbox, command string) testenv.Result {
	t.Helper()
	r := shell(t, s, command)
	if r.Status != 0 {
		t.Fatalf("%s: status %d\n%s", command, r.Status, r.Stderr)
	}
	return r
}

func withApp(t *testing.T, flags ...string) *testenv.Sandbox {
	t.Helper()
	testenv.NeedSampling(t)
	s := testenv.New(t)
	s.Env = append(s.Env, "TOKEN="+secret)
	s.Output(testenv.Tool(t, "gcc"), append(flags, "-O2", "-g", "-fno-omit-frame-pointer", "-o", "app", testenv.Root(t, "test/bundle/testdata/app.c"))...)
	return s
}

func TestABundleHasStacksButNoStackMemory(t *testing.T) {
	const flags = " record -q -e cpu-clock:u -F 999 --call-graph dwarf,16384 "
	for name, record := range map[string]string{
		"ours":              `"$B"` + flags + "-o in -- ./app",
		"ours in a pipe":    `"$B"` + flags + "-z --off-cpu -o - -- ./app >in",
		"perf's":            `"$PERF"` + flags + "-z -o in -- ./app",
		"perf's in a pipe":  `"$PERF"` + flags + "-o - -- ./app >in",
		"perf's in threads": `"$PERF"` + flags + "--threads -o in -- ./app",
	} {
		t.Run(name, func(t *testing.T) {
			s := withApp(t)
			s.Env = append(s.Env, "PERF="+testenv.Perf61(t))
			mustRun(t, s, record)
			want := mustRun(t, s, `"$B" script -i in`)
			for _, part := range []string{" inlined", " handler", " main"} {
				if !strings.Contains(want.Stdout, part) {
					t.Fatalf("the recording lacks %q:\n%.2000s", part, want.Stdout)
				}
			}
			s.Bpfprof("archive", "in", "-o", "bundle")
			if bytes.Contains(unpacked(t, s.Path("bundle")), []byte(secret)) {
				t.Error("the bundle has the environment")
			}
			mustRun(t, s, "mv app hidden && rm -rf .debug")
			if got := mustRun(t, s, `"$B" script -i bundle`); got != want {
				t.Errorf("from the bundle:\n%.1500s%s\nwant:\n%.1500s%s", got.Stdout, got.Stderr, want.Stdout, want.Stderr)
			}
			mustRun(t, s, "mv hidden app && mkdir out && zstd -dc bundle | tar -xC out")
			for _, perf := range []string{testenv.Perf61(t), testenv.Perf612(t)} {
				stacks := s.Output(perf, "script", "-F", "ip,sym", "--no-inline", "-i", "out/perf.data")
				if !strings.Contains(strings.Join(strings.Fields(dropAddresses(stacks)), " "), "leaf handler") {
					t.Errorf("%s shows:\n%.1500s", perf, stacks)
				}
			}
		})
	}
}

func dropAddresses(script string) (names string) {
	for line := range strings.Lines(script) {
		_, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		names += name + " "
	}
	return names
}

func TestAFlagKeepsTheStackMemory(t *testing.T) {
	s := withApp(t)
	s.Bpfprof("record", "-e", "cpu-clock:u", "--call-graph", "dwarf,32768", "--", "./app")
	s.Bpfprof("archive", "--keep-stack-memory")
	if kept := unpacked(t, s.Path("perf.data.tar.zst")); !bytes.Contains(kept, []byte(secret)) || !bytes.Contains(kept, readFile(t, s.Path("perf.data"))) {
		t.Error("the bundle lacks the recording as it was")
	}
	// Such a bundle can be made fit to send.
	s.Bpfprof("archive", "perf.data.tar.zst", "-o", "clean")
	if bytes.Contains(unpacked(t, s.Path("clean")), []byte(secret)) || s.Bpfprof("script", "-i", "clean") != s.Bpfprof("script") {
		t.Error("packing again keeps the environment, or changes the stacks")
	}
}
