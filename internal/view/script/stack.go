package script

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
)

// lineTable is by Location.ID.
type lineTable = intmap.Dense[stackLine]

// stackLine is what follows a frame's address. Whole lines would not fit the
// processor's cache, but the pieces that they share do.
type stackLine struct {
	head, tail uint32 // pieces
	offset     uint32 // in the function; printed between them, unless it is noOffset
}

const noOffset = math.MaxUint32

// piece is some text. Most are short, and are copied whole, with no branch on their length.
type piece struct {
	short  [shortPiece]byte
	length uint8 // more than shortPiece for a long one
}

const shortPiece = 31

// stackFormatter writes the lines of stacks, which is most of script's work.
type stackFormatter struct {
	pieces  []piece
	texts   []string    // of the pieces
	lines   []stackLine // of the stack at hand
	touched uint8       // keeps loads from being optimised away
}

func (f *stackFormatter) addPiece(text string) {
	p := piece{length: uint8(min(len(text), shortPiece+1))}
	copy(p.short[:], text)
	f.pieces, f.texts = append(f.pieces, p), append(f.texts, text)
}

func (f *stackFormatter) appendStack(b []byte, table *lineTable, frames []outputFrame) []byte {
	// In a loop of their own, the lookups wait for memory together.
	lines, touched := f.lines[:0], uint8(0)
	for _, frame := range frames {
		line := table.Get(frame.id)
		if frame.offset != 0 && line.offset != noOffset {
			line.offset = frame.offset
		}
		lines, touched = append(lines, line), touched|f.pieces[line.head].length
	}
	f.lines, f.touched = lines, touched

	upper, upperText := uint64(0), paddedHex(0, 0) // neighbours mostly share this half of the address
	for i, line := range lines {
		ip := frames[i].ip
		if ip>>32 != upper {
			upper, upperText = ip>>32, paddedHex(uint32(ip>>32), 0)
		}
		lowerText := hexDigits(uint32(ip))
		if upper == 0 {
			lowerText = paddedHex(uint32(ip), 1)
		}
		b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(b, '\t'), upperText), lowerText)
		b = f.appendPiece(b, line.head)
		if line.offset != noOffset {
			zeros := bits.LeadingZeros32(line.offset|1) / 4
			b = binary.BigEndian.AppendUint64(b, hexDigits(line.offset)<<(8*zeros&63))
			b = b[:len(b)-zeros]
		}
		b = f.appendPiece(b, line.tail)
	}
	return b
}

func (f *stackFormatter) appendPiece(b []byte, n uint32) []byte {
	p := &f.pieces[n]
	if p.length > shortPiece || cap(b)-len(b) < shortPiece {
		return append(b, f.texts[n]...)
	}
	*(*[shortPiece]byte)(b[len(b):cap(b)]) = p.short
	return b[:len(b)+int(p.length)]
}

// appendAddress is %16x.
func appendAddress(b []byte, addr uint64) []byte {
	lowerDigits := 8
	if addr>>32 == 0 {
		lowerDigits = 1
	}
	b = binary.BigEndian.AppendUint64(b, paddedHex(uint32(addr>>32), 0))
	return binary.BigEndian.AppendUint64(b, paddedHex(uint32(addr), lowerDigits))
}

// paddedHex is hexDigits with spaces for leading zeros, other than the last few digits.
func paddedHex(n uint32, few int) uint64 {
	const spaces = 0x2020202020202020
	shown := uint64(math.MaxUint64) >> (8 * min(bits.LeadingZeros32(n)/4, 8-few))
	return hexDigits(n)&shown | spaces&^shown
}

// hexDigits returns the eight digits of n, one in each byte.
func hexDigits(n uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 6*ones) >> 4 & ones
	return x + '0'*ones + letters*('a'-'9'-1)
}
