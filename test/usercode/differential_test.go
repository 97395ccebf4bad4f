package usercode

import (
	"debug/elf"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/source/usym"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// Each tool records one of the two kinds of stack, and both read it.
func TestSameNamesAndStacksAsPerf(t *testing.T) {
	perf := testenv.Perf612(t)
	for i, app := range apps {
		t.Run(app.name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			command, recorders := app.build(b), []string{perf, testenv.Bpfprof(t)}
			for j, callGraph := range []string{"fp", "dwarf,16384"} {
				ms := map[bool]string{true: "50", false: "200"}[app.name == "c"]
				b.Output(recorders[(i+j)%2], recordArgs(callGraph, command, ms)...)
				ours := b.script("--no-inline")
				perfs := parseScript(t, b.Output(perf, scriptArgs("--no-inline")...))
				r := b.referee(b.Path("perf.data"), callGraph != "fp", "/")
				if same := r.compare(perfs, ours); same < len(ours)/2 && (callGraph == "fp" || app.perfUnwinds) {
					t.Errorf("%s: only %d of %d stacks are the same", callGraph, same, len(ours))
				}
				if callGraph == "fp" {
					wantStack(t, ours, app.stack[len(app.stack)-1])
				} else {
					wantStack(t, ours, app.stack...)
				}
			}
			if app.perfUnwinds {
				b.compareInlined(parseScript(t, b.Output(perf, scriptArgs()...)), b.script())
			}
		})
	}
}

// compareInlined compares the functions that are inlined at each address of app.
// Where they differ, LLVM must find the same as bpfprof.
func (b bench) compareInlined(perfs, ours []sample) {
	t, binary := b.t, b.Path("app")
	t.Helper()
	var base uint64 // where app was loaded
	inlinedAt := func(samples []sample) map[string][]string {
		chains := map[string][]string{}
		for _, s := range samples {
			var chain []string
			for i, f := range s.frames {
				if i > 0 && s.frames[i-1].ip != f.ip {
					chain = nil
				}
				if f.object == "inlined" {
					chain = append(chain, f.name)
					continue
				}
				if f.object == binary && f.name == "_start" && base == 0 {
					base = number(f.ip) - number(f.offset) - b.entryPoint()
				}
				if f.object == binary {
					// perf drops an inlined copy of the function itself.
					chains[f.ip] = slices.DeleteFunc(chain, func(name string) bool { return name == f.name })
				}
				chain = nil
			}
		}
		return chains
	}
	want, got := inlinedAt(perfs), inlinedAt(ours)
	inlined := 0
	for _, ip := range slices.Sorted(maps.Keys(want)) {
		// An address that bpfprof lacks is one to which perf strayed.
		if chain, found := got[ip]; found && !slices.Equal(chain, want[ip]) {
			if llvm := b.inlinedByLLVM(number(ip) - base); !slices.Equal(chain, llvm) {
				t.Errorf("inlined at %s:\nperf    %q\nbpfprof %q\nLLVM    %q", ip, want[ip], chain, llvm)
			}
		}
		inlined += len(want[ip])
	}
	if inlined == 0 {
		t.Error("perf finds nothing inlined")
	}
}

func (b bench) entryPoint() uint64 {
	file, err := elf.Open(b.Path("app"))
	if err != nil {
		b.t.Fatal(err)
	}
	defer file.Close()
	return file.Entry
}

// inlinedByLLVM returns the functions that are inlined at an address, innermost first, but for copies of the outermost.
func (b bench) inlinedByLLVM(addr uint64) (chain []string) {
	lines := strings.Split(strings.TrimSpace(b.tool("llvm-symbolizer", "--obj=app", "--no-demangle", "0x"+strconv.FormatUint(addr, 16))), "\n")
	for pair := range slices.Chunk(lines, 2) { // a name and a position
		chain = append(chain, withoutBlanks(usym.Demangle(pair[0])))
	}
	outermost := chain[len(chain)-1]
	return slices.DeleteFunc(chain, func(name string) bool { return name == outermost })
}
