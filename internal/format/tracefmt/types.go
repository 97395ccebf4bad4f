package tracefmt

import "strings"

// intType is a C integer type. Its values are kept in 64 bits, extended by their sign.
type intType struct {
	size   int
	signed bool
}

var (
	cInt   = intType{4, true}
	cULong = intType{8, false}
)

func isIntSize(size int) bool {
	return size == 1 || size == 2 || size == 4 || size == 8
}

// convert returns v as a cast to t would.
func (t intType) convert(v uint64) uint64 {
	if unused := uint(64 - 8*t.size); t.signed {
		return uint64(int64(v<<unused) >> unused)
	}
	return t.truncate(v)
}

// truncate returns the bits of v that t holds.
func (t intType) truncate(v uint64) uint64 {
	unused := uint(64 - 8*t.size)
	return v << unused >> unused
}

func (t intType) promoted() intType {
	if t.size < cInt.size {
		return cInt
	}
	return t
}

// commonType applies C's usual arithmetic conversions.
func commonType(a, b intType) intType {
	a, b = a.promoted(), b.promoted()
	if a.size > b.size || a.size == b.size && !a.signed {
		return a
	}
	return b
}

var typedefs = map[string]intType{
	"u8": {1, false}, "u16": {2, false}, "u32": {4, false}, "u64": {8, false},
	"s8": {1, true}, "s16": {2, true}, "s32": {4, true}, "s64": {8, true},
	"uint8_t": {1, false}, "uint16_t": {2, false}, "uint32_t": {4, false}, "uint64_t": {8, false},
	"int8_t": {1, true}, "int16_t": {2, true}, "int32_t": {4, true}, "int64_t": {8, true},
	"be16": {2, false}, "be32": {4, false}, "be64": {8, false},
	"le16": {2, false}, "le32": {4, false}, "le64": {8, false},
	"bool": {1, false}, "pid_t": {4, true}, "gfp_t": {4, false}, "dev_t": {4, false}, "loff_t": {8, true},
}

// namedType returns the type that words such as "unsigned long" or "struct page *" name.
func namedType(words []string, longSize int) (t intType, known bool) {
	t = cInt
	longs := 0
	for _, word := range words {
		switch word {
		case "const", "volatile":
			continue
		case "int", "signed":
		case "unsigned":
			t.signed = false
		case "char":
			t.size = 1
		case "short":
			t.size = 2
		case "long":
			longs++
			if t.size = longSize; longs > 1 {
				t.size = 8
			}
		case "*", "size_t", "uintptr_t", "cpumask_t":
			t = intType{size: longSize}
		case "ssize_t":
			t = intType{size: longSize, signed: true}
		default:
			typedef, ok := typedefs[strings.TrimPrefix(word, "__")]
			if !ok {
				continue
			}
			t = typedef
		}
		known = true
	}
	return t, known
}
