package tracefmt

import (
	"encoding/binary"
	"iter"
	"strconv"
	"strings"
)

// Kind says how a Value is held.
type Kind uint8

// The kinds of value.
const (
	Unsigned Kind = iota // in Number
	Signed               // in Number, as an int64
	Address              // in Number
	String               // in Bytes, without the NUL
	Array                // in Bytes; see elements
)

// Value is one field of a sample. Bytes refers to the sample's raw data.
type Value struct {
	Kind   Kind
	Number uint64
	Bytes  []byte

	element intType
	order   binary.ByteOrder
}

// Fields yields the name and value of each field that raw holds, without those that all
// tracepoints have in common.
func (f *Format) Fields(raw []byte) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := range f.fields {
			field := &f.fields[i]
			if strings.HasPrefix(field.name, "common_") || field.offset+field.size > len(raw) {
				continue
			}
			v := Value{Kind: field.kind, element: field.element, order: f.order}
			switch b := field.bytes(raw, &f.machine); field.kind {
			case String:
				v.Bytes = cString(b)
			case Array:
				v.Bytes = b
			default:
				v.Number = field.element.convert(readNumber(b, f.order))
			}
			if !yield(field.name, v) {
				return
			}
		}
	}
}

// elements yields the numbers of an Array.
func (v Value) elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		element := Value{Kind: Unsigned}
		if v.element.signed {
			element.Kind = Signed
		}
		for b, size := v.Bytes, v.element.size; v.Kind == Array && len(b) >= size; b = b[size:] {
			element.Number = v.element.convert(readNumber(b[:size], v.order))
			if !yield(element) {
				return
			}
		}
	}
}

// AppendText appends a number in decimal, an address in hexadecimal, a string as it is
// and an array as [1,2,3]. For numbers and arrays that is also JSON.
func (v Value) AppendText(dst []byte) []byte {
	switch v.Kind {
	case String:
		return append(dst, v.Bytes...)
	case Array:
		dst = append(dst, '[')
		start := len(dst)
		for element := range v.elements() {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = element.appendNumber(dst)
		}
		return append(dst, ']')
	}
	return v.appendNumber(dst)
}

func (v Value) appendNumber(dst []byte) []byte {
	switch v.Kind {
	case Signed:
		return strconv.AppendInt(dst, int64(v.Number), 10)
	case Address:
		return appendAddress(dst, v.Number)
	}
	return strconv.AppendUint(dst, v.Number, 10)
}

func appendAddress(dst []byte, v uint64) []byte {
	return strconv.AppendUint(append(dst, "0x"...), v, 16)
}
