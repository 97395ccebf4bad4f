package bpfprog

import (
	"sort"
	"sync"
)

// Line is one entry of a program's line table. It covers the code up to the
// next entry of the same function. For inlined code it is the innermost line.
type Line struct {
	File   string
	Number int // 0 for code that the compiler gave no line
	Column int
	Text   string
	Addr   uint64 // of its first JIT instruction; 0 if unknown
	Insn   int    // its first bytecode slot

	entry int // in the table of the whole program
}

// LineAt returns the source line of the JIT instruction at addr. For a return
// address, pass addr-1.
func (p *Program) LineAt(addr uint64) (Line, bool) {
	i, ok := p.FuncAt(addr)
	if !ok || p.btf == nil {
		return Line{}, false
	}
	f := &p.Funcs[i]
	n := sort.Search(f.endLine-f.firstLine, func(n int) bool { return p.lineAddr(f, f.firstLine+n) > addr })
	if n == 0 {
		return Line{}, false
	}
	line := p.line(f, f.firstLine+n-1)
	if line.Number == 0 || !f.Contains(line.Addr) {
		return Line{}, false
	}
	return p.corrected(line), true
}

// Lines returns the line table of function i in code order, or nil without BTF.
func (p *Program) Lines(i int) []Line {
	lines := p.LoadedLines(i)
	for n := range lines {
		lines[n] = p.corrected(lines[n])
	}
	return lines
}

// LoadedLines is Lines as the kernel has them, without what Origins corrects.
func (p *Program) LoadedLines(i int) []Line {
	f := &p.Funcs[i]
	if p.btf == nil || f.firstLine == f.endLine {
		return nil
	}
	lines := make([]Line, 0, f.endLine-f.firstLine)
	for n := f.firstLine; n < f.endLine; n++ {
		lines = append(lines, p.line(f, n))
	}
	return lines
}

// HasLineInfo reports whether the program was loaded with a line table.
func (p *Program) HasLineInfo() bool { return p.info.count(arrayLineInfo) > 0 }

func (p *Program) line(f *Func, n int) Line {
	const columnBits = 10
	rec := p.info.record(arrayLineInfo, n)
	position := p.Order.Uint32(rec[12:])
	return Line{
		Insn:   p.lineInsn(n),
		File:   p.btf.str(p.Order.Uint32(rec[4:])),
		Text:   p.btf.str(p.Order.Uint32(rec[8:])),
		Number: int(position >> columnBits),
		Column: int(position & (1<<columnBits - 1)),
		Addr:   p.lineAddr(f, n),
		entry:  n,
	}
}

func (p *Program) lineInsn(n int) int {
	return int(p.Order.Uint32(p.info.record(arrayLineInfo, n)))
}

func (p *Program) lineAddr(f *Func, n int) uint64 {
	addr := p.reportedLineAddr(n)
	if addr == 0 || n == f.firstLine {
		return addr
	}
	return addr - p.lineSkew()
}

func (p *Program) reportedLineAddr(n int) uint64 {
	if n >= p.info.count(arrayLineAddrs) {
		return 0
	}
	return p.Order.Uint64(p.info.record(arrayLineAddrs, n))
}

// placeLines divides the line table, which is in bytecode order, among the functions.
func (p *Program) placeLines() {
	n, total := 0, p.info.count(arrayLineInfo)
	if p.LinesShifted = p.linesAreShifted(); p.LinesShifted {
		return
	}
	for i := range p.Funcs {
		f := &p.Funcs[i]
		f.firstLine = n
		if p.info.count(arrayFuncInfo) == len(p.Funcs) || len(p.Funcs) == 1 {
			n += sort.Search(total-n, func(k int) bool { return p.lineInsn(n+k) >= f.EndInsn })
		} else {
			for n < total && f.Contains(p.reportedLineAddr(n)) {
				n++
			}
		}
		f.endLine = n
	}
	p.lineSkew = sync.OnceValue(p.findLineSkew)
}

// linesAreShifted recognizes a line table that the kernel has spoilt. To blind
// constants it inserts instructions into each function, and moves the entries of
// all functions each time. A subprogram's first entry then misses its first slot.
func (p *Program) linesAreShifted() bool {
	if len(p.Funcs) < 2 || p.info.count(arrayFuncInfo) != len(p.Funcs) {
		return false
	}
	next := 1
	for n := 0; n < p.info.count(arrayLineInfo) && next < len(p.Funcs); n++ {
		if f := &p.Funcs[next]; f.Addr != 0 && p.reportedLineAddr(n) == f.Addr {
			if p.lineInsn(n) > f.FirstInsn {
				return true
			}
			next++
		}
	}
	return false
}
