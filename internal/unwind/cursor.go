package unwind

import "encoding/binary"

// cursor reads little-endian DWARF data. Past the end it gives zeros and sets failed.
type cursor struct {
	data   []byte
	at     int
	failed bool
}

func (c *cursor) more() bool { return !c.failed && c.at < len(c.data) }

func (c *cursor) skip(n uint64) bool {
	if c.failed || n > uint64(len(c.data)-c.at) {
		c.failed = true
		return false
	}
	c.at += int(n)
	return true
}

// block reads a length and that many bytes.
func (c *cursor) block() []byte {
	n := c.uleb()
	if !c.skip(n) {
		return nil
	}
	return c.data[c.at-int(n) : c.at]
}

// fixed reads an unsigned integer of up to 8 bytes.
func (c *cursor) fixed(size int) uint64 {
	if !c.skip(uint64(size)) {
		return 0
	}
	var b [8]byte
	copy(b[:], c.data[c.at-size:c.at])
	return binary.LittleEndian.Uint64(b[:])
}

func (c *cursor) signed(size int) int64 {
	shift := 64 - 8*size
	return int64(c.fixed(size)) << shift >> shift
}

func (c *cursor) byte() byte {
	if !c.skip(1) {
		return 0
	}
	return c.data[c.at-1]
}

func (c *cursor) leb() (value uint64, width uint) {
	for {
		b := c.byte()
		value |= uint64(b&0x7f) << width
		if width += 7; b < 0x80 {
			return value, width
		}
	}
}

func (c *cursor) uleb() uint64 {
	value, _ := c.leb()
	return value
}

func (c *cursor) sleb() int64 {
	value, width := c.leb()
	shift := 64 - min(width, 64)
	return int64(value) << shift >> shift
}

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

// pointer reads an encoded pointer from data that is linked at base.
func (c *cursor) pointer(encoding byte, base uint64) (value uint64) {
	switch encoding & encRelative {
	case encAbsolute:
	case encPCRel:
		value = base + uint64(c.at)
	default:
		c.failed = true
	}
	switch format := encoding & encFormat; format {
	case encAbsolute:
		return value + c.fixed(8)
	case encULEB:
		return value + c.uleb()
	case encSLEB:
		return value + uint64(c.sleb())
	case encUint16, encUint32, encUint64:
		return value + c.fixed(2<<(format-encUint16))
	case encInt16, encInt32, encInt64:
		return value + uint64(c.signed(2<<(format-encInt16)))
	}
	c.failed = true
	return 0
}
