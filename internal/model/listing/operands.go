package listing

import (
	"strconv"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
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
		return funcName(p, i)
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
