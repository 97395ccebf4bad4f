// Package inflate decodes DEFLATE data (RFC 1951) of a known size straight into
// one buffer, a block at a time.
//
// Unpacking libc's DWARF is the largest cost of a report on unwound stacks. A
// stream decoder must copy everything through a window and feed itself byte by
// byte; this one does neither, and is nearly twice as fast.
package inflate

import (
	"encoding/binary"
	"errors"
)

// errDamaged is the error for data that is not DEFLATE, or not of the stated size.
var errDamaged = errors.New("its compressed data is damaged")

// Decoder unpacks one stream.
type Decoder struct {
	input
	out  []byte // its capacity is the stated size
	done bool
	err  error

	literals, distances table
}

// New returns a Decoder for packed, which unpacks to size bytes.
func New(packed []byte, size int) *Decoder {
	return &Decoder{input: input{src: packed}, out: make([]byte, 0, size)}
}

// Prefix returns at least the first n bytes of the data, or all of it if it is
// shorter. After damage it returns the blocks before that.
func (d *Decoder) Prefix(n uint64) ([]byte, error) {
	for !d.done && uint64(len(d.out)) < n {
		before := len(d.out)
		if !d.block() || d.overrun() || d.done && len(d.out) != cap(d.out) {
			d.out, d.done, d.err = d.out[:before], true, errDamaged
		}
	}
	return d.out, d.err
}

// input reads bits, lowest first, and zeros past the end.
type input struct {
	src   []byte
	next  int    // the first byte that count does not cover
	bits  uint64 // above count lie zeros, or bits that fill will set again
	count uint
}

// fill makes at least 56 bits ready.
func (in *input) fill() {
	var tail [8]byte
	word := tail[:]
	if in.next+8 <= len(in.src) {
		word = in.src[in.next:]
	} else if in.next < len(in.src) {
		copy(word, in.src[in.next:])
	}
	in.bits |= binary.LittleEndian.Uint64(word) << in.count
	in.next += int(63-in.count) >> 3
	in.count |= 56
}

func (in *input) take(n uint) int {
	if in.count < n {
		in.fill()
	}
	value := in.bits & (1<<n - 1)
	in.bits, in.count = in.bits>>n, in.count-n
	return int(value)
}

func (in *input) overrun() bool { return in.next-int(in.count/8) > len(in.src) }

func (d *Decoder) block() bool {
	const stored, fixed, dynamic = 0, 1, 2
	d.done = d.take(1) == 1
	switch d.take(2) {
	case stored:
		return d.copyStored()
	case fixed:
		return d.useFixedCodes() && d.decode()
	case dynamic:
		return d.readCodes() && d.decode()
	}
	return false
}

func (d *Decoder) copyStored() bool {
	d.take(d.count % 8)
	size, check := d.take(16), d.take(16)
	start := d.next - int(d.count/8)
	if size != check^0xffff || start+size > len(d.src) || size > cap(d.out)-len(d.out) {
		return false
	}
	d.out = append(d.out, d.src[start:start+size]...)
	d.input = input{src: d.src, next: start + size}
	return true
}

// decode reads literals and copies up to the end of the block. It keeps the
// input's state in variables, since all the time goes here.
func (d *Decoder) decode() bool {
	out, at := d.out[:cap(d.out)], len(d.out)
	src, next, bits, count := d.src, d.next, d.bits, d.count
	for {
		// One fill covers the longest length and distance, 48 bits.
		if next+8 <= len(src) {
			bits |= binary.LittleEndian.Uint64(src[next:]) << (count & 63)
			next += int(63-count) >> 3
			count |= 56
		} else {
			in := input{src, next, bits, count}
			if in.fill(); in.overrun() {
				return false
			}
			next, bits, count = in.next, in.bits, in.count
		}
		c := d.literals.lookup(bits)
		for c&isLiteral != 0 && at < len(out) {
			out[at] = byte(c.value())
			at++
			bits, count = bits>>c.size(), count-c.size()
			if count < 48 {
				c = 0
				break
			}
			c = d.literals.lookup(bits)
		}
		if c&isCopy == 0 {
			if c == 0 {
				continue
			}
			d.out, d.input = out[:at], input{src, next, bits >> c.size(), count - c.size()}
			return c&isEnd != 0
		}
		length := c.withExtra(bits)
		bits, count = bits>>c.totalSize(), count-c.totalSize()
		c = d.distances.lookup(bits)
		distance := c.withExtra(bits)
		bits, count = bits>>c.totalSize(), count-c.totalSize()
		from, end := at-distance, at+length
		switch {
		case c&isCopy == 0 || from < 0 || end > len(out):
			return false
		case distance >= 16 && end+16 <= len(out): // what goes too far is overwritten later
			for ; at < end; at, from = at+16, from+16 {
				*(*[16]byte)(out[at:]) = *(*[16]byte)(out[from:])
			}
		default:
			for ; at < end; at, from = at+1, from+1 {
				out[at] = out[from]
			}
		}
		at = end
	}
}
