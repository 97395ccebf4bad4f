package disasm

import (
	"cmp"
	"strings"
)

// x86Text is an instruction ready to be written in either syntax.
type x86Text struct {
	prefixes   string       // each followed by a space
	att, intel string       // the mnemonics
	operands   []x86Operand // in AT&T order
	impliedOne bool         // a shift by one, which only Intel syntax writes out
}

// x86Operand is a register, an immediate or a place in memory.
type x86Operand struct {
	text     string // in AT&T syntax; empty for memory
	memory   x86Memory
	indirect bool   // the operand of an indirect jump or call
	suffix   string // AVX-512 masks and broadcasts
}

type x86Memory struct {
	segment, base, index string // register names without %
	scale                int
	disp                 int64
	hasDisp              bool
	size                 int // in bytes; 0 if it has none to speak of
}

func decodeX86(code []byte, addr uint64, syntax Syntax) Inst {
	e, ok := parseX86(code)
	if !ok {
		return undecoded(code[:1])
	}
	code = code[:e.length]
	text, ok := e.missingInstruction()
	if !ok {
		if text, ok = libraryText(code, &e); !ok {
			return undecoded(code)
		}
	}
	in := Inst{Len: e.length}
	next := addr + uint64(e.length)
	switch in.Flow, in.HasTarget = e.flow(); {
	case in.HasTarget:
		in.Target, text.operands = next+uint64(e.imm), nil
	case e.ripRelative():
		in.Ref = next + uint64(e.disp)
	case e.movesWideConstant():
		in.Ref = uint64(e.imm)
	}
	if syntax == Intel {
		in.Mnemonic, in.Operands = text.prefixes+text.intel, text.intelOperands()
	} else {
		in.Mnemonic, in.Operands = text.prefixes+text.att, text.attOperands()
	}
	return in
}

// movesWideConstant reports whether a 64-bit register is set to what could be a
// kernel address or does not fit in 32 bits.
func (e *x86Encoding) movesWideConstant() bool {
	return e.table == 0 && e.rex&rexW != 0 && (e.opcode&0xf8 == 0xb8 || e.opcode == 0xc7 && !e.hasMemory() && e.imm < 0)
}

func (t *x86Text) attOperands() string {
	var b strings.Builder
	for i, op := range t.operands {
		if i > 0 {
			b.WriteByte(',')
		}
		if op.indirect {
			b.WriteByte('*')
		}
		if op.text == "" {
			op.text = op.memory.att()
		}
		b.WriteString(op.text)
		b.WriteString(op.suffix)
	}
	return b.String()
}

func (t *x86Text) intelOperands() string {
	var b strings.Builder
	for i := len(t.operands) - 1; i >= 0; i-- {
		op := t.operands[i]
		if op.text == "" {
			op.text = op.memory.intel()
		}
		if strings.HasPrefix(op.suffix, "{1to") {
			op.text, op.suffix = strings.Replace(op.text, "PTR", "BCST", 1), ""
		}
		if i < len(t.operands)-1 && op.text[0] != '{' { // a rounding mode joins its register
			b.WriteByte(',')
		}
		b.WriteString(strings.TrimLeft(strings.Replace(op.text, "(%dx)", "dx", 1), "%$"))
		b.WriteString(strings.ReplaceAll(op.suffix, "%", ""))
	}
	if t.impliedOne {
		b.WriteString(",1")
	}
	return b.String()
}

func (m *x86Memory) att() string {
	var s string
	if m.segment != "" {
		s = "%" + m.segment + ":"
	}
	if m.base == "" && m.index == "" {
		return s + hex(uint64(m.disp))
	}
	if m.hasDisp {
		s += signedHex(m.disp)
	}
	s += "("
	if m.base != "" {
		s += "%" + m.base
	}
	if m.index != "" {
		s += ",%" + m.index + "," + string(rune('0'+m.scale))
	}
	return s + ")"
}

var intelSizes = map[int]string{
	1: "BYTE PTR ", 2: "WORD PTR ", 4: "DWORD PTR ", 6: "FWORD PTR ", 8: "QWORD PTR ", 10: "TBYTE PTR ",
	16: "XMMWORD PTR ", 32: "YMMWORD PTR ", 64: "ZMMWORD PTR ",
}

func (m *x86Memory) intel() string {
	s := intelSizes[m.size]
	if m.base == "" && m.index == "" {
		return s + cmp.Or(m.segment, "ds") + ":" + hex(uint64(m.disp))
	}
	if m.segment != "" {
		s += m.segment + ":"
	}
	address := m.base
	if m.index != "" {
		address += "+" + m.index + "*" + string(rune('0'+m.scale))
	}
	switch {
	case m.disp < 0 && m.base != "rip":
		address += signedHex(m.disp)
	case m.hasDisp:
		address += "+" + hex(uint64(m.disp))
	}
	return s + "[" + strings.TrimPrefix(address, "+") + "]"
}

var (
	x86Regs64 = [16]string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"}
	x86Regs32 = [16]string{"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d", "r14d", "r15d"}
)

// extended adds a REX bit to the three bits of a register number.
func (e *x86Encoding) extended(reg, bit byte) byte {
	if e.rex&bit != 0 {
		return reg&7 | 8
	}
	return reg & 7
}

// memory returns the place that ModRM describes.
func (e *x86Encoding) memory(size int) x86Memory {
	const noIndex = 4
	m := x86Memory{segment: e.segment(), disp: e.disp, hasDisp: e.modRM>>6 != 0, size: size}
	regs := &x86Regs64
	if e.hasPrefix(0x67) {
		regs = &x86Regs32
	}
	base := e.modRM
	if e.modRM&7 == 4 {
		base, m.scale = e.sib, 1<<(e.sib>>6)
		if index := e.extended(e.sib>>3, rexX); index != noIndex {
			m.index = regs[index]
		}
	}
	switch {
	case e.ripRelative():
		m.base, m.hasDisp = "rip", true
	case e.modRM>>6 == 0 && base&7 == 5:
		m.hasDisp = true
	default:
		m.base = regs[e.extended(base, rexB)]
	}
	return m
}

func (e *x86Encoding) segment() string {
	switch {
	case e.hasPrefix(0x64):
		return "fs"
	case e.hasPrefix(0x65):
		return "gs"
	}
	return ""
}
