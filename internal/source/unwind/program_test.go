package unwind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func registerNames(a *Arch) []string {
	if a == amd64 {
		return strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 ra")
	}
	var names []string
	for i := range 31 {
		names = append(names, fmt.Sprint("x", i))
	}
	return append(names, "sp")
}

// spell writes a rule as readelf does.
func spell(s save) string {
	switch s.how {
	case atOffset:
		return fmt.Sprintf("c%+d", s.value)
	case isOffset:
		return fmt.Sprintf("v%+d", s.value)
	case inRegister:
		return fmt.Sprint("r", s.value)
	case atResult:
		return "exp"
	case isResult:
		return "vexp"
	}
	return "u"
}

func TestRowsOfLibcEqualReadelfs(t *testing.T) {
	for compiler, arch := range map[string]*Arch{"x86_64-linux-gnu-gcc": amd64, "aarch64-linux-gnu-gcc": arm64} {
		s := testenv.New(t)
		libc := strings.TrimSpace(s.Output(testenv.Tool(t, compiler), "-print-file-name=libc.so.6"))
		file, err := elfobj.Open(libc)
		if err != nil {
			t.Fatal(err)
		}
		section, names := NewTable(file, nil).ehFrame(), registerNames(arch)
		var m interpreter
		var columns []string
		var inFDE bool
		rows := 0
		for line := range strings.Lines(s.Output(testenv.Tool(t, "readelf"), "--debug-dump=frames-interp,no-follow-links", libc)) {
			fields := slices.DeleteFunc(strings.Fields(line), func(f string) bool { return f[0] == '(' })
			switch {
			case len(fields) < 2:
			case fields[0] == "LOC":
				columns = fields[2:]
			case len(fields[0]) != 16:
				inFDE = strings.Contains(line, " FDE ")
			case inFDE:
				addr, _ := strconv.ParseUint(fields[0], 16, 64)
				f, ok := section.find(addr)
				if !ok {
					continue // readelf also prints a row at a function's end
				}
				if !m.rowAt(section, &f, addr) {
					t.Fatalf("no row at %#x", addr)
				}
				got := []string{fields[0], "exp"}
				if m.cfa.expression == 0 {
					got[1] = fmt.Sprintf("%s%+d", names[m.cfa.reg], m.cfa.offset)
				}
				for i, column := range columns {
					if reg := slices.Index(names, column); column == "ra" {
						got = append(got, spell(m.saves[f.link]))
					} else if reg >= 0 {
						got = append(got, spell(m.saves[reg]))
					} else {
						got = append(got, fields[2+i]) // a vector register
					}
				}
				if want := strings.ReplaceAll(strings.Join(fields, " "), " s", " u"); strings.ReplaceAll(strings.Join(got, " "), " s", " u") != want {
					t.Errorf("%s: got %q, want %q", compiler, got, want)
				}
				rows++
			}
		}
		if rows < 10000 {
			t.Errorf("%s: compared only %d rows", compiler, rows)
		}
	}
}

func TestExpressions(t *testing.T) {
	var regs Registers
	regs.set(7, 0x1000)
	mem := memory{base: 0x1000, data: []byte{0, 0, 0, 0, 0, 0, 0, 0, 0x34, 0x12, 0, 0, 0, 0, 0, 0}}
	const fails = 0xdead
	for _, c := range []struct {
		code []byte
		want uint64
	}{
		{[]byte{opBreg0 + 7, 8, opDeref}, 0x1234},
		{[]byte{opBregx, 7, 8, opDerefSize, 1}, 0x34},
		{[]byte{opConst1u + 1, 0xf8, opLit0 + 2, opDiv, opAbs}, 4},
		{[]byte{opLit0 + 1, opLit0 + 2, opLit0 + 7, opRot, opMinus, opMul, opNeg}, 7},
		{[]byte{opLit0 + 3, opLit0 + 1, opMinus, opDup, opBra, 0xfa, 0xff, opPlusUconst, 9}, 9},
		{[]byte{opSkip, 0xfd, 0xff}, fails},
		{[]byte{opSkip, 0x00, 0x80}, fails},
		{[]byte{opLit0, opLit0, opMod}, fails},
		{[]byte{opBreg0 + 7, 16, opDeref}, fails},
		{[]byte{opBreg0 + 3, 0}, fails},
		{[]byte{opPlus}, fails},
	} {
		got, ok := evaluate(append([]byte{byte(len(c.code))}, c.code...), 0, &regs, &mem)
		if !ok {
			got = fails
		}
		if got != c.want {
			t.Errorf("% x gives %#x, want %#x", c.code, got, c.want)
		}
	}
}

func FuzzCFI(f *testing.F) {
	const frame = "\x14\x00\x00\x00\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x03\x0c\x07\x08\x90\x01\x00\x00" +
		"\x20\x00\x00\x00\x1c\x00\x00\x00\x00\x10\x00\x00\x20\x00\x00\x00\x00\x0e\x10\x46\x0a\x0e\x18\x0b\x4a\x0f\x06\x77\x08\x80\x00\x3f\x1a\x00\x00\x00"
	const header = "\x01\x03\x03\x3b\x00\x00\x00\x00\x01\x00\x00\x00\x00\x10\x00\x00\x18\x00\x00\x00"
	f.Add([]byte(frame), []byte(header), false, uint64(0x1011))
	f.Add([]byte(frame), []byte{}, true, uint64(0x1002))
	f.Fuzz(func(t *testing.T, frame, header []byte, debug bool, addr uint64) {
		s := &section{data: frame, debug: debug}
		if !s.useHeader(header, 0) {
			s.buildIndex()
		}
		table := &Table{ehFrame: func() *section { return s }}
		for _, arch := range []*Arch{amd64, arm64} {
			r := New(arch).cfiRule(table, fromEHFrame, addr)
			w := walk{arch: arch, regs: arch.Registers(1<<33-1, slices.Repeat([]uint64{0x100}, 33)), mem: memory{base: 0x100, data: frame}}
			if r.kind != called {
				continue
			}
			if _, ok := w.apply(&r, table, true); ok && w.regs.values[arch.sp] <= 0x100 {
				t.Error("the stack did not grow, so unwinding could go on for ever")
			}
		}
	})
}
