package annotate_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestRecordingByPerf(t *testing.T) {
	for _, kernel := range []string{"6.12-amd64", "6.1-arm64"} {
		s, file := testenv.New(t), testenv.Shared(t, "recordings", kernel, "systemwide", "perf.data")
		l := annotated(t, s, "-f", "-i", file, "steady")
		if !slices.Equal(l.Levels, []string{"source", "asm"}) || len(l.Functions) != 4 {
			t.Errorf("%s: levels %v in %d functions", kernel, l.Levels, len(l.Functions))
		}
		wantAll(t, strings.Join(l.Notes, "\n"), "no bytecode: perf does not save it")
		if heavy, light := l.at(t, "workload.bpf.c:24"), l.at(t, "workload.bpf.c:30"); heavy.Function != "sub_heavy" || heavy.Self.Samples < 2*light.Self.Samples {
			t.Errorf("%s: the heavy line is %+v and the light one %+v", kernel, heavy, light)
		}
		// Without kallsyms the interrupts that landed on its loop have no names.
		if heavy := l.at(t, "workload.bpf.c:24"); heavy.Total != heavy.Self {
			t.Errorf("%s: a line without calls is charged with %+v", kernel, heavy.Callees)
		}
		wantFailure(t, s.TryBpfprof("prog", "dump", "xlated", "name", "steady", "-f", "-i", file), "no bytecode", "dump jited")
	}
	pipe := testenv.Shared(t, "recordings", "6.12-amd64", "pipe", "perf.data")
	wantFailure(t, testenv.New(t).TryBpfprof("annotate", "-f", "-i", pipe, "steady"), "does not have this program's code")
}

func TestUserFunction(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	source := s.Write("spin.c", []byte(`#include <unistd.h>
static inline unsigned long mix(unsigned long x) { return x * x % 1000003 + 7; }
__attribute__((noinline)) unsigned long spin(unsigned long x) {
	for (long i = 0; i < 30000000; i++)
		x = mix(x);
	return x + getpid();
}
int main(int argc, char **argv) { return spin(argc) == 1; }
`))
	s.Output(testenv.Tool(t, "gcc"), "-g", "-O1", "-o", "spin", source)
	s.Bpfprof("record", "-N", "--", "./spin")
	l := annotated(t, s)
	inlined, call := l.at(t, "spin.c:2"), l.at(t, "spin.c:5")
	if l.Name != "spin" || l.Object != "spin" || inlined.Self.Percent < 50 || inlined.Inlined[0].Function != "mix" || call.Total.Percent < 50 {
		t.Errorf("got %s in %s, with the lines %+v and %+v", l.Name, l.Object, inlined, call)
	}
	wantAll(t, s.Bpfprof("annotate", "spin", "--full"), "x * x % 1000003", "in mix, inlined at spin.c:5", "getpid@plt")
	if runtime.GOARCH == "amd64" {
		wantAll(t, s.Bpfprof("annotate", "-M", "intel"), "imul   r")
	}
}

func TestDemo(t *testing.T) {
	// It gives the same answers with and without privilege.
	s := testenv.New(t)
	answers := []string{"$ bpfprof report --sort prog", "tc    count_flows", "Hottest lines", "flows.bpf.c:42", "call pc+", "checksum"}
	r := s.TryBpfprof("demo", "-o", "kept.data")
	if wantAll(t, r.Stdout, answers...); r.Status != 0 {
		t.Fatalf("status %d: %s", r.Status, r.Stderr)
	}
	wantAll(t, s.Bpfprof("prog", "list", "-i", "kept.data"), "count_flows")
	t.Run("live", func(t *testing.T) {
		testenv.NeedBPF(t)
		wantAll(t, r.Stderr, "loaded count_flows")
	})
	t.Run("embedded", func(t *testing.T) {
		r := r
		if os.Geteuid() == 0 {
			r = s.Run(testenv.Tool(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups", "env", "TMPDIR=/tmp", testenv.Bpfprof(t), "demo")
		}
		wantAll(t, r.Stdout, answers...)
		wantAll(t, r.Stderr, "a recording that comes with bpfprof")
	})
}

// The goal is under a second.
func BenchmarkAnnotate50000Instructions(b *testing.B) {
	testenv.NeedBPF(b)
	s := testenv.New(b)
	s.Bpfprof("record", "-N", "-g", "--", loader(b), "-each", "1s", hugeObject(b, s))
	for _, flag := range []string{"--stdio", "--full", "--json"} {
		b.Run(strings.TrimLeft(flag, "-"), func(b *testing.B) {
			for b.Loop() {
				s.Bpfprof("annotate", "huge", flag)
			}
		})
	}
}

func TestHugeProgramFolds(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	s.Bpfprof("record", "-N", "-g", "--", loader(t), "-each", "200ms", hugeObject(t, s))
	folded, full := s.Bpfprof("annotate", "huge"), s.Bpfprof("annotate", "huge", "--full")
	if lines := strings.Count(folded, "\n"); lines > 2500 || strings.Count(full, "\n") < 105000 {
		t.Errorf("%d lines when folded, and %d in full", lines, strings.Count(full, "\n"))
	}
	wantAll(t, full, fmt.Sprint("TEN(", 4999, ")"), "_far_away\n")
}
