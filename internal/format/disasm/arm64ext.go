package disasm

import (
	"fmt"
	"strconv"
)

// arm64Fixed has the instructions without operands that x/arch lacks or shows as hints.
var arm64Fixed = map[uint32]string{
	0xd503241f: "bti", 0xd503245f: "bti c", 0xd503249f: "bti j", 0xd50324df: "bti jc",
	0xd503231f: "paciaz", 0xd503233f: "paciasp", 0xd503235f: "pacibz", 0xd503237f: "pacibsp",
	0xd503239f: "autiaz", 0xd50323bf: "autiasp", 0xd50323df: "autibz", 0xd50323ff: "autibsp",
	0xd503211f: "pacia1716", 0xd503215f: "pacib1716", 0xd503219f: "autia1716", 0xd50321df: "autib1716",
	0xd50320ff: "xpaclri", 0xd50320df: "dgh", 0xd503221f: "esb", 0xd503223f: "psb csync", 0xd503225f: "tsb csync",
	0xd503229f: "csdb", 0xd50330ff: "sb", 0xd503309f: "ssbb", 0xd503349f: "pssbb",
	0xd65f0bff: "retaa", 0xd65f0fff: "retab",
}

// arm64Extension decodes the instructions that came after Armv8.0, which x/arch
// does not know, and that compilers and the BPF JIT use. It returns "" for others.
func arm64Extension(word uint32) string {
	switch {
	case word>>24&0xfc == 0xd4:
		return arm64Fixed[word]
	case word>>16 == 0:
		return "udf #" + strconv.Itoa(int(word))
	case word&0x3f200c00 == 0x38200000:
		return arm64Atomic(word)
	case word&0x3fa07c00 == 0x08a07c00:
		return fmt.Sprintf("cas%s%s %s, %s, [%s]", ordering(word>>22, word>>15), sizeSuffix(word),
			sizedReg(word, 16), sizedReg(word, 0), baseReg(word))
	case word&0xbfa17c01 == 0x08207c00:
		wide, s, t := word>>30&1 == 1, word>>16&31, word&31
		return fmt.Sprintf("casp%s %s, %s, %s, %s, [%s]", ordering(word>>22, word>>15),
			arm64Reg(wide, s), arm64Reg(wide, s+1), arm64Reg(wide, t), arm64Reg(wide, t+1), baseReg(word))
	case word&0x3fa00c00 == 0x19000000:
		return arm64Unscaled(word)
	}
	return ""
}

// arm64Atomic decodes the read-modify-write instructions of LSE, and LDAPR.
func arm64Atomic(word uint32) string {
	const swap, loadAcquire, zeroReg = 8, 12, 31
	operations := [...]string{"add", "clr", "eor", "set", "smax", "smin", "umax", "umin"}
	suffix := ordering(word>>23, word>>22) + sizeSuffix(word)
	source, result, base := sizedReg(word, 16), sizedReg(word, 0), baseReg(word)
	switch op := word >> 12 & 15; {
	case op == swap:
		return fmt.Sprintf("swp%s %s, %s, [%s]", suffix, source, result, base)
	case op == loadAcquire && word>>16&0xff == 0xbf:
		return fmt.Sprintf("ldapr%s %s, [%s]", sizeSuffix(word), result, base)
	case op > swap:
		return ""
	case word&31 == zeroReg && word>>23&1 == 0:
		return fmt.Sprintf("st%s%s %s, [%s]", operations[op], suffix, source, base)
	default:
		return fmt.Sprintf("ld%s%s %s, %s, [%s]", operations[op], suffix, source, result, base)
	}
}

// arm64Unscaled decodes STLUR and LDAPUR.
func arm64Unscaled(word uint32) string {
	name, address := "stlur", baseReg(word)
	if word>>22&1 == 1 {
		name = "ldapur"
	}
	if offset := int32(word<<11) >> 23; offset != 0 {
		address += ", #" + strconv.Itoa(int(offset))
	}
	return fmt.Sprintf("%s%s %s, [%s]", name, sizeSuffix(word), sizedReg(word, 0), address)
}

func ordering(acquire, release uint32) string {
	return [...]string{"", "l", "a", "al"}[acquire&1<<1|release&1]
}

func sizeSuffix(word uint32) string { return [...]string{"b", "h", "", ""}[word>>30] }

func sizedReg(word uint32, position int) string { return arm64Reg(word>>30 == 3, word>>position&31) }

func arm64Reg(wide bool, n uint32) string {
	name := "w"
	if wide {
		name = "x"
	}
	if n == 31 {
		return name + "zr"
	}
	return name + strconv.Itoa(int(n))
}

func baseReg(word uint32) string {
	if n := word >> 5 & 31; n != 31 {
		return arm64Reg(true, n)
	}
	return "sp"
}
