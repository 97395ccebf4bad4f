package usercode

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func (s sample) count(name string) (n int) {
	for _, f := range s.frames {
		if f.name == name {
			n++
		}
	}
	return n
}

func TestStackDeeperThanItsCopy(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.tool("gcc", "-O2", "-fno-omit-frame-pointer", "-o", "app", b.source("deep.c"))
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "30")...)
	samples := b.script()
	wantStack(t, samples, "main", "descend", "burn")
	for _, s := range samples {
		if s.has("burn") && s.count("descend") != 100 {
			t.Fatalf("the stack at %s has %d frames of descend, want 100", s.when, s.count("descend"))
		}
	}
	// perf must see the copy alone, and not the chain as well.
	for _, s := range parseScript(t, b.Output(testenv.Perf61(t), scriptArgs("--no-inline")...)) {
		if s.count("burn") > 1 || s.count("descend") > 8 {
			t.Fatalf("perf shows %v", s.frames)
		}
	}
}

func TestGoStacksGoOnFromTheSystemStack(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.withHome("go", "build", "-o", b.Path("app"), b.source("systemstack/main.go"))
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "0")...)
	onSystemStack, whole := 0, 0
	for _, s := range b.script() {
		if s.has("runtime.callers.func1") {
			onSystemStack++
		}
		if s.has("runtime.main", "main.main", "main.trace", "runtime.callers.func1") {
			whole++
		}
	}
	if whole < 5 || whole*10 < onSystemStack*9 {
		t.Errorf("%d of %d stacks on the system stack reach main.main", whole, onSystemStack)
	}
}
