package perffile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"unsafe"
)

var errShort = errors.New("shorter than its contents")

// le is the byte order of everything this package writes.
var le = binary.LittleEndian

var be = binary.BigEndian

var hostIsBigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

// cursor reads fields off the front of b. A read past the end yields zeros and
// sets short, so a decoder checks once, when it is done.
type cursor struct {
	b     []byte
	big   bool
	short bool
}

func (c *cursor) err() error {
	if c.short {
		return errShort
	}
	return nil
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.b)) {
		c.b, c.short = nil, true
		return nil
	}
	b := c.b[:n:n]
	c.b = c.b[n:]
	return b
}

func (c *cursor) u64() uint64 {
	if len(c.b) < 8 {
		c.b, c.short = nil, true
		return 0
	}
	v := le.Uint64(c.b)
	c.b = c.b[8:]
	if c.big {
		return bits.ReverseBytes64(v)
	}
	return v
}

func (c *cursor) u32() uint32 {
	if len(c.b) < 4 {
		c.b, c.short = nil, true
		return 0
	}
	v := le.Uint32(c.b)
	c.b = c.b[4:]
	if c.big {
		return bits.ReverseBytes32(v)
	}
	return v
}

func (c *cursor) i32() int32 { return int32(c.u32()) }

func (c *cursor) u16() uint16 {
	b := c.bytes(2)
	switch {
	case b == nil:
		return 0
	case c.big:
		return be.Uint16(b)
	}
	return le.Uint16(b)
}

// count returns n if n elements of at least size bytes can follow, and else 0.
func (c *cursor) count(n, size uint64) int {
	if n > uint64(len(c.b))/size {
		c.b, c.short = nil, true
		return 0
	}
	return int(n)
}

// words reads n 64-bit words. They alias the input where order and alignment
// allow, and are otherwise copied to *scratch.
func (c *cursor) words(n uint64, scratch *[]uint64) []uint64 {
	count := c.count(n, 8)
	if count == 0 {
		return nil
	}
	if p := unsafe.Pointer(&c.b[0]); c.big == hostIsBigEndian && uintptr(p)%8 == 0 {
		c.b = c.b[8*count:]
		return unsafe.Slice((*uint64)(p), count)
	}
	out := (*scratch)[:0]
	for range count {
		out = append(out, c.u64())
	}
	*scratch = out
	return out
}

// ids reads n words into a slice of their own.
func (c *cursor) ids(n uint64) []uint64 {
	out := make([]uint64, c.count(n, 8))
	for i := range out {
		out[i] = c.u64()
	}
	return out
}

// text reads the length-prefixed string of feature sections.
func (c *cursor) text() string { return cString(c.bytes(uint64(c.u32()))) }

// texts reads a counted list of such strings.
func (c *cursor) texts() []string {
	out := make([]string, c.count(uint64(c.u32()), 4))
	for i := range out {
		out[i] = c.text()
	}
	return out
}

func cString(b []byte) string {
	if end := bytes.IndexByte(b, 0); end >= 0 {
		b = b[:end]
	}
	return string(b)
}

// appendPadded appends s and at least one NUL, up to a multiple of align.
func appendPadded(b []byte, s string, align int) []byte {
	return append(append(b, s...), make([]byte, align-len(s)%align)...)
}

// AppendText appends s in the length-prefixed form of feature sections.
func AppendText(b []byte, s string) []byte {
	const align = 8
	return appendPadded(le.AppendUint32(b, uint32(len(s)+align-len(s)%align)), s, align)
}

func appendWords(b []byte, words ...uint64) []byte {
	for _, w := range words {
		b = le.AppendUint64(b, w)
	}
	return b
}

func appendPair(b []byte, first, second int32) []byte {
	return le.AppendUint32(le.AppendUint32(b, uint32(first)), uint32(second))
}
