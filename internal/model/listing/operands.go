package listing

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// nameBytecodeOperands says which map, variable or program each operand stands for.
func (f *Function) nameBytecodeOperands(p *bpfprog.Program) {
	for i := range f.Bytecode {
		if in := &f.Bytecode[i]; in.IsLoad64() || in.IsTailCall() {
			in.Comment = operandName(p, in.BPFInsn)
		}
	}
}

func operandName(p *bpfprog.Program, in disasm.BPFInsn) string {
	if in.IsTailCall() {
		return tailCallName(p, in)
	}
	return loadedName(p, in)
}

// keepSharedOperands takes out the names and map ids that are not those of every
// copy of the program. It reports whether the copies load different addresses.
func (f *Function) keepSharedOperands(copies []*bpfprog.Program) (addressesDiffer bool) {
	for i := range f.Bytecode {
		in := &f.Bytecode[i]
		if !in.IsLoad64() && !in.IsTailCall() {
			continue
		}
		if slices.ContainsFunc(copies, func(other *bpfprog.Program) bool { return other.InsnAt(in.Index) != in.BPFInsn }) {
			addressesDiffer = true
			in.Text = mapID.ReplaceAllString(in.Text, "map[id:*]")
		}
		namedOtherwise := func(other *bpfprog.Program) bool {
			return operandName(other, other.InsnAt(in.Index)) != in.Comment
		}
		if slices.ContainsFunc(copies, namedOtherwise) {
			in.Comment = unsharedName(in.BPFInsn)
		}
	}
	return addressesDiffer
}

var mapID = regexp.MustCompile(`map\[id:\d+\]`)

func unsharedName(in disasm.BPFInsn) string {
	if _, isMap := in.MapRef(); isMap {
		return "each load's own map"
	}
	if in.IsTailCall() {
		return "tail call to each load's own programs"
	}
	return "each load's own data"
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
func isKernelData(v uint64) bool { return isKernelAddress(v) && v < 0xffffffff80000000 }
