package unwind

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bpfprof/bpfprof/internal/source/usym"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

type mapping struct {
	start, end, offset uint64
	object             *usym.Object
	table              *Table
}

type process []mapping

func (p process) InPythonTrampoline(uint64) bool { return false }

func (p process) Locate(addr uint64) (*Table, uint64, bool) {
	for _, m := range p {
		if m.start <= addr && addr < m.end {
			return m.table, addr - m.start + m.offset, true
		}
	}
	return nil, 0, false
}

// names returns the functions of the test program among frames, outermost first.
func (p process) names(frames []uint64) string {
	var names []string
	for _, addr := range slices.Backward(frames) {
		if m := p[0]; m.start <= addr && addr < m.end {
			sym, _ := m.object.Symbol(addr - m.start + m.offset)
			if slices.Contains([]string{"_start", "main", "interrupted", "handler", "realigned", "compare"}, sym.Name) {
				names = append(names, sym.Name)
			}
		}
	}
	return strings.Join(names, " ")
}

type step struct {
	regs  Registers
	stack []byte
}

// trace builds and runs steps.c.
func trace(t testing.TB, command string) (p process, steps []step) {
	testenv.NeedLinux(t)
	if runtime.GOARCH != "amd64" {
		t.Skip("the program single-steps itself with the trap flag of x86")
	}
	s, words := testenv.New(t), strings.Fields(command)
	s.Output(testenv.Tool(t, words[0]), append(words[1:], "-o", "program", testenv.Root(t, "internal/source/unwind/testdata/steps.c"))...)
	s.Output(s.Path("program"))
	maps, _ := os.ReadFile(s.Path("maps"))
	finder := usym.NewFinder(usym.Options{CacheDir: s.Dir, NoDebuginfod: true})
	for _, line := range regexp.MustCompile(`(?m)^(\S+) r-xp (\S+) \S+ \S+ +(.+)$`).FindAllStringSubmatch(string(maps), -1) {
		var m mapping
		if _, err := fmt.Sscanf(line[1]+" "+line[2], "%x-%x %x", &m.start, &m.end, &m.offset); err != nil {
			t.Fatal(err)
		}
		var err error
		if m.object, err = finder.Open(usym.Ref{Path: line[3], Local: true}); err != nil {
			t.Fatal(err)
		}
		m.table = NewTable(m.object.Binary(), m.object.DebugFile)
		p = append(p, m)
	}
	for data, _ := os.ReadFile(s.Path("steps")); len(data) > 0; {
		var head [18]uint64
		n, err := binary.Decode(data, binary.LittleEndian, head[:])
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, step{amd64.Registers(0xff01ff, head[:17]), data[n:][:head[17]]})
		data = data[n+int(head[17]):]
	}
	if len(steps) < 200 {
		t.Fatalf("only %d steps", len(steps))
	}
	return p, steps
}

// Prologues, epilogues, the PLT, lazy binding, libc, the vDSO and a signal frame are all stepped through.
func TestEveryInstructionUnwindsToTheStart(t *testing.T) {
	for _, command := range []string{
		"gcc -O2 -fomit-frame-pointer -Wl,-z,lazy",
		"gcc -O0 -Wl,-z,now",
		"gcc -O2 -static",                                // no .eh_frame_hdr
		"gcc -O2 -g -fno-asynchronous-unwind-tables -gz", // .debug_frame
		"clang -O2 -fuse-ld=lld -Wl,-z,now",              // nothing describes its PLT
		"clang -O2 -g -gdwarf64 -fno-asynchronous-unwind-tables -fno-unwind-tables",
	} {
		t.Run(command, func(t *testing.T) {
			p, steps := trace(t, command)
			const deepest = "_start main interrupted handler realigned compare"
			var wg sync.WaitGroup
			for range 2 { // sharing the tables
				wg.Go(func() {
					u, seen := New(amd64), map[string]bool{}
					for _, s := range steps {
						frames, end := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack}, 127)
						got := p.names(frames)
						if end != Complete || !strings.HasPrefix(got, "_start main interrupted") || !strings.HasPrefix(deepest, got) {
							t.Errorf("frames %x are %q, end %d; mappings %x", frames, got, end, p[0].start)
							return
						}
						seen[got] = true
					}
					if len(seen) != 4 {
						t.Errorf("saw only the stacks %v", seen)
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestFramePointersWhereThereIsNoTable(t *testing.T) {
	p, steps := trace(t, "gcc -O0 -Wl,-z,now")
	p[0].table = nil // as with generated code, or a missing file
	u, whole := New(amd64), 0
	for _, s := range steps {
		frames, _ := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack}, 127)
		if p.names(frames) == "_start main interrupted handler realigned compare" {
			whole++
		}
	}
	if whole < 10 {
		t.Errorf("%d whole stacks", whole)
	}
}

func TestShortCopyGivesThePrefix(t *testing.T) {
	p, steps := trace(t, "gcc -O2")
	u, s := New(amd64), steps[len(steps)/2]
	all, _ := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack}, 127)
	for size := range s.stack {
		frames, end := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack[:size]}, 127)
		if !slices.Equal(frames, all[:len(frames)]) || len(frames) < len(all) && end != Truncated {
			t.Fatalf("with %d bytes: %x, end %d; want the start of %x", size, frames, end, all)
		}
	}
	if frames, _ := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack}, 2); !slices.Equal(frames, all[:2]) {
		t.Errorf("limited to 2: %x", frames)
	}

	var space Space = p
	if n := testing.AllocsPerRun(3, func() {
		for i := range steps {
			all, _ = u.Unwind(all[:0], space, &steps[i].regs, Stack{Copy: steps[i].stack}, 127)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
