package disasm

import "strings"

// x86Encoding is the outline of an x86-64 instruction. It follows from the
// encoding rules alone, so it is right for instructions that have no name here,
// and decoding never loses step.
type x86Encoding struct {
	length int

	legacy     []byte // the prefixes before REX or VEX
	selector   byte   // 0x66, 0xf2 or 0xf3 where that picks the instruction; or 0
	vex        byte   // the first byte of a VEX or EVEX prefix, or 0
	rex        byte   // W, R, X and B, also from a VEX prefix
	vexReg     byte   // the extra register of VEX
	wideVector bool   // VEX.L
	table      byte   // 0, or 1 after 0f, 2 after 0f 38, 3 after 0f 3a
	opcode     byte

	hasModRM   bool
	modRM, sib byte
	disp, imm  int64
}

const (
	maxX86Length = 15

	rexW, rexR, rexX, rexB = 8, 4, 2, 1
)

// x86Operands says what follows each opcode of the one- and two-byte tables:
// '.' nothing, 'm' ModRM, 'b' imm8, 'w' imm16, 'z' imm16 or imm32, 'v' an
// immediate of the operand's size, 'a' an address, 'e' imm16 and imm8, 'B' and
// 'Z' ModRM and the immediate, 't' and 'T' the same but only for TEST, '!' invalid.
var x86Operands = [2]string{
	"mmmmbz!!mmmmbz!!" + "mmmmbz!!mmmmbz!!" + "mmmmbz!!mmmmbz!!" + "mmmmbz!!mmmmbz!!" +
		"!!!!!!!!!!!!!!!!" + "................" + "!!!m!!!!zZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZ!Bmmmmmmmmmmmm" + "..........!....." + "aaaa....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.!!BZe.w..b!." + "mmmm!!!.mmmmmmmm" + "bbbbbbbbzz!b...." + "!.!!..tT......mm",
	"mmmm!.....!.!m.B" + "mmmmmmmmmmmmmmmm" + "mmmm!!!!mmmmmmmm" + "......!.!!!!!!!!" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mm!!mmmm" +
		"zzzzzzzzzzzzzzzz" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm",
}

// parseX86 outlines the instruction that code starts with.
func parseX86(code []byte) (e x86Encoding, ok bool) {
	// Reading from a padded copy leaves one bounds check, at the end.
	var b [2 * (maxX86Length + 1)]byte
	n := copy(b[:maxX86Length], code)
	for strings.IndexByte("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", b[e.length]) >= 0 {
		if p := b[e.length]; p == 0xf2 || p == 0xf3 || p == 0x66 && e.selector == 0 {
			e.selector = p
		}
		e.length++
	}
	e.legacy = code[:e.length]
	e.parseOpcode(b[:])
	kind := e.operandKind()
	if kind == '!' {
		return e, false
	}
	if e.hasModRM = strings.IndexByte("mBZtT", kind) >= 0; e.hasModRM {
		e.parseModRM(b[:])
	}
	e.imm = e.signed(b[:], e.immediateSize(kind))
	return e, e.length <= n
}

func (e *x86Encoding) next(b []byte) byte {
	e.length++
	return b[e.length-1]
}

func (e *x86Encoding) signed(b []byte, size int) int64 {
	var v int64
	for i := range size {
		v |= int64(e.next(b)) << (8 * i)
	}
	return v << (64 - 8*size) >> (64 - 8*size)
}

func (e *x86Encoding) parseOpcode(b []byte) {
	first := e.next(b)
	if first&0xf0 == 0x40 {
		e.rex, first = first&15, e.next(b)
	}
	switch first {
	case 0xc5:
		p := e.next(b)
		e.vex, e.rex, e.table = first, ^p>>5&rexR, 1
		e.parseVEXTail(p &^ 0x80)
	case 0xc4, 0x62:
		p := e.next(b)
		e.vex, e.rex, e.table = first, ^p>>5, p&31
		e.parseVEXTail(e.next(b))
		if first == 0x62 {
			e.table &= 7
			e.length++
		}
	case 0x0f:
		e.table = 1
		if escape := b[e.length]; escape == 0x38 || escape == 0x3a {
			e.table = 2 + escape>>1&1
			e.length++
		}
	default:
		e.length--
	}
	e.opcode = e.next(b)
}

func (e *x86Encoding) parseVEXTail(p byte) {
	e.rex |= p >> 4 & rexW
	e.vexReg = ^p >> 3 & 15
	e.wideVector = p&4 != 0
	e.selector = "\x00\x66\xf3\xf2"[p&3]
}

func (e *x86Encoding) operandKind() byte {
	const vzeroupper = 0x77
	switch {
	case e.vex == 0 && e.table < 2:
		return x86Operands[e.table][e.opcode]
	case e.table == 0 || e.table > 7:
		return '!'
	case e.table == 1 && e.opcode == vzeroupper:
		return '.'
	case e.table == 3, e.table == 1 && x86Operands[1][e.opcode] == 'B':
		return 'B'
	}
	return 'm'
}

func (e *x86Encoding) parseModRM(b []byte) {
	e.modRM = e.next(b)
	if !e.hasMemory() {
		return
	}
	base := e.modRM & 7
	if base == 4 {
		e.sib = e.next(b)
		base = e.sib & 7
	}
	switch mod := e.modRM >> 6; {
	case mod == 1:
		e.disp = e.signed(b, 1)
	case mod == 2 || base == 5:
		e.disp = e.signed(b, 4)
	}
}

func (e *x86Encoding) immediateSize(kind byte) int {
	if (kind == 't' || kind == 'T') && e.digit() > 1 {
		return 0
	}
	switch kind {
	case 'b', 'B', 't':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'a':
		if e.hasPrefix(0x67) {
			return 4
		}
		return 8
	case 'z', 'Z', 'T', 'v':
		switch {
		case e.rex&rexW != 0 && kind == 'v':
			return 8
		case e.rex&rexW == 0 && e.hasPrefix(0x66):
			return 2
		}
		return 4
	}
	return 0
}

func (e *x86Encoding) hasPrefix(p byte) bool { return strings.IndexByte(string(e.legacy), p) >= 0 }
func (e *x86Encoding) hasMemory() bool       { return e.hasModRM && e.modRM>>6 != 3 }
func (e *x86Encoding) ripRelative() bool     { return e.hasModRM && e.modRM&0xc7 == 5 }

// digit is the middle field of ModRM: a register, or more of the opcode.
func (e *x86Encoding) digit() byte { return e.modRM >> 3 & 7 }

// flow returns what the instruction does to control, and whether its immediate
// is the distance to its target.
func (e *x86Encoding) flow() (flow Flow, direct bool) {
	op := e.opcode
	switch {
	case e.vex != 0 || e.table > 1:
	case e.table == 1:
		if op&0xf0 == 0x80 {
			return Branch, true
		}
	case op&0xf0 == 0x70, op&0xfc == 0xe0, op == 0xc7 && e.modRM == 0xf8: // the last is xbegin
		return Branch, true
	case op == 0xe8:
		return Call, true
	case op == 0xe9, op == 0xeb:
		return Jump, true
	case op == 0xc2, op == 0xc3:
		return Return, false
	case op == 0xff && e.digit()&6 == 2:
		return Call, false
	case op == 0xff && e.digit()&6 == 4:
		return Jump, false
	}
	return Next, false
}
