package unwind

import (
	"debug/elf"
	"math/bits"
)

// maxRegisters covers the general registers of both machines, by DWARF number.
const maxRegisters = 33

// Arch describes a machine's registers and frames.
type Arch struct {
	machine elf.Machine
	// DWARF numbers. On x86-64 the return address has pc's; on arm64 pc has no other use.
	sp, fp, link, pc uint8
	// fromPerf gives the DWARF number for each bit of a sample's register mask, or -1.
	fromPerf []int8
	// sigreturn is the code that a signal handler returns to, and sigreturnSteps the offsets in
	// it at which a thread can be seen.
	sigreturn      string
	sigreturnSteps []uint64
	signalFrame    []save
}

var amd64 = &Arch{
	machine: elf.EM_X86_64, sp: 7, fp: 6, link: 16, pc: 16,
	// ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8...r15
	fromPerf:       []int8{0, 3, 2, 1, 4, 5, 6, 7, 16, -1, -1, -1, -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15},
	sigreturn:      "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15,%rax; syscall
	sigreturnSteps: []uint64{0, 7, 9},
	signalFrame:    savedFrom(40, []int8{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16}),
}

var arm64 = &Arch{
	machine: elf.EM_AARCH64, sp: 31, fp: 29, link: 30, pc: 32,
	fromPerf:       arm64Order,
	sigreturn:      "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
	sigreturnSteps: []uint64{0, 4, 8},
	signalFrame:    savedFrom(312, arm64Order),
}

// arm64Order is x0 to x30, sp and pc, as both samples and signal frames have them.
var arm64Order = []int8{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32}

// savedFrom describes registers that lie one after another from an offset in the frame.
func savedFrom(offset int64, order []int8) (saves []save) {
	for i, reg := range order {
		saves = append(saves, save{uint8(reg), atOffset, offset + 8*int64(i)})
	}
	return saves
}

// ArchNamed returns the machine that uname calls name, or nil if its stacks cannot be unwound.
func ArchNamed(name string) *Arch {
	switch name {
	case "x86_64", "amd64":
		return amd64
	case "aarch64", "arm64":
		return arm64
	}
	return nil
}

// Registers holds the registers whose values are known.
type Registers struct {
	values [maxRegisters]uint64
	known  uint64
}

// Registers decodes a sample's user registers: one value for each bit of mask, lowest first.
func (a *Arch) Registers(mask uint64, values []uint64) (r Registers) {
	for _, value := range values {
		bit := bits.TrailingZeros64(mask)
		if bit >= len(a.fromPerf) {
			break
		}
		if reg := a.fromPerf[bit]; reg >= 0 {
			r.set(uint8(reg), value)
		}
		mask &= mask - 1
	}
	return r
}

func (r *Registers) get(reg uint64) (uint64, bool) {
	if reg >= maxRegisters || r.known>>reg&1 == 0 {
		return 0, false
	}
	return r.values[reg], true
}

func (r *Registers) set(reg uint8, value uint64) {
	r.values[reg] = value
	r.known |= 1 << reg
}

func (r *Registers) forget(reg uint8) { r.known &^= 1 << reg }
