package bpfprog

import (
	"iter"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// Map is a map that a program uses. Only ID is set if the rest is unknown.
type Map struct {
	ID         uint32
	Name       string
	Type       MapType
	KeySize    uint32
	ValueSize  uint32
	MaxEntries uint32
	Memory     uint64     // the most bytes that the kernel was seen to charge for it; 0 if unknown
	Variables  []Variable // the global variables in it that the program refers to
	TailCalls  []TailCall // the filled slots of a program array, in order
}

// Variable is a global variable in the value of a map.
type Variable struct {
	Name         string
	Offset, Size uint32
}

// TailCall is a filled slot of a program array.
type TailCall struct {
	Slot   uint32
	ProgID uint32
	Name   string
}

// callee identifies the operand of a call instruction.
type callee struct {
	kfunc bool
	imm   int32
}

// Map returns the map with the given id, or nil if the program does not use it.
func (p *Program) Map(id uint32) *Map {
	for i := range p.Maps {
		if p.Maps[i].ID == id {
			return &p.Maps[i]
		}
	}
	return nil
}

// Capacity returns how much the map can hold, and in what: "entries", "bytes" or
// "pages". It is 0 for a map without a limit, such as a task's storage.
func (m *Map) Capacity() (amount uint32, unit string) {
	switch m.Type {
	case mapTypeRingbuf, mapTypeUserRingbuf:
		return m.MaxEntries, "bytes"
	case mapTypeArena:
		return m.MaxEntries, "pages"
	}
	return m.MaxEntries, "entries"
}

// VariableAt returns the global variable that holds the given offset.
func (m *Map) VariableAt(offset uint32) (Variable, bool) {
	for _, v := range m.Variables {
		if v.holds(offset) {
			return v, true
		}
	}
	return Variable{}, false
}

func (v Variable) holds(offset uint32) bool { return offset >= v.Offset && offset-v.Offset < v.Size }

// Callee returns the kernel's symbol for the helper, kfunc or subprogram that a
// call instruction calls, or "" if it is unknown.
func (p *Program) Callee(in disasm.BPFInsn) string {
	if i, ok := p.Subprogram(in); ok {
		return p.Funcs[i].Symbol
	}
	return p.callees[callee{in.IsKfuncCall(), in.Imm}]
}

// Subprogram returns the index in Funcs of the function that an instruction
// calls or takes the address of.
func (p *Program) Subprogram(in disasm.BPFInsn) (int, bool) {
	start, ok := in.SubprogramStart()
	if !ok {
		return 0, false
	}
	// In compiled code a call also has the function's index. Its distance has
	// only 16 bits, and is cut short or zeroed if it does not fit.
	if in.IsCall() && p.JITSize != 0 && in.Imm > 0 && int(in.Imm) < len(p.Funcs) {
		return int(in.Imm), true
	}
	i := slices.IndexFunc(p.Funcs, func(f Func) bool { return f.FirstInsn == start && start < f.EndInsn })
	return i, i >= 0
}

// SymbolAt returns the kernel symbol that starts at an address that the
// program's code refers to.
func (p *Program) SymbolAt(addr uint64) (string, bool) {
	name, ok := p.symbols[addr]
	return name, ok
}

// Insns returns the instructions of the whole program.
func (p *Program) Insns() iter.Seq[disasm.BPFInsn] { return disasm.BPFInsns(p.Bytecode, p.Order) }

// FuncInsns returns the instructions of one function, numbered as in the program.
func (p *Program) FuncInsns(f *Func) iter.Seq[disasm.BPFInsn] {
	return func(yield func(disasm.BPFInsn) bool) {
		end := min(f.EndInsn*insnSize, len(p.Bytecode))
		for in := range disasm.BPFInsns(p.Bytecode[min(f.FirstInsn*insnSize, end):end], p.Order) {
			if in.Index += f.FirstInsn; !yield(in) {
				return
			}
		}
	}
}

// InsnAt returns the instruction that starts in a slot, or the zero instruction.
func (p *Program) InsnAt(slot int) disasm.BPFInsn {
	for in := range p.FuncInsns(&Func{FirstInsn: slot, EndInsn: slot + 2}) {
		return in
	}
	return disasm.BPFInsn{}
}

// InsnText returns an instruction as the verifier prints it, but with the true
// distance to a subprogram, which may not fit in the instruction.
func (p *Program) InsnText(in disasm.BPFInsn) string {
	operands := disasm.Operands{Callee: p.Callee(in)}
	if i, ok := p.Subprogram(in); ok && p.Funcs[i].FirstInsn > 0 {
		operands.Subprogram = p.Funcs[i].FirstInsn
	}
	text, _ := in.Text(operands)
	return text
}

// InsnBytes returns the encoding of one of the program's instructions.
func (p *Program) InsnBytes(in disasm.BPFInsn) []byte {
	return p.Bytecode[in.Index*insnSize : min((in.Index+in.Slots())*insnSize, len(p.Bytecode))]
}

// subprogramStarts finds the functions of a program without BTF from the
// instructions that refer to them.
func (p *Program) subprogramStarts() []int {
	if len(p.Funcs) == 1 {
		return []int{0}
	}
	starts, ends := map[int]bool{0: true}, map[int]bool{0: true}
	for in := range p.Insns() {
		if start, ok := in.SubprogramStart(); ok {
			starts[start] = true
		}
		if flow := in.Flow(); flow == disasm.Return || flow == disasm.Jump {
			ends[in.Index+1] = true
		}
	}
	// A far call points to the wrong place, where no function could end.
	maps.DeleteFunc(starts, func(start int, _ bool) bool { return !ends[start] })
	return slices.Sorted(maps.Keys(starts))
}

// setIn sets a key in a map that is allocated on first use.
func setIn[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = make(map[K]V)
	}
	(*m)[key] = value
}
