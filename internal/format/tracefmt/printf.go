package tracefmt

import (
	"slices"
	"strconv"
	"strings"
)

// Symbolizer names the kernel function at an address, for %ps and %pS.
type Symbolizer func(addr uint64) (name string, offset uint64, ok bool)

// AppendText appends a sample's raw data as perf script prints it. When the print fmt
// needs something that only the kernel has, or raw is too short for it, the fields are
// appended as name=value instead. symbols may be nil. The text is the recording's and
// can hold any byte.
func (f *Format) AppendText(dst, raw []byte, symbols Symbolizer) []byte {
	f.compileOnce.Do(func() { f.pieces, _ = f.compile() })
	limit := len(dst) + maxText
	if f.pieces == nil || len(raw) < f.fixedSize {
		return f.appendFields(dst, raw, limit)
	}
	for i := 0; i < len(f.pieces) && len(dst) < limit; i++ {
		piece := &f.pieces[i]
		if dst = append(dst, piece.literal...); piece.convert != nil {
			dst = piece.convert(dst, raw, symbols)
		}
	}
	return dst
}

func (f *Format) appendFields(dst, raw []byte, limit int) []byte {
	separator := ""
	for name, value := range f.Fields(raw) {
		if len(dst) >= limit {
			break
		}
		dst = value.AppendText(append(append(append(dst, separator...), name...), '='))
		separator = " "
	}
	return dst
}

// piece is some literal text and the conversion that follows it, if any.
type piece struct {
	literal string
	convert converter
}

type converter func(dst, raw []byte, symbols Symbolizer) []byte

func (f *Format) compile() ([]piece, error) {
	p := &parser{format: f, tokens: tokenize(f.printFmt)}
	template := p.next()
	if template.kind != stringToken {
		p.fail("no format string")
	}
	var pieces []piece
	for rest, more := template.text, true; more && p.err == nil; {
		var next piece
		if next.literal, rest, more = strings.Cut(rest, "%"); strings.HasPrefix(rest, "%") {
			next.literal, rest = next.literal+"%", rest[1:]
		} else if more {
			next.convert, rest = p.conversion(rest)
		}
		pieces = append(pieces, next)
	}
	if !p.sees(",") && p.tokens[0].kind != endToken {
		p.fail("unexpected %q", p.tokens[0].text)
	}
	if p.err != nil {
		return nil, p.err
	}
	return pieces, nil
}

// layout is the part of a conversion between the % and the length.
type layout struct {
	left, zero, alternate bool
	plus                  string // the sign of a number that is not negative
	width, precision      func(raw []byte) uint64
}

// conversion compiles what follows a %, with its arguments, and returns the text after it.
func (p *parser) conversion(text string) (convert converter, rest string) {
	flags, text := span(text, "-+ #0")
	l := &layout{left: strings.Contains(flags, "-"), zero: strings.Contains(flags, "0"), alternate: strings.Contains(flags, "#")}
	if strings.Contains(flags, "+") {
		l.plus = "+"
	} else if strings.Contains(flags, " ") {
		l.plus = " "
	}
	l.width, text = p.amount(text)
	if after, ok := strings.CutPrefix(text, "."); ok {
		if l.precision, text = p.amount(after); l.precision == nil {
			l.precision = constant(cInt, 0).number
		}
	}
	length, text := span(text, "hlLzZjt")
	if text == "" {
		p.fail("the format string ends in a conversion")
		return nil, ""
	}
	verb, rest := text[0], text[1:]
	p.expect(",")
	argument := p.expression()
	switch verb {
	case 'd', 'i', 'u', 'x', 'X', 'o':
		typ := intType{size: p.lengthSize(length), signed: verb == 'd' || verb == 'i'}
		number := p.needNumber(argument).number
		return func(dst, raw []byte, _ Symbolizer) []byte {
			return l.appendInteger(dst, raw, verb, typ.convert(number(raw)))
		}, rest
	case 'c':
		return l.text(p.character(argument)), rest
	case 's':
		if argument.text == nil {
			p.fail("%%s of something other than a string")
		}
		return l.text(argument.text), rest
	case 'p':
		end := 0
		for end < len(rest) && isAlphanumeric(rest[end]) {
			end++
		}
		return p.pointer(rest[:end], l, argument), rest[end:]
	}
	p.fail("unknown conversion %%%c", verb)
	return nil, ""
}

func span(text, set string) (prefix, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], rest
}

// amount compiles a width or a precision. It returns nil if text starts with none.
func (p *parser) amount(text string) (number func(raw []byte) uint64, rest string) {
	if rest, ok := strings.CutPrefix(text, "*"); ok {
		return cast(cInt, p.nextNumber()).number, rest
	}
	digits, rest := span(text, "0123456789")
	if digits == "" {
		return nil, rest
	}
	n, _ := strconv.ParseInt(digits, 10, 32) // saturates
	return constant(cInt, uint64(n)).number, rest
}

func (p *parser) lengthSize(length string) int {
	switch length {
	case "":
		return 4
	case "hh":
		return 1
	case "h":
		return 2
	case "l", "z", "Z", "t":
		return p.format.longSize
	}
	return 8
}

func (p *parser) character(x expr) func(dst, raw []byte) []byte {
	number := p.needNumber(x).number
	return func(dst, raw []byte) []byte {
		if c := byte(number(raw)); c != 0 {
			return append(dst, c)
		}
		return dst
	}
}

// evaluate returns an amount's value, or otherwise if there is none.
func evaluate(amount func(raw []byte) uint64, raw []byte, otherwise int) int {
	if amount == nil {
		return otherwise
	}
	return int(int64(amount(raw)))
}

func (l *layout) text(appendText func(dst, raw []byte) []byte) converter {
	return func(dst, raw []byte, _ Symbolizer) []byte {
		start := len(dst)
		dst = appendText(dst, raw)
		if precision := evaluate(l.precision, raw, -1); precision >= 0 && precision < len(dst)-start {
			dst = dst[:start+precision]
		}
		return l.pad(dst, raw, start)
	}
}

// pad widens dst[start:] with spaces.
func (l *layout) pad(dst, raw []byte, start int) []byte {
	width, at := evaluate(l.width, raw, 0), start
	if l.left || width < 0 {
		at = len(dst)
	}
	return insertRun(dst, at, ' ', max(width, -width)-(len(dst)-start))
}

func insertRun(dst []byte, at int, c byte, n int) []byte {
	if n <= 0 {
		return dst
	}
	n = min(n, maxWidth)
	dst = slices.Grow(dst, n)[:len(dst)+n]
	copy(dst[at+n:], dst[at:])
	for i := range n {
		dst[at+i] = c
	}
	return dst
}

func (l *layout) appendInteger(dst, raw []byte, verb byte, v uint64) []byte {
	start, base := len(dst), 10
	switch verb {
	case 'd', 'i':
		if int64(v) < 0 {
			dst, v = append(dst, '-'), -v
		} else {
			dst = append(dst, l.plus...)
		}
	case 'x', 'X':
		if base = 16; l.alternate && v != 0 {
			dst = append(dst, '0', 'x')
		}
	case 'o':
		if base = 8; l.alternate && v != 0 {
			dst = append(dst, '0')
		}
	}
	digits, precision := len(dst), evaluate(l.precision, raw, -1)
	if v != 0 || precision != 0 {
		dst = strconv.AppendUint(dst, v, base)
	}
	if verb == 'X' {
		upper(dst[start:])
	}
	zeros := precision - (len(dst) - digits)
	if precision < 0 && l.zero && !l.left {
		zeros = evaluate(l.width, raw, 0) - (len(dst) - start)
	}
	return l.pad(insertRun(dst, digits, '0', zeros), raw, start)
}

func upper(b []byte) {
	for i, c := range b {
		if 'a' <= c && c <= 'z' {
			b[i] = c - 'a' + 'A'
		}
	}
}
