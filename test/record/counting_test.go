//go:build linux

package record

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

const countingProgram = `
#include <sys/prctl.h>
volatile long counter;
static volatile char pages[300][1 << 16];
__attribute__((noinline)) void bump(void) { counter = 1; }
__attribute__((noinline)) void fault(int i) { pages[i][1 << 15] = 1; }
int main(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (int i = 0; i < 1000; i++)
		bump();
	for (int i = 0; i < 300; i++)
		fault(i);
}
`

// buildCounting builds a program whose events can be counted in advance, and returns the address of counter.
func buildCounting(t *testing.T, s *testenv.Sandbox) uint64 {
	s.Write("counting.c", []byte(countingProgram))
	s.Output(testenv.Tool(t, "gcc"), "-O1", "-no-pie", "-o", "counting", "counting.c")
	file, err := elf.Open(s.Path("counting"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "counter" })].Value
}

func TestBreakpointSamplesEachWrite(t *testing.T) {
	testenv.NeedSampling(t)
	if _, err := os.Stat("/sys/bus/event_source/devices/breakpoint"); err != nil {
		testenv.Missing(t, "needs hardware breakpoints")
	}
	s := testenv.New(t)
	s.Bpfprof("record", "-e", fmt.Sprintf("mem:%#x:w:u", buildCounting(t, s)), "-c", "1", "--", "./counting")
	if r := read(t, s.Path("perf.data")); len(r.samples) != 1000 || r.count(in("bump")) != 1000 {
		t.Errorf("%d of %d samples are in bump, want 1000", r.count(in("bump")), len(r.samples))
	}
}

// With :S only the leader samples, and the other events are read along with it.
func TestLeaderSamplesForItsGroup(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	buildCounting(t, s)
	s.Bpfprof("record", "-e", "{page-faults,task-clock}:Su", "-c", "1", "--", "./counting")
	r := read(t, s.Path("perf.data"))
	faults := r.count(func(s sample) bool { return s.symbol == "fault" && strings.HasPrefix(s.event, "page-faults") })
	readings := r.count(func(s sample) bool { return s.symbol == "fault" && strings.HasPrefix(s.event, "task-clock") })
	// A write faults again if the kernel moves or reclaims its page meanwhile.
	if faults < 300 || faults > 330 || readings != faults {
		t.Errorf("%d faults and %d readings of the clock, want 300 of each", faults, readings)
	}
}
