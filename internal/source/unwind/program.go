package unwind

import "github.com/bpfprof/bpfprof/internal/format/dwarfdata"

// how says where the caller's value of a register is.
type how uint8

const (
	unchanged  how = iota
	undefined      // nowhere
	atOffset       // in memory at the CFA plus value
	isOffset       // it is the CFA plus value
	inRegister     // in the register value
	atResult       // in memory, where the expression at section offset value says
	isResult       // it is that expression's result
)

// save is the rule for one register.
type save struct {
	reg   uint8
	how   how
	value int64
}

// cfaRule computes the canonical frame address (CFA): the stack pointer before the call.
type cfaRule struct {
	reg        uint64
	offset     int64
	expression uint64 // a section offset, used instead if not 0
}

// row is the state of the machine that call frame instructions drive.
type row struct {
	cfa   cfaRule
	saves [maxRegisters]save
}

// The DW_CFA_* instructions.
const (
	cfaNop = iota
	cfaSetLoc
	cfaAdvanceLoc1
	cfaAdvanceLoc2
	cfaAdvanceLoc4
	cfaOffsetExtended
	cfaRestoreExtended
	cfaUndefined
	cfaSameValue
	cfaRegister
	cfaRememberState
	cfaRestoreState
	cfaDefCFA
	cfaDefCFARegister
	cfaDefCFAOffset
	cfaDefCFAExpression
	cfaExpression
	cfaOffsetExtendedSigned
	cfaDefCFASigned
	cfaDefCFAOffsetSigned
	cfaValOffset
	cfaValOffsetSigned
	cfaValExpression
	cfaNegateSignedWithPC = 0x2c
	cfaNegateSigned       = 0x2d
	cfaArgsSize           = 0x2e
	cfaNegativeOffset     = 0x2f
	// These hold an operand in their low six bits.
	cfaAdvanceLoc = 0x40
	cfaOffset     = 0x80
	cfaRestore    = 0xc0
)

// maxRemembered bounds the nesting of remembered states; compilers use one.
const maxRemembered = 8

// interpreter runs call frame instructions.
type interpreter struct {
	row
	initial    row
	remembered [maxRemembered]row
	depth      int
}

// rowAt leaves in m.row the rules that hold at addr.
func (m *interpreter) rowAt(s *section, f *fde, addr uint64) bool {
	m.row, m.initial, m.depth = row{cfa: cfaRule{reg: maxRegisters}}, row{}, 0
	if !m.run(f.common, s, f, addr) {
		return false
	}
	m.initial = m.row
	return m.run(f.program, s, f, addr)
}

func (m *interpreter) run(c dwarfdata.Cursor, s *section, f *fde, addr uint64) bool {
	for loc := f.start; c.More() && loc <= addr; {
		op, operand := c.Byte(), uint64(0)
		if op >= cfaAdvanceLoc {
			op, operand = op&0xc0, uint64(op&0x3f)
		}
		switch op {
		case cfaAdvanceLoc:
			loc += operand * f.codeAlign
		case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
			loc += c.Fixed(1<<(op-cfaAdvanceLoc1)) * f.codeAlign
		case cfaSetLoc:
			loc = readPointer(&c, f.encoding, s.addr)
		case cfaOffset:
			m.set(operand, atOffset, int64(c.ULEB())*f.dataAlign)
		case cfaRestore:
			m.restore(operand)
		case cfaRememberState:
			if m.depth == maxRemembered {
				return false
			}
			m.remembered[m.depth] = m.row
			m.depth++
		case cfaRestoreState:
			if m.depth == 0 {
				return false
			}
			m.depth--
			m.row = m.remembered[m.depth]
		case cfaNop, cfaNegateSigned, cfaNegateSignedWithPC: // signatures are recognised by their bits
		case cfaArgsSize:
			c.ULEB()
		default:
			if !m.defineCFA(op, &c, f.dataAlign) && !m.defineRegister(op, &c, f.dataAlign) {
				return false
			}
		}
	}
	return !c.Failed
}

func (m *interpreter) defineCFA(op byte, c *dwarfdata.Cursor, align int64) bool {
	switch op {
	case cfaDefCFA:
		m.cfa = cfaRule{reg: c.ULEB(), offset: int64(c.ULEB())}
	case cfaDefCFASigned:
		m.cfa = cfaRule{reg: c.ULEB(), offset: c.SLEB() * align}
	case cfaDefCFARegister:
		m.cfa.reg, m.cfa.expression = c.ULEB(), 0
	case cfaDefCFAOffset:
		m.cfa.offset = int64(c.ULEB())
	case cfaDefCFAOffsetSigned:
		m.cfa.offset = c.SLEB() * align
	case cfaDefCFAExpression:
		m.cfa.expression = c.At
		c.Block()
	default:
		return false
	}
	return true
}

func (m *interpreter) defineRegister(op byte, c *dwarfdata.Cursor, align int64) bool {
	reg := c.ULEB()
	switch op {
	case cfaOffsetExtended:
		m.set(reg, atOffset, int64(c.ULEB())*align)
	case cfaOffsetExtendedSigned:
		m.set(reg, atOffset, c.SLEB()*align)
	case cfaNegativeOffset:
		m.set(reg, atOffset, -int64(c.ULEB())*align)
	case cfaValOffset:
		m.set(reg, isOffset, int64(c.ULEB())*align)
	case cfaValOffsetSigned:
		m.set(reg, isOffset, c.SLEB()*align)
	case cfaRestoreExtended:
		m.restore(reg)
	case cfaUndefined:
		m.set(reg, undefined, 0)
	case cfaSameValue:
		m.set(reg, unchanged, 0)
	case cfaRegister:
		m.set(reg, inRegister, int64(c.ULEB()))
	case cfaExpression:
		m.set(reg, atResult, int64(c.At))
		c.Block()
	case cfaValExpression:
		m.set(reg, isResult, int64(c.At))
		c.Block()
	default:
		return false
	}
	return true
}

// set ignores vector registers, which no frame is found by.
func (m *interpreter) set(reg uint64, how how, value int64) {
	if reg < maxRegisters {
		m.saves[reg] = save{uint8(reg), how, value}
	}
}

func (m *interpreter) restore(reg uint64) {
	if reg < maxRegisters {
		m.saves[reg] = m.initial.saves[reg]
	}
}
