package export

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestKindsOfCoreAreOneProfile(t *testing.T) {
	const jit = 0xffffffffc0001000
	b := perffiletest.New()
	events := b.Events("cpu_atom/cycles/P", "cpu_core/cycles/P")
	b.Kernel(perffiletest.KernelBase)
	b.Load(1, "on_small", jit, 64)
	b.Load(2, "on_big", jit+64, 64)
	b.Sample(jit)
	b.Event = events[1]
	for range 3 {
		b.Sample(jit + 64)
	}
	s := testenv.New(t)
	s.Write("perf.data", b.Bytes(t))

	for command, want := range map[string][]string{
		"export --format folded":                        {"on_small", "on_big"},
		"export --format folded -e cpu_core/cycles/P":   {"on_big"},
		"diff --by program perf.data perf.data":         {"on_small", "on_big"},
		"diff -e cpu_atom/cycles/P perf.data perf.data": {"on_small"},
		"report --sort prog":                            {"'cycles:P'", "on_small", "on_big"},
		"report":                                        {"on_small", "on_big"},
	} {
		got := s.Bpfprof(strings.Fields(command)...)
		for _, word := range []string{"'cycles:P'", "on_small", "on_big"} {
			if strings.Contains(got, word) != strings.Contains(strings.Join(want, " "), word) {
				t.Errorf("%s: want %q, got\n%s", command, want, got)
			}
		}
	}
}
