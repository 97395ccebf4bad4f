package usercode

import (
	"debug/elf"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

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
				if same := compare(t, perfs, ours); same < len(ours)/2 && (callGraph == "fp" || app.perfUnwinds) {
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

// compare fails for any difference that is not shown to be perf's fault.
func compare(t *testing.T, perfs, ours []sample) (same int) {
	t.Helper()
	if len(perfs) != len(ours) {
		t.Fatalf("perf has %d samples, and bpfprof %d", len(perfs), len(ours))
	}
	faults := map[string]int{}
	for i, our := range ours {
		fault, ok := explain(perfs[i].frames, our.frames)
		if !ok || perfs[i].when != our.when {
			t.Fatalf("they differ:\nperf    %s %v\nbpfprof %s %v", perfs[i].when, perfs[i].frames, our.when, our.frames)
		}
		faults[fault]++
	}
	t.Logf("%d samples: %v", len(ours), faults)
	return faults["same"]
}

// outermost are the functions that threads start in.
var outermost = []string{"_start", "_dl_start_user", "clone3", "__clone3", "__clone", "thread_start",
	"runtime.goexit.abi0", "runtime.mstart.abi0", "runtime.rt0_go.abi0"}

func explain(perfs, ours []frame) (fault string, ok bool) {
	fault = "same"
	for i, our := range ours {
		if i == len(perfs) || perfs[i] != our && perfs[i].object == "[unknown]" {
			// A wrong step would not lead to the start of a thread.
			if slices.Contains(outermost, ours[len(ours)-1].name) {
				return "perf gives up on a stack that leads to the start of its thread", true
			}
			// Then the rest lies beyond the copy of the stack, or on another stack.
			if len(ours) > i+8 {
				return "perf gives up on a stack that goes on through many frames of mapped code", true
			}
			last := ours[max(i-1, 0)]
			return "perf gives up at Go or generated code",
				strings.HasSuffix(last.object, ".map") || strings.HasPrefix(last.name, "Builtins_") || strings.HasPrefix(ours[len(ours)-1].name, "runtime.")
		}
		switch perf := perfs[i]; {
		case perf == our:
		case (our.name == "__restore_rt" || our.name == "__kernel_rt_sigreturn") && perf.object == our.object:
			fault = "perf looks before the signal trampoline, which nothing called"
		case perf.ip == our.ip && i > 0 && (perf.offset == "+0x0" || perf.name == "[unknown]") && our.name != "[unknown]":
			fault = "perf names what follows a call that ends its function"
		case perf.ip == our.ip && strings.HasSuffix(our.object, ".map") && isLastOfSeveral(our):
			fault = "perf takes any of the perf map's lines for reused memory, not the last"
		case perf.ip == our.ip && number(perf.offset) < number(our.offset) && isLabel(perf):
			fault = "perf names a label, not the function around it"
		case slices.Contains(outermost, ours[len(ours)-1].name) && slices.Contains(ours[i+1:], perf):
			return "perf skips frames of a stack that leads to the start of its thread", true
		case i > 0 && perf.ip != our.ip && slices.Contains(outermost, ours[len(ours)-1].name) && !slices.Contains(outermost, perfs[len(perfs)-1].name):
			return "perf strays from a stack that leads to the start of its thread", true
		default:
			return "", false
		}
	}
	if len(perfs) > len(ours) {
		return "perf goes on to an address at which nothing is mapped", perfs[len(ours)].object == "[unknown]"
	}
	return fault, true
}

// isLastOfSeveral reports whether several lines of a perf map cover a frame, and the last has its name.
func isLastOfSeveral(f frame) bool {
	text, _ := os.ReadFile(f.object)
	var names []string
	for line := range strings.SplitSeq(string(text), "\n") {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && number(f.ip)-number(fields[0]) < number(fields[1]) {
			names = append(names, fields[2])
		}
	}
	return len(names) > 1 && names[len(names)-1] == f.name
}

// isLabel reports whether a frame's symbol has no size.
func isLabel(f frame) bool {
	file, err := elf.Open(f.object)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == f.name && s.Size == 0 })
}

func number(hex string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(hex, "+0x"), 16, 64)
	return n
}

// compareInlined compares the functions that are inlined at each address of app.
// Where perf finds fewer, LLVM must find as many as bpfprof.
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
		if !slices.Equal(got[ip], want[ip]) && (len(got[ip]) <= len(want[ip]) || b.inlinedByLLVM(number(ip)-base) < len(got[ip])) {
			t.Errorf("inlined at %s:\nperf    %q\nbpfprof %q", ip, want[ip], got[ip])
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

func (b bench) inlinedByLLVM(addr uint64) int {
	return strings.Count(b.tool("llvm-symbolizer", "--obj=app", "--pretty-print", "0x"+strconv.FormatUint(addr, 16)), "(inlined by)")
}
