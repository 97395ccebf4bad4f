package disasm

import (
	"fmt"
	"strconv"
)

// Instruction classes, and the modes of loads and stores.
const (
	classLD = iota
	classLDX
	classST
	classSTX
	classALU
	classJMP
	classJMP32
	classALU64

	modeAbs     = 0x20
	modeInd     = 0x40
	modeMem     = 0x60
	modeMemSX   = 0x80
	modeAtomic  = 0xc0
	modeProbeAt = 0xe0 // an atomic in an arena

	registerSource = 0x08

	opGoto    = 0x05
	opGotoL   = 0x06
	opGotoX   = 0x0d
	opCallX   = 0x8d
	opExit    = 0x95
	opMayGoto = 0xe5

	// The operations of the ALU classes that have variants.
	aluMul   = 2
	aluDiv   = 3
	aluNeg   = 8
	aluMod   = 9
	aluMov   = 11
	aluSwap  = 13
	opMove32 = aluMov<<4 | registerSource | classALU
	opMove64 = aluMov<<4 | registerSource | classALU64

	// The offsets that choose those variants.
	signedOffset       = 1
	unsignedHighOffset = 1
	signedHighOffset   = 2
	castOffset         = 1
	perCPUOffset       = -1

	// The immediates of atomic operations.
	atomicFetch        = 0x01
	atomicXchg         = 0xe1
	atomicCmpxchg      = 0xf1
	atomicLoadAcquire  = 0x100
	atomicStoreRelease = 0x110
)

var (
	aluOperators  = [16]string{"+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", "", "%=", "^=", "=", "s>>="}
	jumpOperators = [16]string{1: "==", ">", ">=", "&", "!=", "s>", "s>=", 10: "<", "<=", "s<", "s<="}
	atomicNames   = map[int32]string{0x00: "add", 0x40: "or", 0x50: "and", 0xa0: "xor"}
	accessBits    = [4]string{"32", "16", "8", "64"}
)

// Operands is what an instruction's program knows of it.
type Operands struct {
	Callee     string // what a call calls; "" if unknown
	Subprogram int    // the first slot of the subprogram that it calls; 0 if unknown
}

// Text returns the instruction as bpftool prints it, such as "(b7) r0 = 1". ok is
// false if it has an opcode, or a value in another field, that this package does not know.
func (in BPFInsn) Text(operands Operands) (text string, ok bool) {
	switch class := in.Op & 7; {
	case !in.isUnderstood():
	case class == classALU, class == classALU64:
		text = in.aluText()
	case class == classJMP, class == classJMP32:
		text = in.jumpText(operands)
	case class == classLD:
		text = in.loadText()
	default:
		text = in.memoryText()
	}
	if text == "" {
		return fmt.Sprintf("(%02x) unknown dst=%d src=%d off=%d imm=%d", in.Op, in.Dst, in.Src, in.Off, in.Imm), false
	}
	const digits = "0123456789abcdef"
	return "(" + digits[in.Op>>4:][:1] + digits[in.Op&15:][:1] + ") " + text, true
}

// JumpTarget returns the slot to which a jump within the function goes.
func (in BPFInsn) JumpTarget() (int, bool) {
	class := in.Op & 7
	switch {
	case in.Op == opGotoL:
		return in.Index + 1 + int(in.Imm), true
	case in.Op == opGoto, in.Op == opMayGoto,
		(class == classJMP || class == classJMP32) && jumpOperators[in.Op>>4] != "":
		return in.Index + 1 + int(in.Off), true
	}
	return 0, false
}

// reg names a register at the width of the instruction's class.
func (in BPFInsn) reg(n uint8) string {
	if class := in.Op & 7; class == classALU || class == classJMP32 {
		return "w" + strconv.Itoa(int(n))
	}
	return "r" + strconv.Itoa(int(n))
}

func (in BPFInsn) aluText() string {
	op := in.Op >> 4
	dst := in.reg(in.Dst)
	operator := aluOperators[op]
	switch {
	case (op == aluDiv || op == aluMod) && in.Off == signedOffset:
		operator = "s" + operator
	case op == aluMul && in.Off == unsignedHighOffset:
		operator = "uh" + operator
	case op == aluMul && in.Off == signedHighOffset:
		operator = "sh" + operator
	}
	switch {
	case op == aluSwap:
		kind := "le"
		if in.Op&7 == classALU64 {
			kind = "bswap"
		} else if in.Op&registerSource != 0 {
			kind = "be"
		}
		return fmt.Sprintf("r%d = %s%d r%[1]d", in.Dst, kind, in.Imm)
	case op == aluNeg:
		return dst + " = -" + dst
	case operator == "":
		return ""
	case in.Op&registerSource == 0:
		return dst + " " + operator + " " + strconv.Itoa(int(in.Imm))
	case in.Op == opMove64 && in.Off == castOffset:
		return fmt.Sprintf("%s = addr_space_cast(r%d, %d, %d)", dst, in.Src, uint32(in.Imm)>>16, uint16(in.Imm))
	case in.Op == opMove64 && in.Off == perCPUOffset:
		return fmt.Sprintf("%s = &(void __percpu *)(r%d)", dst, in.Src)
	case op == aluMov && (in.Off == 8 || in.Off == 16 || in.Off == 32):
		return fmt.Sprintf("%s = (s%d)%s", dst, in.Off, in.reg(in.Src))
	}
	return dst + " " + operator + " " + in.reg(in.Src)
}

func (in BPFInsn) jumpText(operands Operands) string {
	switch in.Op {
	case opCall:
		return in.callText(operands)
	case opCallX:
		return "callx " + in.reg(in.Dst)
	case opExit:
		return "exit"
	case opGoto:
		return fmt.Sprintf("goto pc%+d", in.Off)
	case opGotoL:
		return fmt.Sprintf("gotol pc%+d", in.Imm)
	case opGotoX:
		return "gotox " + in.reg(in.Dst)
	case opMayGoto:
		return fmt.Sprintf("may_goto pc%+d", in.Off)
	}
	operator := jumpOperators[in.Op>>4]
	if operator == "" {
		return ""
	}
	operand := hex(uint64(uint32(in.Imm)))
	if in.Op&registerSource != 0 {
		operand = in.reg(in.Src)
	}
	return fmt.Sprintf("if %s %s %s goto pc%+d", in.reg(in.Dst), operator, operand, in.Off)
}

func (in BPFInsn) callText(operands Operands) string {
	callee := operands.Callee
	switch {
	case in.Src == srcSubprogram:
		text := "call pc+?"
		if operands.Subprogram != 0 {
			text = fmt.Sprintf("call pc%+d", operands.Subprogram-in.Index-1)
		}
		if callee != "" {
			text += "#" + callee
		}
		return text
	case in.IsInlinedCall():
		callee = inlinedHelpers[in.Imm]
	case callee == "":
		callee = "unknown"
	}
	return fmt.Sprintf("call %s#%d", callee, in.Imm)
}

func (in BPFInsn) loadText() string {
	bits := accessBits[in.Op>>3&3]
	switch {
	case in.Op&0xe0 == modeAbs:
		return fmt.Sprintf("r0 = *(u%s *)skb[%d]", bits, in.Imm)
	case in.Op&0xe0 == modeInd:
		return fmt.Sprintf("r0 = *(u%s *)skb[r%d + %d]", bits, in.Src, in.Imm)
	case !in.IsLoad64():
		return ""
	case in.Src == srcMap:
		return fmt.Sprintf("r%d = map[id:%d]", in.Dst, uint32(in.Imm))
	case in.Src == srcMapValue:
		return fmt.Sprintf("r%d = map[id:%d][0]+%d", in.Dst, uint32(in.Imm), uint32(in.NextImm))
	case in.Src == srcMapIdxValue:
		return fmt.Sprintf("r%d = map[idx:%d]+%d", in.Dst, uint32(in.Imm), uint32(in.NextImm))
	case in.Src == srcFunc:
		return fmt.Sprintf("r%d = subprog[%+d]", in.Dst, in.Imm)
	}
	return in.reg(in.Dst) + " = " + hex(in.Imm64())
}

// pointer writes a typed address, such as "(u32 *)(r1 +8)".
func (in BPFInsn) pointer(sign string, base uint8) string {
	return fmt.Sprintf("(%s%s *)(r%d %+d)", sign, accessBits[in.Op>>3&3], base, in.Off)
}

func (in BPFInsn) memoryText() string {
	// The kernel leaves its own modes for guarded signed loads in what it reports.
	const modeProbeMemSX, modeProbeMem32SX = 0x40, 0xc0
	switch in.Op &^ 0x18 {
	case classLDX | modeMem:
		return in.reg(in.Dst) + " = *" + in.pointer("u", in.Src)
	case classLDX | modeMemSX, classLDX | modeProbeMemSX, classLDX | modeProbeMem32SX:
		return in.reg(in.Dst) + " = *" + in.pointer("s", in.Src)
	case classSTX | modeMem:
		return "*" + in.pointer("u", in.Dst) + " = " + in.reg(in.Src)
	case classST | modeMem:
		return "*" + in.pointer("u", in.Dst) + " = " + strconv.Itoa(int(in.Imm))
	case classST | modeAtomic:
		return "nospec"
	case classSTX | modeAtomic, classSTX | modeProbeAt:
		return in.atomicText()
	}
	return ""
}

func (in BPFInsn) atomicText() string {
	pointer, src, atomic := in.pointer("u", in.Dst), in.reg(in.Src), "atomic"
	if accessBits[in.Op>>3&3] == "64" {
		atomic = "atomic64"
	}
	switch {
	case atomicNames[in.Imm] != "":
		return fmt.Sprintf("lock *%s %s %s", pointer, aluOperators[in.Imm>>4], src)
	case atomicNames[in.Imm&^atomicFetch] != "":
		return fmt.Sprintf("%s = %s_fetch_%s(%s, %[1]s)", src, atomic, atomicNames[in.Imm&^atomicFetch], pointer)
	case in.Imm == atomicXchg:
		return fmt.Sprintf("%s = %s_xchg(%s, %[1]s)", src, atomic, pointer)
	case in.Imm == atomicCmpxchg:
		return fmt.Sprintf("r0 = %s_cmpxchg(%s, r0, %s)", atomic, pointer, src)
	case in.Imm == atomicLoadAcquire:
		return fmt.Sprintf("r%d = load_acquire(%s)", in.Dst, in.pointer("u", in.Src))
	case in.Imm == atomicStoreRelease:
		return fmt.Sprintf("store_release(%s, %s)", pointer, src)
	}
	return ""
}
