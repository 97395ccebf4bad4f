package unwind

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/bpfprof/bpfprof/internal/format/dwarfdata"
)

// section is .eh_frame or .debug_frame, with a way to find the entry for an address.
type section struct {
	data  []byte
	addr  uint64
	debug bool // it is .debug_frame

	search     []byte // .eh_frame_hdr's sorted pairs of offsets from searchBase,
	searchBase uint64
	index      []indexEntry // or else these
}

type indexEntry struct {
	start  uint64
	offset uint64
}

// fde is a function's call frame information, joined with the part common to several (its CIE).
type fde struct {
	start, size      uint64
	common, program  dwarfdata.Cursor
	codeAlign        uint64
	dataAlign        int64
	link             uint64 // the column of the return address
	encoding         byte
	signal, extended bool
}

// useHeader adopts the search table of .eh_frame_hdr, if it has the form that every linker writes.
func (s *section) useHeader(header []byte, addr uint64) bool {
	c := dwarfdata.Cursor{Data: header}
	version, frameEncoding, countEncoding, tableEncoding := c.Byte(), c.Byte(), c.Byte(), c.Byte()
	frame, count := readPointer(&c, frameEncoding, addr), readPointer(&c, countEncoding, addr)
	if c.Failed || version != 1 || tableEncoding != encDataRel|encInt32 || frame != s.addr ||
		count == 0 || count > (uint64(len(header))-c.At)/8 {
		return false
	}
	s.search, s.searchBase = header[c.At:][:8*count], addr
	return true
}

// buildIndex reads every entry, for want of a search table.
func (s *section) buildIndex() {
	for offset := uint64(0); offset < uint64(len(s.data)); {
		c, _, _ := s.entry(offset)
		if c.Failed && uint64(len(c.Data)) <= offset {
			break
		}
		// Linkers leave the entries of discarded functions at address 0.
		if f, ok := s.parseFDE(offset); ok && f.start != 0 && f.size != 0 {
			s.index = append(s.index, indexEntry{f.start, offset})
		}
		offset = uint64(len(c.Data))
	}
	slices.SortFunc(s.index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
}

func (s *section) find(addr uint64) (fde, bool) {
	offset := uint64(math.MaxUint64)
	if s.search != nil {
		field := func(i int) uint64 { return s.searchBase + uint64(int32(binary.LittleEndian.Uint32(s.search[4*i:]))) }
		if i := sort.Search(len(s.search)/8, func(i int) bool { return field(2*i) > addr }); i > 0 {
			offset = field(2*i-1) - s.addr
		}
	} else if i := sort.Search(len(s.index), func(i int) bool { return s.index[i].start > addr }); i > 0 {
		offset = s.index[i-1].offset
	}
	f, ok := s.parseFDE(offset)
	return f, ok && addr-f.start < f.size
}

// entry returns a cursor on the body of the entry at offset, whose data ends
// with it, and for an FDE the offset of its CIE.
func (s *section) entry(offset uint64) (c dwarfdata.Cursor, cie uint64, isCIE bool) {
	if offset >= uint64(len(s.data)) {
		return dwarfdata.Cursor{Failed: true}, 0, false
	}
	all := dwarfdata.Cursor{Data: s.data, At: offset}
	c, idSize := all.Unit()
	if c.Failed {
		return dwarfdata.Cursor{Failed: true}, 0, false
	}
	if !s.debug {
		idSize = 4 // even after a 64-bit length
	}
	at := c.At
	id := c.Signed(idSize)
	if s.debug {
		return c, uint64(id), id == -1
	}
	return c, at - uint64(id), id == 0
}

func (s *section) parseFDE(offset uint64) (f fde, ok bool) {
	c, cie, isCIE := s.entry(offset)
	if c.Failed || isCIE || !s.parseCIE(cie, &f) {
		return f, false
	}
	f.start, f.size = readPointer(&c, f.encoding, s.addr), readPointer(&c, f.encoding&encFormat, 0)
	if f.extended {
		c.Block()
	}
	f.program = c
	return f, !c.Failed
}

func (s *section) parseCIE(offset uint64, f *fde) bool {
	const maxAugmentation = 16
	c, _, isCIE := s.entry(offset)
	version := c.Byte()
	if c.Failed || !isCIE || version != 1 && version != 3 && version != 4 {
		return false
	}
	augmentation, _, ended := bytes.Cut(c.Data[c.At:min(uint64(len(c.Data)), c.At+maxAugmentation)], []byte{0})
	c.Skip(uint64(len(augmentation)) + 1)
	if !ended || version == 4 && (c.Byte() != 8 || c.Byte() != 0) { // the sizes of an address and a segment
		return false
	}
	f.codeAlign, f.dataAlign = c.ULEB(), c.SLEB()
	if version == 1 {
		f.link = uint64(c.Byte())
	} else {
		f.link = c.ULEB()
	}
	var extra dwarfdata.Cursor
	if augmentation, f.extended = bytes.CutPrefix(augmentation, []byte("z")); f.extended {
		extra.Data = c.Block()
	}
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			f.encoding = extra.Byte()
		case 'P': // the personality routine
			readPointer(&extra, extra.Byte()&encFormat, 0)
		case 'L': // the encoding of the exception table's address
			extra.Byte()
		case 'S':
			f.signal = true
		case 'B', 'G': // arm64's second signing key, and tagged stacks
		default:
			return false
		}
	}
	f.common = c
	return !c.Failed && !extra.Failed && f.link < maxRegisters
}
