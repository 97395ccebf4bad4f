package annotate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/bpfprog"
	"github.com/bpfprof/bpfprof/internal/disasm"
)

// nameBytecodeOperands says which map, variable or program each operand stands for.
func (f *Function) nameBytecodeOperands(p *bpfprog.Program) {
	for i := range f.Bytecode {
		in := &f.Bytecode[i]
		if in.IsLoad64() {
			in.Comment = loadedName(p, in.BPFInsn)
		} else if in.IsTailCall() {
			in.Comment = f.tailCallName(p, i)
		}
	}
}

func loadedName(p *bpfprog.Program, in disasm.BPFInsn) string {
	if id, ok := in.MapRef(); ok {
		return "map " + mapName(p, id)
	}
	if id, offset, ok := in.MapValueRef(); ok {
		name := "data of map " + mapName(p, id)
		if m := p.Map(id); m != nil {
			if v, ok := m.VariableAt(offset); ok {
				name, offset = "&"+v.Name, offset-v.Offset
			}
		}
		if offset != 0 {
			name += "+" + strconv.FormatUint(uint64(offset), 10)
		}
		return name
	}
	if i, ok := p.Subprogram(in); ok {
		return FuncName(p, i)
	}
	if symbol, ok := p.SymbolAt(in.Imm64()); ok && in.IsConstant64() {
		return "&" + symbol
	}
	return ""
}

func mapName(p *bpfprog.Program, id uint32) string {
	if m := p.Map(id); m != nil && m.Name != "" {
		return m.Name
	}
	return "id " + strconv.FormatUint(uint64(id), 10)
}

// tailCallName describes the tail call at index i: its array, and the programs
// that it can reach.
func (f *Function) tailCallName(p *bpfprog.Program, i int) string {
	const arrayReg, slotReg, maxNames = 2, 3, 3
	id, ok := f.lastWrite(i, arrayReg).MapRef()
	m := p.Map(id)
	if !ok || m == nil {
		return ""
	}
	text, targets := mapName(p, id), m.TailCalls
	if slot, ok := f.lastWrite(i, slotReg).Constant(); ok {
		text += fmt.Sprintf("[%d]", slot)
		targets = slices.DeleteFunc(slices.Clone(targets), func(c bpfprog.TailCall) bool { return c.Slot != uint32(slot) })
	}
	if len(targets) == 0 {
		return "tail call through " + text
	}
	var names []string
	for _, target := range targets {
		if name := cmp.Or(target.Name, fmt.Sprintf("program %d", target.ProgID)); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > maxNames+1 {
		names = append(names[:maxNames], fmt.Sprintf("%d more", len(names)-maxNames))
	}
	return "tail call to " + strings.Join(names, " or ") + " through " + text
}

// lastWrite returns the instruction that sets a register on every path to index
// i, or the zero instruction.
func (f *Function) lastWrite(i int, reg uint8) disasm.BPFInsn {
	const reach = 64
	for first := max(0, i-reach); i > first && !f.Bytecode[i].IsTarget; i-- {
		if in := f.Bytecode[i-1].BPFInsn; in.Overwrites(reg) {
			if in.Dst == reg {
				return in
			}
			break
		}
	}
	return disasm.BPFInsn{}
}

// nameMachineOperands carries names over from the bytecode. The kernel hides the
// addresses of maps there, so they are paired by their order within a step.
func (f *Function) nameMachineOperands(p *bpfprog.Program) {
	for _, block := range f.Blocks {
		for _, step := range block.Steps {
			step.nameMapAddresses(p)
			step.nameTailCall()
		}
	}
}

func (s *Step) nameMapAddresses(p *bpfprog.Program) {
	var names []string
	constants := map[uint64]bool{}
	for _, in := range s.Bytecode {
		if _, isFunc := p.Subprogram(in.BPFInsn); in.IsConstant64() {
			constants[in.Imm64()] = true
		} else if in.IsLoad64() && !isFunc {
			names = append(names, in.Comment)
		}
	}
	if len(names) == 0 {
		return
	}
	var loads []*Instruction
	for i := range s.Insts {
		in := &s.Insts[i]
		if isKernelData(in.ref) && !constants[in.ref] && in.Flow == disasm.Next && in.Comment == "" {
			loads = append(loads, in)
		}
	}
	if len(loads) == len(names) {
		for i, in := range loads {
			in.Comment = names[i]
		}
	}
}

// isKernelData reports whether a constant could point into the kernel's heap.
// The top 2 GB, where negative 32-bit numbers land too, hold only code.
func isKernelData(v uint64) bool { return v>>52 >= 0xf00 && v < 0xffffffff80000000 }

// nameTailCall labels the jump that leaves the program, if the step has just one tail call.
func (s *Step) nameTailCall() {
	var names []string
	for _, in := range s.Bytecode {
		if in.IsTailCall() {
			names = append(names, cmp.Or(in.Comment, "tail call"))
		}
	}
	if len(names) != 1 {
		return
	}
	for i := range s.Insts {
		in := &s.Insts[i]
		if in.Flow == disasm.Jump && in.Target == NoTarget && !strings.Contains(in.Callee, "return_thunk") {
			in.Comment = names[0]
			return
		}
	}
}
