package annotate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func writeTree(t *testing.T, s *testenv.Sandbox, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(s.Path(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		s.Write(name, []byte(text))
	}
}

func TestProgramLinkedFromSeveralObjects(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	header := func(name string) string {
		return "static __always_inline __u64 " + name + "(__u64 x) {\nSPIN(x, 100);\nreturn x; }\n"
	}
	writeTree(t, s, map[string]string{
		"a/util.h": header("from_a"),
		"b/util.h": header("from_b"),
		"first.c": `#include "common.h"
#include "a/util.h"
int second(__u64 x);
SEC("tc") int first(void *ctx) {
	__u64 x = from_a(bpf_get_prandom_u32());
	return second(x) & 1;
}`,
		"second.c": `#define LICENSE second_license
#include "common.h"
#include "b/util.h"
int second(__u64 x) { return from_b(x); }`,
	})
	first, second := compileBPF(t, s, "first.c"), compileBPF(t, s, "second.c")
	s.Output(testenv.Bpftool(t), "gen", "object", "linked.o", first, second)
	s.Bpfprof("record", "-N", "-g", "--", loader(t), "linked.o")
	wantAll(t, s.Bpfprof("annotate", "first"), " a/util.h:2 ", " b/util.h:2 ", " first.c:6 ")
	wantAll(t, s.Bpfprof("annotate", "first", "--bpf-object", first, "--bpf-object", second),
		"in from_a, inlined at first.c:5", "in from_b, inlined at second.c:4")
	wantAll(t, s.Bpfprof("annotate", "first", "--bpf-object", "linked.o"), "linked.o has no DWARF")
	wantFailure(t, s.TryBpfprof("annotate", "first", "--bpf-object", first), "it has no function second")
}

func TestProgramWithoutBTF(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	source := s.Write("bare.c", []byte(`#include "common.h"
static __noinline __u64 one(__u64 x) { SPIN(x, 100); return x; }
static __noinline __u64 two(__u64 x) { SPIN(x, 101); return x; }
SEC("tc") int longer_than_the_kernel_keeps(void *ctx) { return two(one(bpf_get_prandom_u32())) & 1; }`))
	s.Bpfprof("record", "-N", "-g", "--", loader(t), compileBPF(t, s, source, "-g0"))
	l := annotated(t, s, "longer_than_the_kernel_keeps")
	for _, sub := range l.Functions[1:] {
		wantAll(t, s.Bpfprof("annotate", l.Name), "% "+sub.Symbol+"\n")
	}
	wantAll(t, s.Bpfprof("prog", "list", "name", "longer_than_the_kernel_keeps", "-i", "perf.data"), "longer_than_the")
}

func TestUserCodeInlinedFromALibrary(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	const main = `#include "../lib/map.h"
__attribute__((noinline)) static unsigned long spin(unsigned long x, long rounds) {
	return outer(x, rounds);
}
int main(int argc, char **argv) { return spin(argc, 30000000) == 1; }
`
	writeTree(t, s, map[string]string{
		"lib/map.h": `static inline unsigned long inner(unsigned long x, long n) { while (n--) x = x * x % 1000003 + 7; return x; }
static inline unsigned long middle(unsigned long x, long n) { return inner(x, n); }
static inline unsigned long outer(unsigned long x, long n) { return middle(x, n); }
`,
		"app/main.c":  main,
		"copy/main.c": main,
		"copy/map.h":  "another file\nanother file\nanother file\n",
	})
	s.Output(testenv.Tool(t, "gcc"), "-g", "-O2", "-o", "spin", "app/main.c")
	s.Bpfprof("record", "-N", "--", "./spin")
	if l := annotated(t, s, "spin"); !strings.HasPrefix(l.Name, "spin.constprop") || l.at(t, "map.h:1").Self.Percent < 90 {
		t.Errorf("got %s, with the lines %+v", l.Name, l.Lines)
	}
	text := s.Bpfprof("annotate", "spin", "--source-dir", "copy")
	wantAll(t, text, "x * x % 1000003")
	wantNone(t, text, "another file", "is newer than")
	summary := strings.Split(text, "\n\n")[1]
	wantAll(t, summary, "main.c:3", "map.h:1")
	wantNone(t, summary, "map.h:2", "map.h:3")

	later := time.Now().Add(time.Hour)
	if err := os.Chtimes(s.Path("app/main.c"), later, later); err != nil {
		t.Fatal(err)
	}
	wantAll(t, s.Bpfprof("annotate", "spin"), "main.c is newer than spin")
}

func TestNamesakesHaveLabels(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	const work = "__attribute__((noipa)) static long work(long x) { for (int i = 0; i < 9000000; i++) x = x * x % 1000003; return x; }\n"
	s.Write("a.c", []byte(work+"long from_a(long x) { return work(x) + 1; }"))
	s.Write("b.c", []byte(work+"long from_a(long);\nint main(int n, char **v) { return work(from_a(n)) == -1; }"))
	s.Output(testenv.Tool(t, "gcc"), "-g", "-O2", "-o", "two", "a.c", "b.c")
	s.Bpfprof("record", "-N", "--", "./two")
	wantAll(t, s.Bpfprof("annotate", "work"), "work (a.c)  two", "work (b.c)  two")
}
