package unwind

import "github.com/bpfprof/bpfprof/internal/format/dwarfdata"

// The DW_EH_PE_* encodings of a pointer: a format, plus what it is relative to.
const (
	encAbsolute = 0x00
	encULEB     = 0x01
	encUint16   = 0x02
	encUint32   = 0x03
	encUint64   = 0x04
	encSLEB     = 0x09
	encInt16    = 0x0a
	encInt32    = 0x0b
	encInt64    = 0x0c
	encFormat   = 0x0f
	encPCRel    = 0x10
	encDataRel  = 0x30
	encRelative = 0x70
)

// readPointer reads an encoded pointer from data that is linked at base.
func readPointer(c *dwarfdata.Cursor, encoding byte, base uint64) (value uint64) {
	switch encoding & encRelative {
	case encAbsolute:
	case encPCRel:
		value = base + c.At
	default:
		c.Failed = true
	}
	switch format := encoding & encFormat; format {
	case encAbsolute:
		return value + c.Fixed(8)
	case encULEB:
		return value + c.ULEB()
	case encSLEB:
		return value + uint64(c.SLEB())
	case encUint16, encUint32, encUint64:
		return value + c.Fixed(2<<(format-encUint16))
	case encInt16, encInt32, encInt64:
		return value + uint64(c.Signed(2<<(format-encInt16)))
	}
	c.Failed = true
	return 0
}
