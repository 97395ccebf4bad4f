// Package dwarfdata reads the integers and strings that DWARF sections are made of.
package dwarfdata

import "bytes"

// Cursor reads from a section. Past the end it gives zeros and sets Failed, so
// that one check can follow many reads.
type Cursor struct {
	Data      []byte
	At        uint64 // at most len(Data), unless Failed
	BigEndian bool
	Failed    bool
}

// More reports whether there is something left to read.
func (c *Cursor) More() bool { return !c.Failed && c.At < uint64(len(c.Data)) }

// Skip passes over n bytes, and reports whether there were so many.
func (c *Cursor) Skip(n uint64) bool {
	if c.Failed || n > uint64(len(c.Data))-c.At {
		c.Failed = true
		return false
	}
	c.At += n
	return true
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if !c.Skip(1) {
		return 0
	}
	return c.Data[c.At-1]
}

// Fixed reads an unsigned integer of some bytes, of which the low 8 count.
func (c *Cursor) Fixed(size int) (value uint64) {
	if !c.Skip(uint64(size)) {
		return 0
	}
	b := c.Data[c.At-uint64(size) : c.At]
	for i := range b {
		if !c.BigEndian {
			i = size - 1 - i
		}
		value = value<<8 | uint64(b[i])
	}
	return value
}

// Signed reads a signed integer of up to 8 bytes.
func (c *Cursor) Signed(size int) int64 {
	shift := 64 - 8*size
	return int64(c.Fixed(size)) << shift >> shift
}

func (c *Cursor) leb() (value uint64, width uint) {
	for {
		b := c.Byte()
		value |= uint64(b&0x7f) << width
		if width += 7; b < 0x80 {
			return value, width
		}
	}
}

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	value, _ := c.leb()
	return value
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	value, width := c.leb()
	shift := 64 - min(width, 64)
	return int64(value) << shift >> shift
}

// Block reads a length and that many bytes.
func (c *Cursor) Block() []byte {
	n := c.ULEB()
	if !c.Skip(n) {
		return nil
	}
	return c.Data[c.At-n : c.At]
}

// Text reads up to a zero byte.
func (c *Cursor) Text() []byte {
	if !c.More() {
		c.Failed = true
		return nil
	}
	text, _, _ := bytes.Cut(c.Data[c.At:], []byte{0})
	c.Skip(uint64(len(text)) + 1)
	return text
}

// MaxLengthSize is the most bytes that Length reads.
const MaxLengthSize = 12

// Length reads the length that a unit starts with, which tells the size of its offsets.
func (c *Cursor) Length() (length uint64, offsetSize int) {
	const is64Bit = 0xffffffff
	if length = c.Fixed(4); length == is64Bit {
		return c.Fixed(8), 8
	}
	return length, 4
}

// Unit skips a unit, and returns a cursor on what follows its length, up to its end.
func (c *Cursor) Unit() (body Cursor, offsetSize int) {
	length, offsetSize := c.Length()
	body = *c
	if body.Failed = !c.Skip(length); !body.Failed {
		body.Data = c.Data[:c.At]
	}
	return body, offsetSize
}
