package dwarfline

import (
	"bytes"
	"encoding/binary"
	"math"
)

// cursor reads from a section. Past the end it gives zeros and sets failed.
type cursor struct {
	data   []byte
	at     uint64
	order  binary.ByteOrder
	failed bool
}

func (f *File) cursor(data []byte, at uint64) cursor {
	return cursor{data, at, f.order, at > uint64(len(data))}
}

func (c *cursor) more() bool { return !c.failed && c.at < uint64(len(c.data)) }

func (c *cursor) skip(n uint64) bool {
	if c.failed || n > uint64(len(c.data))-c.at {
		c.failed = true
		return false
	}
	c.at += n
	return true
}

func (c *cursor) byte() byte {
	if !c.skip(1) {
		return 0
	}
	return c.data[c.at-1]
}

// fixed reads an unsigned integer of some bytes, of which the low 8 count.
func (c *cursor) fixed(size int) (value uint64) {
	if !c.skip(uint64(size)) {
		return 0
	}
	b := c.data[c.at-uint64(size) : c.at]
	for i := range b {
		if c.order == binary.LittleEndian {
			i = size - 1 - i
		}
		value = value<<8 | uint64(b[i])
	}
	return value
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

// text reads up to a zero byte.
func (c *cursor) text() []byte {
	if !c.more() {
		c.failed = true
		return nil
	}
	text, _, _ := bytes.Cut(c.data[c.at:], []byte{0})
	c.skip(uint64(len(text)) + 1)
	return text
}

const maxLengthSize = 12

// length reads the length that a unit starts with, which tells the size of its offsets.
func (c *cursor) length() (length uint64, offsetSize int) {
	if length = c.fixed(4); length == math.MaxUint32 {
		return c.fixed(8), 8
	}
	return length, 4
}

// unit skips a unit, and returns a cursor on what follows its length, up to its end.
func (c *cursor) unit() (body cursor, offsetSize int) {
	length, offsetSize := c.length()
	body = *c
	if body.failed = !c.skip(length); !body.failed {
		body.data = c.data[:c.at]
	}
	return body, offsetSize
}

// maxText bounds a name or a path.
const maxText = 1 << 16

// textAt returns the string at an offset in a section.
func (f *File) textAt(section Section, offset uint64) string {
	data := section(offset + maxText)
	c := f.cursor(data[:min(uint64(len(data)), offset+maxText)], offset)
	if text := c.text(); !c.failed {
		return string(text)
	}
	return ""
}
