package listing

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// namer says what is at an address: the symbol that a search takes, the shorter
// name to show, and the offset into it.
type namer func(addr uint64) (symbol, name string, offset uint64)

// disassemble fills f.Insts from code, which is at f.Addr.
func (f *Function) disassemble(code []byte, arch disasm.Arch, syntax disasm.Syntax, nameAt namer) {
	decoded := disasm.Decode(arch, syntax, code, f.Addr)
	f.Insts = make([]Instruction, len(decoded))
	for i, in := range decoded {
		offset := in.Addr - f.Addr
		f.Insts[i] = Instruction{
			Offset: offset, Bytes: code[offset:][:in.Len], Mnemonic: in.Mnemonic, Flow: in.Flow, Target: NoTarget, ref: in.Ref,
		}
	}
	for i := range decoded {
		in, out := &decoded[i], &f.Insts[i]
		offset := in.Target - f.Addr
		if in.HasTarget && offset < uint64(len(code)) && (in.Flow == disasm.Jump || in.Flow == disasm.Branch) {
			out.Text = in.Text(strconv.FormatUint(offset, 16))
			out.Target = f.instAt(offset)
			f.Insts[out.Target].IsTarget = true
			continue
		}
		out.name(in, nameAt)
	}
}

// name sets the text of an instruction that does not jump within its function.
func (out *Instruction) name(in *disasm.Inst, nameAt namer) {
	addr := cmp.Or(in.Target, in.Ref)
	if addr == 0 {
		out.Text = in.String()
		return
	}
	symbol, name, offset := nameAt(addr)
	if offset != 0 {
		name += "+0x" + strconv.FormatUint(offset, 16)
	}
	switch {
	case symbol == "", in.HasTarget && in.Flow == disasm.Next && offset != 0: // a page, not what happens to span it
		out.Text = in.String()
		return
	case in.HasTarget:
		out.Text = in.Text(name)
	default:
		out.Text, out.Comment = in.String(), name
	}
	if in.Flow != disasm.Next {
		out.Callee = symbol
	}
}

// instAt returns the index of the last instruction that starts at or before offset, or -1.
func (f *Function) instAt(offset uint64) int {
	i, exact := f.searchInsts(offset)
	if exact {
		return i
	}
	return i - 1
}

func (f *Function) searchInsts(offset uint64) (int, bool) {
	return slices.BinarySearchFunc(f.Insts, offset, func(in Instruction, offset uint64) int {
		return cmp.Compare(in.Offset, offset)
	})
}
