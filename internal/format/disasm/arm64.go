package disasm

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

const arm64Length = 4

// arm64State carries what one instruction tells about the next.
type arm64State struct {
	constants ARM64Constants
	page      uint64 // what the last instruction, an adrp, put in pageReg; or 0
	pageReg   uint32
}

func (s *arm64State) decode(code []byte, addr uint64) Inst {
	if len(code) < arm64Length {
		return undecoded(code)
	}
	word := binary.LittleEndian.Uint32(code)
	text := arm64Extension(word)
	var in Inst
	if text == "" {
		text = arm64LibraryText(code, addr, &in)
	}
	if text == "" {
		text, in.Undecoded = fmt.Sprintf(".inst 0x%08x", word), true
	}
	in.Mnemonic, in.Operands, _ = strings.Cut(text, " ")
	in.Len, in.Flow = arm64Length, arm64Flow(word)
	s.findRef(&in, word, addr, code[arm64Length:])
	return in
}

// systemRegisters names those that programs and the BPF JIT use; x/arch gives numbers.
var systemRegisters = strings.NewReplacer(
	"s3_3_c13_c0_2", "tpidr_el0", "s3_3_c13_c0_3", "tpidrro_el0", "s3_0_c13_c0_4", "tpidr_el1",
	"s3_4_c13_c0_2", "tpidr_el2", "s3_0_c4_c1_0", "sp_el0", "s3_3_c4_c2_0", "nzcv", "s3_3_c4_c2_1", "daif",
	"s3_3_c4_c4_0", "fpcr", "s3_3_c4_c4_1", "fpsr", "s3_3_c0_c0_1", "ctr_el0", "s3_3_c0_c0_7", "dczid_el0",
	"s3_0_c0_c0_0", "midr_el1", "s3_3_c14_c0_0", "cntfrq_el0", "s3_3_c14_c0_1", "cntpct_el0",
	"s3_3_c14_c0_2", "cntvct_el0", "s3_3_c14_c0_6", "cntvctss_el0", "s3_0_c4_c0_0", "spsr_el1",
	"s3_0_c4_c0_1", "elr_el1", "s3_0_c5_c2_0", "esr_el1", "s3_0_c6_c0_0", "far_el1",
)

func arm64LibraryText(code []byte, addr uint64, in *Inst) string {
	inst, err := arm64asm.Decode(code)
	if err != nil {
		return ""
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(inst))
	for _, arg := range inst.Args {
		if distance, ok := arg.(arm64asm.PCRel); ok {
			if inst.Op == arm64asm.ADRP {
				addr &^= 0xfff
			}
			in.Target, in.HasTarget = addr+uint64(distance), true
			text = text[:strings.LastIndexByte(text, ' ')+1]
		}
	}
	switch inst.Op {
	case arm64asm.MRS, arm64asm.MSR:
		text = systemRegisters.Replace(text)
	case arm64asm.FCMP, arm64asm.FCMPE:
		text = strings.Replace(text, "#0", "#0.0", 1)
	}
	if strings.Contains(text, "[") {
		text = strings.ReplaceAll(strings.ReplaceAll(text, ", ", ","), ",", ", ")
	}
	return text
}

func arm64Flow(word uint32) Flow {
	switch {
	case word&0xfc000000 == 0x14000000, word&0xfeff0000 == 0xd61f0000:
		return Jump
	case word&0xfc000000 == 0x94000000, word&0xfeff0000 == 0xd63f0000:
		return Call
	case word&0xffff0000 == 0xd65f0000:
		return Return
	case word&0xff000000 == 0x54000000, word&0x7c000000 == 0x34000000:
		return Branch
	}
	return Next
}

// findRef sets Ref on the instruction that completes an address.
func (s *arm64State) findRef(in *Inst, word uint32, addr uint64, rest []byte) {
	const adrp, addImmediate, load64 = 0x90000000, 0x91000000, 0xf9400000
	page := s.page
	s.page = 0
	target, branches := s.constants.Step(word, addr)
	switch {
	case branches && !in.HasTarget:
		in.Ref = target
	case s.constants.valid:
		continues := len(rest) >= arm64Length && binary.LittleEndian.Uint32(rest)&0x7f80001f == 0x72800000|word&31
		if !continues && word>>29&3 == 3 {
			in.Ref = s.constants.value
		}
	case word&0x9f000000 == adrp:
		s.page, s.pageReg = in.Target, word&31
	case page == 0 || word>>5&31 != s.pageReg:
	case word&0xffc00000 == addImmediate:
		in.Ref = page + uint64(word>>10&0xfff)
	case word&0xffc00000 == load64:
		in.Ref = page + uint64(word>>10&0xfff)*8
	}
}
