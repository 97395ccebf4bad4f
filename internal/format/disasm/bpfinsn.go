package disasm

import (
	"encoding/binary"
	"iter"
)

// BPFInsn is one BPF instruction as the kernel reports it after verification.
type BPFInsn struct {
	Index    int // its slot in the program
	Op       uint8
	Dst, Src uint8
	Off      int16
	Imm      int32
	NextImm  int32 // the second slot's immediate, for a 64-bit load
}

const (
	bpfSlotSize = 8

	opLoad64 = 0x18
	opCall   = 0x85

	// What the source register means in a 64-bit load.
	srcMap         = 1
	srcMapValue    = 2
	srcFunc        = 4
	srcMapIdxValue = 6

	// What it means in a call.
	srcSubprogram = 1
	srcKfunc      = 2

	helperTailCall = 12
)

// inlinedHelpers are those that a JIT may write out in place, as arm64's does with
// all of these. Such a call keeps the helper's number instead of its address.
var inlinedHelpers = map[int32]string{
	8: "bpf_get_smp_processor_id", helperTailCall: "bpf_tail_call", 35: "bpf_get_current_task", 158: "bpf_get_current_task_btf",
}

// BPFInsns returns the instructions in code, ignoring a partial slot at its end.
func BPFInsns(code []byte, order binary.ByteOrder) iter.Seq[BPFInsn] {
	return func(yield func(BPFInsn) bool) {
		for i := 0; (i+1)*bpfSlotSize <= len(code); {
			b := code[i*bpfSlotSize:]
			in := BPFInsn{
				Index: i, Op: b[0], Dst: b[1] & 15, Src: b[1] >> 4,
				Off: int16(order.Uint16(b[2:])), Imm: int32(order.Uint32(b[4:])),
			}
			if order == binary.BigEndian {
				in.Dst, in.Src = in.Src, in.Dst
			}
			if in.Op == opLoad64 && len(b) >= 2*bpfSlotSize {
				in.NextImm = int32(order.Uint32(b[12:]))
			}
			if !yield(in) {
				return
			}
			i += in.Slots()
		}
	}
}

// Slots returns how many 8-byte slots the instruction takes.
func (in BPFInsn) Slots() int {
	if in.IsLoad64() {
		return 2
	}
	return 1
}

// Imm64 returns the operand of a 64-bit load.
func (in BPFInsn) Imm64() uint64 { return uint64(in.NextImm)<<32 | uint64(uint32(in.Imm)) }

// IsLoad64 reports whether the instruction loads a 64-bit constant or address.
func (in BPFInsn) IsLoad64() bool { return in.Op == opLoad64 }

// IsConstant64 reports whether the instruction loads the plain number Imm64.
func (in BPFInsn) IsConstant64() bool { return in.IsLoad64() && in.Src == 0 }

// MapRef returns the id of the map whose address the instruction loads.
func (in BPFInsn) MapRef() (id uint32, ok bool) {
	return uint32(in.Imm), in.IsLoad64() && in.Src == srcMap
}

// MapValueRef returns the map and offset of the global data whose address the
// instruction loads.
func (in BPFInsn) MapValueRef() (id, offset uint32, ok bool) {
	return uint32(in.Imm), uint32(in.NextImm), in.IsLoad64() && in.Src == srcMapValue
}

// IsCall reports whether the instruction is any kind of direct call.
func (in BPFInsn) IsCall() bool { return in.Op == opCall }

// IsTailCall reports whether the instruction calls bpf_tail_call, which the JIT inlines.
func (in BPFInsn) IsTailCall() bool { return in.IsCall() && in.Src == 0 && in.Imm == helperTailCall }

// IsInlinedCall reports whether the instruction is a call for which the machine code has none.
func (in BPFInsn) IsInlinedCall() bool {
	return in.IsCall() && in.Src == 0 && inlinedHelpers[in.Imm] != ""
}

// IsKfuncCall reports whether the instruction calls a kfunc.
func (in BPFInsn) IsKfuncCall() bool { return in.IsCall() && in.Src == srcKfunc }

// IsKernelCall reports whether the instruction calls a helper or a kfunc, and
// the kernel did not hide which.
func (in BPFInsn) IsKernelCall() bool {
	return in.IsCall() && in.Src != srcSubprogram && in.Imm != 0 && !in.IsInlinedCall()
}

// SubprogramStart returns the first slot of the subprogram that the instruction
// calls or takes the address of.
func (in BPFInsn) SubprogramStart() (int, bool) {
	switch {
	case in.IsCall() && in.Src == srcSubprogram:
		return in.Index + 1 + int(in.Off), true
	case in.IsLoad64() && in.Src == srcFunc:
		return in.Index + 1 + int(in.Imm), true
	}
	return 0, false
}

// Flow returns what the instruction does to control.
func (in BPFInsn) Flow() Flow {
	_, jumps := in.JumpTarget()
	switch {
	case in.Op == opGoto, in.Op == opGotoL, in.Op == opGotoX:
		return Jump
	case jumps:
		return Branch
	case in.IsCall(), in.Op == opCallX:
		return Call
	case in.Op == opExit:
		return Return
	}
	return Next
}

// Constant returns the number that the instruction puts in Dst, if it does just that.
func (in BPFInsn) Constant() (int32, bool) {
	const mov32, mov64 = 0xb4, 0xb7
	return in.Imm, in.Op == mov32 || in.Op == mov64
}
