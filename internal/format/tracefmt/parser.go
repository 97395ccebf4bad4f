package tracefmt

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// parser compiles the arguments of a print fmt. After its first error it sees only the
// end of the input, and what it returns is never run.
type parser struct {
	format *Format
	tokens []token
	depth  int
	err    error

	unknownNames int // seen so far: enums and variables that only the kernel can evaluate
}

func (p *parser) fail(format string, args ...any) expr {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
	return constant(cInt, 0)
}

func (p *parser) next() token {
	t := p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) sees(operator string) bool {
	return p.tokens[0] == token{operatorToken, operator}
}

func (p *parser) accept(operator string) bool {
	seen := p.sees(operator)
	if seen {
		p.next()
	}
	return seen
}

func (p *parser) expect(operator string) {
	if !p.accept(operator) {
		p.fail("expected %q before %q", operator, p.tokens[0].text)
	}
}

func (p *parser) needNumber(x expr) expr {
	if x.number == nil {
		return p.fail("expected a number before %q", p.tokens[0].text)
	}
	return x
}

// nest reports whether the parser may go one level deeper. Each call needs an unnest.
func (p *parser) nest() bool {
	if p.depth++; p.depth > maxNesting {
		p.fail("nested more than %d deep", maxNesting)
	}
	return p.err == nil
}

func (p *parser) unnest() { p.depth-- }

func (p *parser) expression() expr {
	defer p.unnest()
	if !p.nest() {
		return constant(cInt, 0)
	}
	x := p.binary(1)
	if !p.accept("?") {
		return x
	}
	yes := p.expression()
	p.expect(":")
	return conditional(p.needNumber(x), yes, p.expression())
}

func (p *parser) binary(precedence int) expr {
	x := p.unary()
	for p.tokens[0].kind == operatorToken {
		op, ok := binaryOperators[p.tokens[0].text]
		if !ok || op.precedence < precedence {
			break
		}
		p.next()
		x = op.combine(p.needNumber(x), p.needNumber(p.binary(op.precedence+1)))
	}
	return x
}

func (p *parser) unary() expr {
	defer p.unnest()
	if !p.nest() {
		return constant(cInt, 0)
	}
	if p.sees("!") || p.sees("~") || p.sees("-") || p.sees("+") {
		return unary(p.next().text, p.needNumber(p.unary()))
	}
	if p.accept("&") {
		if x := p.unary(); x.bytes != nil {
			return array(x.typ, x.bytes)
		}
		return p.fail("the address of something other than a field")
	}
	if words := p.parenthesizedType(); words != nil {
		return p.cast(words, p.unary())
	}
	x := p.primary()
	for p.accept("[") {
		x = p.index(x, p.needNumber(p.expression()))
		p.expect("]")
	}
	return x
}

// parenthesizedType consumes a type in parentheses, if there is one. The typedefs are not
// known, so a lone name counts as a type when an operand follows.
func (p *parser) parenthesizedType() []string {
	if !p.sees("(") {
		return nil
	}
	var words []string
	rest := p.tokens[1:]
	for rest[0].kind == wordToken && (len(words) == 0 || words[len(words)-1] != "*") ||
		len(words) > 0 && rest[0] == (token{operatorToken, "*"}) {
		words, rest = append(words, rest[0].text), rest[1:]
	}
	if len(words) == 0 || rest[0] != (token{operatorToken, ")"}) {
		return nil
	}
	_, known := namedType(words, p.format.longSize)
	after := rest[1]
	operandFollows := after.kind != endToken && (after.kind != operatorToken || strings.Contains("(~!", after.text))
	if !known && len(words) == 1 && !operandFollows {
		return nil
	}
	p.tokens = rest[1:]
	return words
}

func (p *parser) cast(words []string, x expr) expr {
	if x.number == nil && x.bytes != nil && words[len(words)-1] == "*" {
		element, known := namedType(words[:len(words)-1], p.format.longSize)
		if !known {
			element = intType{size: 1}
		}
		return array(element, x.bytes)
	}
	typ, known := namedType(words, p.format.longSize)
	if !known || x.number == nil {
		return x
	}
	result := cast(typ, x)
	result.text = x.text
	return result
}

func (p *parser) index(x, i expr) expr {
	if x.bytes == nil {
		return p.fail("an index into something other than an array")
	}
	typ, order := x.typ, p.format.order
	from := func(raw []byte) []byte {
		b := x.bytes(raw)
		return clip(b, int(min(i.number(raw), uint64(len(b))))*typ.size, len(b))
	}
	return expr{typ: typ, bytes: from, number: func(raw []byte) uint64 {
		return typ.convert(readNumber(clip(from(raw), 0, typ.size), order))
	}}
}

func (p *parser) primary() expr {
	switch t := p.next(); {
	case t.kind == numberToken:
		return p.number(t.text)
	case t.kind == stringToken:
		return literal(t.text)
	case t == token{operatorToken, "("}:
		if p.tokens[0] == (token{wordToken, "REC"}) && p.tokens[1] == (token{operatorToken, ")"}) {
			p.tokens = p.tokens[2:] // (REC)->field, from a macro
			return p.member()
		}
		x := p.expression()
		p.expect(")")
		return x
	case t.kind != wordToken:
		return p.fail("unexpected %q", t.text)
	case t.text == "REC":
		return p.member()
	case t.text == "sizeof":
		return p.sizeof()
	case p.accept("("):
		x := p.call(t.text)
		p.expect(")")
		return x
	default:
		if v, ok := wellKnownNames[t.text]; ok {
			return constant(cInt, v)
		}
		// Like perf, count it as zero: page=%p is vmemmap_base plus a frame number.
		p.unknownNames++
		return constant(cInt, 0)
	}
}

// wellKnownNames are constants that kernels, those before 4.1 above all, leave unexpanded.
var wellKnownNames = map[string]uint64{
	"false": 0, "true": 1, "NULL": 0, "HRTIMER_NORESTART": 0, "HRTIMER_RESTART": 1,
	"HI_SOFTIRQ": 0, "TIMER_SOFTIRQ": 1, "NET_TX_SOFTIRQ": 2, "NET_RX_SOFTIRQ": 3, "BLOCK_SOFTIRQ": 4,
	"IRQ_POLL_SOFTIRQ": 5, "BLOCK_IOPOLL_SOFTIRQ": 5, "TASKLET_SOFTIRQ": 6, "SCHED_SOFTIRQ": 7,
	"HRTIMER_SOFTIRQ": 8, "RCU_SOFTIRQ": 9,
}

func (p *parser) number(text string) expr {
	digits := strings.TrimRight(text, "uUlL")
	v, err := strconv.ParseUint(digits, 0, 64)
	if err != nil {
		return p.fail("bad number %q", text)
	}
	suffix := strings.ToLower(text[len(digits):])
	typ := intType{size: 4, signed: !strings.Contains(suffix, "u")}
	decimal := digits[0] != '0'
	switch {
	case strings.Contains(suffix, "ll") || v > math.MaxUint32 || v > math.MaxInt32 && decimal && typ.signed:
		typ.size = 8
	case strings.Contains(suffix, "l"):
		typ.size = p.format.longSize
	}
	typ.signed = typ.signed && int64(typ.convert(v)) >= 0
	return constant(typ, v)
}

func (p *parser) sizeof() expr {
	if words := p.parenthesizedType(); words != nil {
		if typ, known := namedType(words, p.format.longSize); known {
			return constant(cULong, uint64(typ.size))
		}
		return p.fail("the size of %s is not known", strings.Join(words, " "))
	}
	x := p.unary()
	if x.number != nil {
		return constant(cULong, uint64(x.typ.size))
	}
	return p.length(x)
}

func (p *parser) length(x expr) expr {
	if x.bytes == nil {
		return p.fail("the length of something other than an array")
	}
	return expr{typ: cULong, number: func(raw []byte) uint64 { return uint64(len(x.bytes(raw))) }}
}

func (p *parser) member() expr {
	p.expect("->")
	return p.field()
}

// field consumes a field's name.
func (p *parser) field() expr {
	name, m := p.next().text, &p.format.machine
	for i := range p.format.fields {
		f := &p.format.fields[i]
		if f.name != name {
			continue
		}
		e := array(f.element, func(raw []byte) []byte { return f.bytes(raw, m) })
		if f.kind == Array || f.kind == String {
			return e
		}
		number := func(raw []byte) uint64 { return f.element.convert(readNumber(f.bytes(raw, m), m.order)) }
		if e.number = number; f.size == m.longSize {
			e.text = func(dst, raw []byte) []byte {
				addr := f.element.truncate(number(raw))
				if s, ok := m.strings[addr]; ok {
					return append(dst, s...)
				}
				return strconv.AppendUint(dst, addr, 16)
			}
		}
		return e
	}
	return p.fail("no field %q", name)
}
