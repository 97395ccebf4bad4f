// Package annotate_test checks annotate, prog and demo on the real binary.
package annotate_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"runtime"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// These are the documented fields of annotate --json, written out again so that
// a change to one fails a test.
type (
	weight struct {
		Samples, Period uint64
		Percent         float64
	}
	cost struct {
		Total, Self weight
		Callees     []struct {
			Name string
			weight
		}
	}
	line struct {
		Function, File, Text string
		Line                 int
		Inlined              []struct {
			Function string
			CallFile string `json:"call_file"`
			CallLine int    `json:"call_line"`
		}
		cost
	}
	instruction struct {
		Text, Comment, Callee string
		cost
	}
	function struct {
		Name, Symbol string
		cost
		Blocks []struct {
			line
			Steps []struct{ Bytecode, Instructions []instruction }
		}
	}
	listing struct {
		Name, Object, Event string
		Program             struct {
			IDs          []uint32
			Type, Attach string
			Loads        int
		}
		cost
		Label string
		Hook  struct {
			Samples uint64
			Advice  string
		}
		Levels, Notes []string
		TailCalls     []struct {
			Name    string
			Samples uint64
		} `json:"tail_calls"`
		Lines     []line
		Functions []function
	}
)

func (l line) position() string { return fmt.Sprintf("%s:%d", path.Base(l.File), l.Line) }

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%.2000s", err, text)
	}
	return value
}

// annotated returns the first listing of annotate --json.
func annotated(t testing.TB, s *testenv.Sandbox, args ...string) listing {
	t.Helper()
	return decode[struct{ Listings []listing }](t, s.Bpfprof(append([]string{"annotate", "--json"}, args...)...)).Listings[0]
}

func (l listing) at(t testing.TB, position string) line {
	t.Helper()
	for _, line := range l.Lines {
		if line.position() == position {
			return line
		}
	}
	t.Fatalf("%s has no line %s", l.Name, position)
	return line{}
}

// code returns the listing's instructions, a line each, as "TEXT ; COMMENT".
func (l listing) code() (bytecode, machine string) {
	for _, f := range l.Functions {
		for _, block := range f.Blocks {
			for _, step := range block.Steps {
				for _, in := range step.Bytecode {
					bytecode += in.Text + " ; " + in.Comment + "\n"
				}
				for _, in := range step.Instructions {
					machine += in.Text + " ; " + in.Comment + "\n"
				}
			}
		}
	}
	return bytecode, machine
}

func wantAll(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.6000s", part, text)
		}
	}
}

func wantNone(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.6000s", part, text)
		}
	}
}

func wantFailure(t testing.TB, r testenv.Result, parts ...string) {
	t.Helper()
	if r.Status == 0 || r.Stdout != "" {
		t.Errorf("status %d and output %.200q; want a failure and no output", r.Status, r.Stdout)
	}
	wantAll(t, r.Stderr, parts...)
}

// record runs the workload under bpfprof record -g, and returns what it printed.
func record(t testing.TB, s *testenv.Sandbox, workload ...string) string {
	t.Helper()
	testenv.NeedBPF(t)
	return s.Bpfprof(append([]string{"record", "-N", "-g", "--", testenv.Workload(t)}, workload...)...)
}

// compileBPF compiles a source file for the newest instruction set.
func compileBPF(t testing.TB, s *testenv.Sandbox, source string, flags ...string) string {
	t.Helper()
	if _, err := os.Stat("/usr/include/bpf/bpf_helpers.h"); err != nil {
		testenv.Missing(t, "needs libbpf's headers: %v", err)
	}
	object := s.Path(strings.TrimSuffix(path.Base(source), ".c") + ".o")
	s.Output(testenv.Tool(t, "clang-19"), append([]string{"-g", "-O2", "-Wall", "-Werror", "-target", "bpfel", "-mcpu=v4",
		"-I", testenv.Root(t, "test/workload/programs"), "-c", source, "-o", object}, flags...)...)
	return object
}

func isaObject(t testing.TB, s *testenv.Sandbox) string {
	t.Helper()
	return compileBPF(t, s, testenv.Root(t, "test/annotate/testdata/isa.bpf.c"))
}

// hugeObject has the program "huge": 50,000 instructions on 5,000 lines, with a
// long jump and a call across them all.
func hugeObject(t testing.TB, s *testenv.Sandbox) string {
	t.Helper()
	var source strings.Builder
	source.WriteString(`#include "common.h"
#define TEN(n) asm volatile(".rept 3\n r1 = %0; r1 >>= 13; %0 ^= r1\n .endr\n %0 += " #n : "+r"(x) : : "r1")
static __noinline __u64 far_away(__u64 x) { SPIN(x, 500); return x; }
SEC("tc") int huge(void *ctx) {
	__u64 x = far_away(bpf_get_prandom_u32());
	asm volatile("if %0 != 5 goto +1; gotol .Lend" : "+r"(x));
`)
	for i := range 5000 {
		fmt.Fprintf(&source, "\tTEN(%d);\n", i)
	}
	source.WriteString("\tasm volatile(\".Lend:\" : \"+r\"(x));\n\treturn x & 1;\n}\n")
	return compileBPF(t, s, s.Write("huge.bpf.c", []byte(source.String())))
}

func loader(t testing.TB) string { return testenv.Build(t, "test/annotate/loader", runtime.GOARCH) }

// hold loads objects until the test ends, and returns the ids of their programs by name.
func hold(t *testing.T, s *testenv.Sandbox, objects ...string) map[string]string {
	t.Helper()
	testenv.NeedBPF(t)
	cmd := s.Command(loader(t), append([]string{"-hold", "-each", "0"}, objects...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ids := map[string]string{}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		name, id, _ := strings.Cut(lines.Text(), " ")
		if name == "done" {
			t.Cleanup(func() { input.Close(); _ = cmd.Wait() })
			return ids
		}
		ids[name] = id
	}
	testenv.Missing(t, "needs Linux 6.6 for the newer instructions: %v: %s", cmd.Wait(), &stderr)
	return nil
}

func idText(id uint32) string { return fmt.Sprint(id) }

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// recordedPrograms returns the programs in a recording, and its architecture.
func recordedPrograms(t testing.TB, file string) ([]*bpfprog.Program, string) {
	t.Helper()
	session := recordedSession(t, file)
	return session.Catalog().All(), session.Header().Arch
}

// recordedSession returns a session that has read a recording.
func recordedSession(t testing.TB, file string) *resolve.Session {
	t.Helper()
	reader, err := perffile.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	session, err := resolve.NewSession(reader, resolve.Options{NoStacks: true})
	if err == nil {
		err = session.Run(resolve.Handler{})
	}
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return session
}
