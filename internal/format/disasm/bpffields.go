package disasm

// New instructions are mostly old opcodes with a value in a field that was
// reserved. This file says which values are known, so that such an instruction
// is not printed as the old one.

// isUnderstood reports whether every field has a meaning that Text shows.
func (in BPFInsn) isUnderstood() bool {
	switch in.Op & 7 {
	case classALU, classALU64:
		return in.isUnderstoodALU()
	case classJMP, classJMP32:
		return in.isUnderstoodJump()
	case classLD:
		return in.isUnderstoodLoad()
	}
	return in.isUnderstoodAccess()
}

// hasOneSource reports whether the one of Src and Imm that the opcode does not use is 0.
func (in BPFInsn) hasOneSource() bool {
	if in.Op&registerSource != 0 {
		return in.Imm == 0
	}
	return in.Src == 0
}

func (in BPFInsn) isUnderstoodALU() bool {
	is64 := in.Op&7 == classALU64
	fromRegister := in.Op&registerSource != 0
	switch op := in.Op >> 4; {
	case op == aluSwap:
		return in.Src == 0 && in.Off == 0 && (!is64 || !fromRegister) && (in.Imm == 16 || in.Imm == 32 || in.Imm == 64)
	case op == aluNeg:
		return in.Src == 0 && in.Off == 0 && in.Imm == 0 && !fromRegister
	case in.Op == opMove64 && in.Off == castOffset:
		return true
	case in.Op == opMove32 && in.Off == 0 && in.Imm == 1:
		return true // the verifier marks the zero extensions that it adds
	case !in.hasOneSource():
		return false
	case in.Off == 0:
		return true
	case op == aluDiv, op == aluMod:
		return in.Off == signedOffset
	case op == aluMul:
		return is64 && (in.Off == unsignedHighOffset || in.Off == signedHighOffset)
	case op == aluMov && fromRegister:
		return in.Off == 8 || in.Off == 16 || is64 && (in.Off == 32 || in.Off == perCPUOffset)
	}
	return false
}

func (in BPFInsn) isUnderstoodJump() bool {
	noRegisters := in.Dst == 0 && in.Src == 0
	switch in.Op {
	case opCall:
		return in.Dst == 0 && (in.Src == srcSubprogram || in.Src == srcKfunc || in.Src == 0 && in.Off == 0)
	case opCallX, opGotoX:
		return in.Src == 0 && in.Off == 0 && in.Imm == 0
	case opExit:
		return noRegisters && in.Off == 0 && in.Imm == 0
	case opGoto, opMayGoto:
		return noRegisters && in.Imm == 0
	case opGotoL:
		return noRegisters && in.Off == 0
	}
	return in.hasOneSource()
}

func (in BPFInsn) isUnderstoodLoad() bool {
	if !in.IsLoad64() {
		return in.Dst == 0 && in.Off == 0 && in.Size() < 8 && (in.Src == 0 || in.Op&0xe0 == modeInd)
	}
	switch in.Src {
	case 0, srcMap, srcMapValue, srcMapIdxValue:
		return in.Off == 0
	}
	return in.Src == srcFunc
}

func (in BPFInsn) isUnderstoodAccess() bool {
	class := in.Op & 7
	mode := in.Op & 0xe0
	switch {
	case class == classST && mode == modeAtomic: // a barrier
		return in.Dst == 0 && in.Src == 0 && in.Off == 0 && in.Imm == 0 && in.Size() == 4
	case class == classST:
		return in.Src == 0
	case class == classSTX && mode >= modeAtomic:
		return in.Size() >= 4 || in.Imm == atomicLoadAcquire || in.Imm == atomicStoreRelease
	case class == classLDX && mode != modeMem: // it extends the sign
		return in.Imm == 0 && in.Size() < 8
	}
	return in.Imm == 0
}
