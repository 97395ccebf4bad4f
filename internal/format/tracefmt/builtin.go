package tracefmt

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
)

// call compiles the arguments of one of the kernel's print helpers.
func (p *parser) call(name string) expr {
	switch name {
	case "__get_str", "__get_rel_str", "__get_dynamic_array", "__get_rel_dynamic_array",
		"__get_sockaddr", "__get_rel_sockaddr":
		return p.field()
	case "__get_dynamic_array_len", "__get_rel_dynamic_array_len":
		return p.length(p.field())
	case "__get_bitmask", "__get_rel_bitmask":
		return p.mask(appendBitmask)
	case "__get_cpumask", "__get_rel_cpumask":
		return p.mask(appendCPUList)
	case "__print_flags", "__print_flags_u64":
		return p.printFlags()
	case "__print_symbolic", "__print_symbolic_u64":
		return p.printSymbolic()
	case "__print_hex":
		return p.printHex(" ")
	case "__print_hex_str":
		return p.printHex("")
	case "__print_array":
		return p.printArray()
	case "__print_dynamic_array":
		x := p.needBytes(p.field())
		return p.elements(x, p.length(x), p.nextNumber())
	case "__builtin_expect":
		x := p.expression()
		p.nextNumber()
		return x
	case "__builtin_constant_p":
		return constant(cInt, truth(p.expression().constant))
	case "__fswab16", "__builtin_bswap16":
		return p.swapBytes(2)
	case "__fswab32", "__builtin_bswap32":
		return p.swapBytes(4)
	case "__fswab64", "__builtin_bswap64":
		return p.swapBytes(8)
	}
	return p.fail("%s is a function of the kernel", name)
}

func (p *parser) nextNumber() expr {
	p.expect(",")
	return p.needNumber(p.expression())
}

func (p *parser) needBytes(x expr) expr {
	if x.bytes == nil {
		p.fail("expected an array before %q", p.tokens[0].text)
	}
	return x
}

func (p *parser) swapBytes(size int) expr {
	x := p.needNumber(p.expression())
	return numeric(intType{size: size}, x.constant, func(raw []byte) uint64 {
		return bits.ReverseBytes64(x.number(raw)) >> (64 - 8*size)
	})
}

type namedValue struct {
	value uint64
	name  string
}

// names compiles a table such as `, { 1, "A" }, { 2, "B" }`. It leaves out the entries
// whose value the kernel did not expand, so that a number shows rather than a wrong name.
func (p *parser) names() []namedValue {
	var table []namedValue
	for p.accept(",") && p.accept("{") {
		if p.accept("}") {
			continue
		}
		unknown := p.unknownNames
		value := p.needNumber(p.expression())
		p.expect(",")
		name := p.expression()
		p.expect("}")
		if value.constant && name.text != nil && p.unknownNames == unknown && p.err == nil {
			table = append(table, namedValue{value.number(nil), string(name.text(nil, nil))})
		}
	}
	return table
}

func (p *parser) printFlags() expr {
	x := p.needNumber(p.expression())
	p.expect(",")
	separator := p.next().text
	table := p.names()
	return expr{text: func(dst, raw []byte) []byte {
		v, start, before := x.typ.truncate(x.number(raw)), len(dst), ""
		for _, flag := range table {
			mask := flag.value
			if int64(mask) < 0 && int64(mask) >= -1<<31 {
				mask = x.typ.truncate(mask) // 1 << 31 as an int
			}
			if mask != 0 && v&mask == mask && len(dst)-start < maxText {
				dst = append(append(dst, before...), flag.name...)
				v, before = v&^mask, separator
			}
		}
		if v != 0 {
			dst = appendAddress(append(dst, before...), v)
		}
		return dst
	}}
}

func (p *parser) printSymbolic() expr {
	x := p.needNumber(p.expression())
	table := p.names()
	return expr{text: func(dst, raw []byte) []byte {
		v := x.number(raw)
		for _, symbol := range table {
			if symbol.value == v {
				return append(dst, symbol.name...)
			}
		}
		return appendAddress(dst, x.typ.truncate(v))
	}}
}

func (p *parser) printHex(separator string) expr {
	x := p.needBytes(p.expression())
	length := p.nextNumber()
	return expr{text: func(dst, raw []byte) []byte {
		b := x.bytes(raw)
		return appendHex(dst, b[:min(length.number(raw), uint64(len(b)))], 1, separator)
	}}
}

// appendHex puts a separator between groups of bytes.
func appendHex(dst, b []byte, group int, separator string) []byte {
	for i := range b {
		if i > 0 && i%group == 0 {
			dst = append(dst, separator...)
		}
		dst = hex.AppendEncode(dst, b[i:i+1])
	}
	return dst
}

func (p *parser) printArray() expr {
	x := p.needBytes(p.expression())
	count := p.nextNumber()
	return p.elements(x, count, p.nextNumber())
}

func (p *parser) elements(x, count, elementSize expr) expr {
	order := p.format.order
	return expr{text: func(dst, raw []byte) []byte {
		b, n, size := x.bytes(raw), count.number(raw), int(elementSize.number(raw))
		if !isIntSize(size) {
			size = 1
		}
		dst = append(dst, '{')
		for i := 0; uint64(i) < n && len(b) >= size; i, b = i+1, b[size:] {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendAddress(dst, readNumber(b[:size], order))
		}
		return append(dst, '}')
	}}
}

// bitmap is an array of the kernel's longs.
type bitmap struct {
	data []byte
	flip int // turns a byte's significance into its index
}

func (m bitmap) byteAt(i int) byte { return m.data[i^m.flip] }

func (m bitmap) has(bit int) bool {
	return bit/8 < len(m.data) && m.byteAt(bit/8)>>(bit%8)&1 != 0
}

func (p *parser) mask(appendMask func([]byte, bitmap) []byte) expr {
	x, flip := p.field(), 0
	if p.format.order == binary.BigEndian {
		flip = p.format.longSize - 1
	}
	return expr{text: func(dst, raw []byte) []byte {
		b := x.bytes(raw)
		return appendMask(dst, bitmap{b[:len(b)&^flip], flip})
	}}
}

func appendBitmask(dst []byte, m bitmap) []byte {
	for i := len(m.data) - 1; i >= 0; i-- {
		dst = hex.AppendEncode(dst, []byte{m.byteAt(i)})
		if i > 0 && i%4 == 0 {
			dst = append(dst, ',')
		}
	}
	return dst
}

// appendCPUList appends ranges, as in 0-3,8.
func appendCPUList(dst []byte, m bitmap) []byte {
	separator := ""
	for cpu := 0; cpu < 8*len(m.data); cpu++ {
		if !m.has(cpu) {
			continue
		}
		dst, separator = strconv.AppendInt(append(dst, separator...), int64(cpu), 10), ","
		if m.has(cpu + 1) {
			for m.has(cpu + 1) {
				cpu++
			}
			dst = strconv.AppendInt(append(dst, '-'), int64(cpu), 10)
		}
	}
	return dst
}
