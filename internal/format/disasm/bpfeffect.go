package disasm

// Effect is what an instruction does to registers and memory, in as much detail
// as it takes to follow a pointer.
type Effect uint8

// The effects.
const (
	NoEffect    Effect = iota // jumps, calls and barriers
	SetConstant               // Dst = Imm
	SetWide                   // Dst = a 64-bit constant or address
	Copy                      // Dst = Src, in all 64 bits
	AddConstant               // Dst += Imm, in all 64 bits
	AddRegister               // Dst += Src, in all 64 bits
	SubRegister               // Dst -= Src, in all 64 bits
	Compute                   // Dst = a number that is no pointer
	Load                      // Dst = Size bytes at Src+Off
	Store                     // Size bytes at Dst+Off = Src
	StoreNumber               // Size bytes at Dst+Off = Imm
	Exchange                  // an atomic operation at Dst+Off; it may change Src and r0
	LoadPacket                // r0 = a number, and r1 to r5 are lost
)

// Effect classifies the instruction.
func (in BPFInsn) Effect() Effect {
	const add64, sub64 = 0x07, 0x17
	if _, ok := in.Constant(); ok {
		return SetConstant
	}
	switch in.Op {
	case opLoad64:
		return SetWide
	case add64:
		return AddConstant
	case add64 | registerSource:
		return AddRegister
	case sub64 | registerSource:
		return SubRegister
	case opMove64:
		if in.Off == 0 || in.Off == perCPUOffset {
			return Copy
		}
	}
	isAtomic := in.Op&modeAtomic == modeAtomic
	switch class := in.Op & 7; {
	case class == classALU, class == classALU64:
		return Compute
	case class == classLD:
		return LoadPacket
	case class == classLDX:
		return Load
	case class == classST && !isAtomic:
		return StoreNumber
	case class == classSTX && !isAtomic:
		return Store
	case class == classSTX && in.Imm == atomicLoadAcquire:
		return Load
	case class == classSTX && in.Imm == atomicStoreRelease:
		return Store
	case class == classSTX:
		return Exchange
	}
	return NoEffect
}

// Size returns the number of bytes that a load or store moves.
func (in BPFInsn) Size() int { return [...]int{4, 2, 1, 8}[in.Op>>3&3] }

// Fetches returns the register that an Exchange overwrites, if any.
func (in BPFInsn) Fetches() (reg uint8, ok bool) {
	if in.Imm == atomicCmpxchg {
		return 0, true
	}
	return in.Src, in.Imm&atomicFetch != 0
}

// JumpsIfZero reports whether the instruction is "if Dst == 0 goto", in all 64 bits.
func (in BPFInsn) JumpsIfZero() bool {
	const jumpIfEqual = 0x15
	return in.Op == jumpIfEqual && in.Imm == 0
}
