package unwind

import "github.com/bpfprof/bpfprof/internal/format/dwarfdata"

// The DW_OP_* operations that call frame information may use.
const (
	opDeref      = 0x06
	opConst1u    = 0x08
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
	opDup        = 0x12
	opDrop       = 0x13
	opOver       = 0x14
	opPick       = 0x15
	opSwap       = 0x16
	opRot        = 0x17
	opAbs        = 0x19
	opAnd        = 0x1a
	opDiv        = 0x1b
	opMinus      = 0x1c
	opMod        = 0x1d
	opMul        = 0x1e
	opNeg        = 0x1f
	opNot        = 0x20
	opOr         = 0x21
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opShr        = 0x25
	opShra       = 0x26
	opXor        = 0x27
	opBra        = 0x28
	opEq         = 0x29
	opGe         = 0x2a
	opGt         = 0x2b
	opLe         = 0x2c
	opLt         = 0x2d
	opNe         = 0x2e
	opSkip       = 0x2f
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
	opBreg31     = 0x8f
	opBregx      = 0x92
	opDerefSize  = 0x94
	opNop        = 0x96
)

const (
	maxOperands = 32
	maxSteps    = 1000 // expressions can loop
)

// evaluator runs a DWARF expression.
type evaluator struct {
	dwarfdata.Cursor
	stack [maxOperands]uint64
	depth int
}

func (e *evaluator) push(value uint64) {
	if e.depth == maxOperands {
		e.Failed = true
		return
	}
	e.stack[e.depth] = value
	e.depth++
}

func (e *evaluator) pop() uint64 {
	value := e.peek(0)
	e.depth = max(e.depth-1, 0)
	return value
}

func (e *evaluator) peek(below int) uint64 {
	if below >= e.depth {
		e.Failed = true
		return 0
	}
	return e.stack[e.depth-1-below]
}

func (e *evaluator) need(value uint64, ok bool) uint64 {
	e.Failed = e.Failed || !ok
	return value
}

// evaluate runs the expression at an offset in data, with the initial operands on its stack.
func evaluate(data []byte, offset uint64, regs *Registers, mem *memory, initial ...uint64) (uint64, bool) {
	outer := dwarfdata.Cursor{Data: data, At: offset}
	e := evaluator{Cursor: dwarfdata.Cursor{Data: outer.Block()}}
	for _, value := range initial {
		e.push(value)
	}
	for steps := 0; e.More(); steps++ {
		switch op := e.Byte(); {
		case steps == maxSteps:
			return 0, false
		case op >= opLit0 && op <= opLit31:
			e.push(uint64(op - opLit0))
		case op >= opBreg0 && op <= opBreg31:
			e.push(e.need(regs.get(uint64(op-opBreg0))) + uint64(e.SLEB()))
		case op == opBregx:
			e.push(e.need(regs.get(e.ULEB())) + uint64(e.SLEB()))
		case op >= opConst1u && op <= opConst8s:
			if size := 1 << ((op - opConst1u) / 2); op%2 == 0 {
				e.push(e.Fixed(size))
			} else {
				e.push(uint64(e.Signed(size)))
			}
		case op == opDeref:
			e.push(e.need(mem.read(e.pop())))
		case op == opDerefSize:
			e.push(e.need(mem.read(e.pop())) & (1<<(8*uint(e.Byte())) - 1))
		case op == opSkip || op == opBra:
			distance := uint64(e.Signed(2))
			if op == opSkip || e.pop() != 0 {
				e.At += distance
				e.Failed = e.Failed || e.At > uint64(len(e.Data))
			}
		default:
			e.compute(op)
		}
	}
	result := e.pop()
	return result, !e.Failed
}

func (e *evaluator) compute(op byte) {
	switch op {
	case opNop:
	case opConstu:
		e.push(e.ULEB())
	case opConsts:
		e.push(uint64(e.SLEB()))
	case opDup:
		e.push(e.peek(0))
	case opOver:
		e.push(e.peek(1))
	case opPick:
		e.push(e.peek(int(e.Byte())))
	case opDrop:
		e.pop()
	case opSwap:
		top, second := e.pop(), e.pop()
		e.push(top)
		e.push(second)
	case opRot:
		top, second, third := e.pop(), e.pop(), e.pop()
		e.push(top)
		e.push(third)
		e.push(second)
	case opAbs:
		value := int64(e.pop())
		e.push(uint64(max(value, -value)))
	case opNeg:
		e.push(-e.pop())
	case opNot:
		e.push(^e.pop())
	case opPlusUconst:
		e.push(e.pop() + e.ULEB())
	default:
		right, left := e.pop(), e.pop()
		e.push(e.need(combine(op, left, right)))
	}
}

func combine(op byte, a, b uint64) (uint64, bool) {
	truth := func(holds bool) (uint64, bool) {
		if holds {
			return 1, true
		}
		return 0, true
	}
	switch op {
	case opAnd:
		return a & b, true
	case opOr:
		return a | b, true
	case opXor:
		return a ^ b, true
	case opPlus:
		return a + b, true
	case opMinus:
		return a - b, true
	case opMul:
		return a * b, true
	case opDiv:
		if b != 0 {
			return uint64(int64(a) / int64(b)), true
		}
	case opMod:
		if b != 0 {
			return a % b, true
		}
	case opShl:
		return a << b, true
	case opShr:
		return a >> b, true
	case opShra:
		return uint64(int64(a) >> b), true
	case opEq:
		return truth(a == b)
	case opNe:
		return truth(a != b)
	case opGe:
		return truth(int64(a) >= int64(b))
	case opGt:
		return truth(int64(a) > int64(b))
	case opLe:
		return truth(int64(a) <= int64(b))
	case opLt:
		return truth(int64(a) < int64(b))
	}
	return 0, false
}
