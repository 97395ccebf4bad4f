package listing

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// ProgramCode says how to read the functions of a BPF program.
type ProgramCode struct {
	Program *bpfprog.Program
	// Copies are other loads of the same code. Only what is true of all is shown.
	Copies []*bpfprog.Program
	Arch   disasm.Arch // 0 if there is no disassembler for the machine
	Syntax disasm.Syntax
	// KernelSymbol, if set, names addresses that the program's own record does not.
	KernelSymbol func(addr uint64) (symbol string, offset uint64)
}

// Function returns the instructions of function i, with their operands named.
func (c *ProgramCode) Function(i int) *Function {
	p, fn := c.Program, &c.Program.Funcs[i]
	f := &Function{Name: funcName(p, i), Symbol: fn.Symbol, Signature: p.Signature(i), Addr: fn.Addr}
	if c.Arch != 0 {
		f.disassemble(fn.Code, c.Arch, c.Syntax, c.nameAt)
	}
	f.readBytecode(p, fn)
	lines := p.Lines(i)
	if f.placed = len(lines) == 0 || lines[len(lines)-1].Addr != 0; !f.placed && len(f.Insts) > 0 {
		lines, f.placed = nil, true // lines without addresses cannot be laid over the code
	}
	f.divide(f.blockStarts(p, lines))
	f.nameBytecodeOperands(p)
	addressesDiffer := f.keepSharedOperands(c.Copies)
	f.nameMachineOperands(p)
	if addressesDiffer {
		f.hideAddresses(isKernelData)
	}
	return f
}

// funcName returns the name of a program's function in the source, or else the kernel's.
func funcName(p *bpfprog.Program, i int) string { return cmp.Or(p.Funcs[i].Name, p.Funcs[i].Symbol) }

func (c *ProgramCode) nameAt(addr uint64) (symbol, name string, offset uint64) {
	p := c.Program
	if i, ok := p.FuncAt(addr); ok {
		return p.Funcs[i].Symbol, funcName(p, i), addr - p.Funcs[i].Addr
	}
	symbol, ok := p.SymbolAt(addr)
	if !ok && c.KernelSymbol != nil {
		symbol, offset = c.KernelSymbol(addr)
	}
	return symbol, symbol, offset
}

func (f *Function) readBytecode(p *bpfprog.Program, fn *bpfprog.Func) {
	f.Bytecode = make([]Bytecode, 0, min(fn.EndInsn-fn.FirstInsn, len(p.Bytecode)))
	for in := range p.FuncInsns(fn) {
		f.Bytecode = append(f.Bytecode, Bytecode{BPFInsn: in, Text: p.InsnText(in), Target: NoTarget})
	}
	for i := range f.Bytecode {
		in := &f.Bytecode[i]
		if slot, ok := in.JumpTarget(); ok {
			if target, ok := f.searchBytecode(slot); ok {
				in.Target, in.Comment = slot, "to "+strconv.Itoa(slot)
				f.Bytecode[target].IsTarget = true
			}
		}
	}
}

func (f *Function) searchBytecode(slot int) (int, bool) {
	return slices.BinarySearchFunc(f.Bytecode, slot, func(in Bytecode, slot int) int { return cmp.Compare(in.Index, slot) })
}

// blockStart is where the code of a source line begins.
type blockStart struct {
	Source
	cut
	offset uint64
}

// blockStarts turns a line table into the starts of blocks. Entries for several
// columns of one line become one.
func (f *Function) blockStarts(p *bpfprog.Program, lines []bpfprog.Line) []blockStart {
	starts := []blockStart{{}}
	for n, line := range lines {
		var next blockStart
		if line.Number != 0 {
			next.Source = Source{Position: Position{cleanPath(line.File), line.Number}, Text: line.Text, Inlines: p.Inlines(line)}
		}
		if line.Addr >= f.Addr && f.Addr != 0 {
			next.offset = line.Addr - f.Addr
		}
		next.bytecode, _ = f.searchBytecode(line.Insn)
		next.inst, _ = f.searchInsts(next.offset)
		switch last := &starts[len(starts)-1]; {
		case n == 0 && next.cut == cut{} && next.offset == 0:
			*last = next
		case next.before(last.cut) || next.offset < last.offset: // a damaged table
		case !next.sameOrigin(&last.Source):
			starts = append(starts, next)
		}
	}
	return starts
}

func cleanPath(file string) string {
	if file == "" {
		return ""
	}
	return path.Clean(file)
}

func (s *Source) sameOrigin(other *Source) bool {
	return s.Position == other.Position && slices.Equal(s.Inlines, other.Inlines)
}
