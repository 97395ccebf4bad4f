package tracefmt

// expr is a compiled C expression. It has a function for each way it can be used, and
// nil for the others.
type expr struct {
	typ      intType // of the number, or of the elements of bytes
	constant bool
	number   func(raw []byte) uint64
	bytes    func(raw []byte) []byte
	text     func(dst, raw []byte) []byte
}

func constant(typ intType, v uint64) expr {
	v = typ.convert(v)
	return expr{typ: typ, constant: true, number: func([]byte) uint64 { return v }}
}

// numeric folds an operation on constants, of which flag tables have hundreds.
func numeric(typ intType, isConstant bool, number func(raw []byte) uint64) expr {
	if isConstant {
		return constant(typ, number(nil))
	}
	return expr{typ: typ, number: number}
}

func array(element intType, bytes func(raw []byte) []byte) expr {
	return expr{typ: element, bytes: bytes, text: func(dst, raw []byte) []byte {
		return append(dst, cString(bytes(raw))...)
	}}
}

func literal(s string) expr {
	return expr{text: func(dst, _ []byte) []byte { return append(dst, s...) }}
}

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func cast(typ intType, x expr) expr {
	return numeric(typ, x.constant, func(raw []byte) uint64 { return typ.convert(x.number(raw)) })
}

func unary(operator string, x expr) expr {
	typ := x.typ.promoted()
	switch operator {
	case "!":
		return numeric(cInt, x.constant, func(raw []byte) uint64 { return truth(x.number(raw) == 0) })
	case "~":
		return numeric(typ, x.constant, func(raw []byte) uint64 { return typ.convert(^x.number(raw)) })
	case "-":
		return numeric(typ, x.constant, func(raw []byte) uint64 { return typ.convert(-x.number(raw)) })
	}
	return x
}

type binaryOperator struct {
	precedence int
	isTest     bool
	apply      func(a, b uint64, signed bool) uint64
}

var binaryOperators = map[string]binaryOperator{
	"||": {1, true, func(a, b uint64, _ bool) uint64 { return truth(a != 0 || b != 0) }},
	"&&": {2, true, func(a, b uint64, _ bool) uint64 { return truth(a != 0 && b != 0) }},
	"|":  {3, false, func(a, b uint64, _ bool) uint64 { return a | b }},
	"^":  {4, false, func(a, b uint64, _ bool) uint64 { return a ^ b }},
	"&":  {5, false, func(a, b uint64, _ bool) uint64 { return a & b }},
	"==": {6, true, func(a, b uint64, _ bool) uint64 { return truth(a == b) }},
	"!=": {6, true, func(a, b uint64, _ bool) uint64 { return truth(a != b) }},
	"<":  {7, true, func(a, b uint64, signed bool) uint64 { return truth(less(a, b, signed)) }},
	">":  {7, true, func(a, b uint64, signed bool) uint64 { return truth(less(b, a, signed)) }},
	"<=": {7, true, func(a, b uint64, signed bool) uint64 { return truth(!less(b, a, signed)) }},
	">=": {7, true, func(a, b uint64, signed bool) uint64 { return truth(!less(a, b, signed)) }},
	"<<": {shiftPrecedence, false, func(a, b uint64, _ bool) uint64 { return a << b }},
	">>": {shiftPrecedence, false, shiftRight},
	"+":  {9, false, func(a, b uint64, _ bool) uint64 { return a + b }},
	"-":  {9, false, func(a, b uint64, _ bool) uint64 { return a - b }},
	"*":  {10, false, func(a, b uint64, _ bool) uint64 { return a * b }},
	"/":  {10, false, divide},
	"%":  {10, false, func(a, b uint64, signed bool) uint64 { return a - b*divide(a, b, signed) }},
}

const shiftPrecedence = 8

func less(a, b uint64, signed bool) bool {
	if signed {
		return int64(a) < int64(b)
	}
	return a < b
}

func shiftRight(a, b uint64, signed bool) uint64 {
	if signed {
		return uint64(int64(a) >> b)
	}
	return a >> b
}

func divide(a, b uint64, signed bool) uint64 {
	switch {
	case b == 0:
		return 0
	case signed:
		return uint64(int64(a) / int64(b))
	}
	return a / b
}

func (op binaryOperator) combine(x, y expr) expr {
	operands := commonType(x.typ, y.typ)
	if op.precedence == shiftPrecedence {
		operands = x.typ.promoted()
	}
	result := operands
	if op.isTest {
		result = cInt
	}
	return numeric(result, x.constant && y.constant, func(raw []byte) uint64 {
		return result.convert(op.apply(operands.convert(x.number(raw)), operands.convert(y.number(raw)), operands.signed))
	})
}

func conditional(test, yes, no expr) expr {
	var e expr
	if yes.number != nil && no.number != nil {
		typ := commonType(yes.typ, no.typ)
		e = numeric(typ, test.constant && yes.constant && no.constant, func(raw []byte) uint64 {
			if test.number(raw) != 0 {
				return typ.convert(yes.number(raw))
			}
			return typ.convert(no.number(raw))
		})
	}
	if yes.text != nil || no.text != nil {
		e.text = func(dst, raw []byte) []byte {
			chosen := no.text
			if test.number(raw) != 0 {
				chosen = yes.text
			}
			if chosen == nil { // a null pointer
				return dst
			}
			return chosen(dst, raw)
		}
	}
	return e
}
