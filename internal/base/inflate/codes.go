package inflate

import (
	"bytes"
	"math/bits"
	"slices"
)

// code is what a Huffman code stands for. From the lowest bits up it holds the
// size of the code with its extra bits, the size without, its kind, and a value.
type code uint32

// The kinds of code.
const (
	isLiteral code = 1 << (10 + iota)
	isCopy         // a length or a distance, to which the extra bits are added
	isEnd
	isLonger // the value locates a table for the bits after shortBits
	isInvalid
)

func (c code) totalSize() uint { return uint(c & 63) }
func (c code) size() uint      { return uint(c >> 6 & 15) }
func (c code) value() int      { return int(c >> 16) }

func (c code) withExtra(bits uint64) int { return c.value() + int(bits&(1<<c.totalSize()-1)>>c.size()) }

const (
	maxBits   = 15
	shortBits = 10
	longBits  = maxBits - shortBits
)

// table decodes one Huffman code.
type table struct {
	short [1 << shortBits]code
	long  []code
}

func (t *table) lookup(bits uint64) code {
	c := t.short[bits%(1<<shortBits)]
	if c&isLonger != 0 {
		c = t.long[c.value()+int(bits>>shortBits%(1<<longBits))]
	}
	return c
}

// build makes the table in which symbol i has sizes[i] bits and stands for meanings[i].
func (t *table) build(sizes []byte, meanings []code) bool {
	var counts, next [maxBits + 1]int
	for _, size := range sizes {
		counts[size]++
	}
	used := 0
	for size := 1; size <= maxBits; size++ {
		next[size] = 2 * used
		if used = next[size] + counts[size]; used > 1<<size {
			return false
		}
	}
	for i := range t.short {
		t.short[i] = isInvalid
	}
	t.long = t.long[:0]
	for symbol, size := range sizes {
		if size == 0 {
			continue
		}
		c := meanings[symbol] + code(size) + code(size)<<6
		slots, pattern := t.short[:], int(bits.Reverse16(uint16(next[size]))>>(16-size))
		if next[size]++; size > shortBits {
			head := &t.short[pattern%(1<<shortBits)]
			if *head == isInvalid {
				*head = isLonger | code(len(t.long))<<16
				for range 1 << longBits {
					t.long = append(t.long, isInvalid)
				}
			}
			slots, pattern, size = t.long[head.value():][:1<<longBits], pattern>>shortBits, size-shortBits
		}
		for ; pattern < len(slots); pattern += 1 << size {
			slots[pattern] = c
		}
	}
	return true
}

const (
	endOfBlock      = 256
	literalSymbols  = 288
	distanceSymbols = 32
)

var literalMeanings, distanceMeanings = meanings()

func meanings() (literals [literalSymbols]code, distances [distanceSymbols]code) {
	for i := range code(endOfBlock) {
		literals[i] = isLiteral | i<<16
	}
	literals[endOfBlock] = isEnd
	// Each further extra bit is shared by a few symbols.
	ranges := func(symbols []code, first code, sharing int) {
		for i := range symbols {
			extra := code(max(i/sharing-1, 0))
			symbols[i] = isCopy | first<<16 | extra
			first += 1 << extra
		}
	}
	ranges(literals[endOfBlock+1:285], 3, 4)
	ranges(literals[285:286], 258, 1)
	ranges(distances[:30], 1, 2)
	literals[286], literals[287], distances[30], distances[31] = isInvalid, isInvalid, isInvalid, isInvalid
	return literals, distances
}

func (d *Decoder) useFixedCodes() bool {
	run := func(size byte, n int) []byte { return bytes.Repeat([]byte{size}, n) }
	return d.literals.build(slices.Concat(run(8, 144), run(9, 112), run(7, 24), run(8, 8)), literalMeanings[:]) &&
		d.distances.build(run(5, distanceSymbols), distanceMeanings[:])
}

// readCodes reads the sizes of a block's codes, which are themselves Huffman coded.
func (d *Decoder) readCodes() bool {
	const repeatLast, fewZeros, manyZeros = 16, 17, 18
	order := [...]byte{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	literals, distances := 257+d.take(5), 1+d.take(5)
	var sizeSizes [len(order)]byte
	for _, symbol := range order[:4+d.take(4)] {
		sizeSizes[symbol] = byte(d.take(3))
	}
	if !d.distances.build(sizeSizes[:], literalMeanings[:]) {
		return false
	}
	sizes := make([]byte, 0, literalSymbols+distanceSymbols)
	for len(sizes) < literals+distances {
		d.fill()
		c := d.distances.lookup(d.bits)
		d.take(c.size())
		size, times := byte(c.value()), 1
		switch {
		case c&isLiteral == 0 || size == repeatLast && len(sizes) == 0:
			return false
		case size == repeatLast:
			size, times = sizes[len(sizes)-1], 3+d.take(2)
		case size == fewZeros:
			size, times = 0, 3+d.take(3)
		case size == manyZeros:
			size, times = 0, 11+d.take(7)
		}
		for range times {
			sizes = append(sizes, size)
		}
	}
	return len(sizes) == literals+distances &&
		d.literals.build(sizes[:literals], literalMeanings[:]) && d.distances.build(sizes[literals:], distanceMeanings[:])
}
