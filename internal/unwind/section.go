package unwind

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"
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
	offset int
}

// fde is a function's call frame information, joined with the part common to several (its CIE).
type fde struct {
	start, size      uint64
	common, program  cursor
	codeAlign        uint64
	dataAlign        int64
	link             uint64 // the column of the return address
	encoding         byte
	signal, extended bool
}

// useHeader adopts the search table of .eh_frame_hdr, if it has the form that every linker writes.
func (s *section) useHeader(header []byte, addr uint64) bool {
	c := cursor{data: header}
	version, frameEncoding, countEncoding, tableEncoding := c.byte(), c.byte(), c.byte(), c.byte()
	frame, count := c.pointer(frameEncoding, addr), c.pointer(countEncoding, addr)
	if c.failed || version != 1 || tableEncoding != encDataRel|encInt32 || frame != s.addr ||
		count == 0 || count > uint64(len(header)-c.at)/8 {
		return false
	}
	s.search, s.searchBase = header[c.at:][:8*count], addr
	return true
}

// buildIndex reads every entry, for want of a search table.
func (s *section) buildIndex() {
	for offset := 0; offset < len(s.data); {
		c, _, _ := s.entry(offset)
		if c.failed && len(c.data) <= offset {
			break
		}
		// Linkers leave the entries of discarded functions at address 0.
		if f, ok := s.parseFDE(offset); ok && f.start != 0 && f.size != 0 {
			s.index = append(s.index, indexEntry{f.start, offset})
		}
		offset = len(c.data)
	}
	slices.SortFunc(s.index, func(a, b indexEntry) int { return cmp.Compare(a.start, b.start) })
}

func (s *section) find(addr uint64) (fde, bool) {
	offset := -1
	if s.search != nil {
		field := func(i int) uint64 { return s.searchBase + uint64(int32(binary.LittleEndian.Uint32(s.search[4*i:]))) }
		if i := sort.Search(len(s.search)/8, func(i int) bool { return field(2*i) > addr }); i > 0 {
			offset = int(field(2*i-1) - s.addr)
		}
	} else if i := sort.Search(len(s.index), func(i int) bool { return s.index[i].start > addr }); i > 0 {
		offset = s.index[i-1].offset
	}
	f, ok := s.parseFDE(offset)
	return f, ok && addr-f.start < f.size
}

// entry returns a cursor on the body of the entry at offset, whose data ends
// with it, and for an FDE the offset of its CIE.
func (s *section) entry(offset int) (c cursor, cie int, isCIE bool) {
	if offset < 0 || offset >= len(s.data) {
		return cursor{failed: true}, 0, false
	}
	c = cursor{data: s.data, at: offset}
	length, idSize := c.fixed(4), 4
	if length == math.MaxUint32 {
		if length = c.fixed(8); s.debug {
			idSize = 8
		}
	}
	if c.failed || length > uint64(len(s.data)-c.at) {
		return cursor{failed: true}, 0, false
	}
	c.data = s.data[:c.at+int(length)]
	at := c.at
	id := c.signed(idSize)
	if s.debug {
		return c, int(id), id == -1
	}
	return c, at - int(id), id == 0
}

func (s *section) parseFDE(offset int) (f fde, ok bool) {
	c, cie, isCIE := s.entry(offset)
	if c.failed || isCIE || !s.parseCIE(cie, &f) {
		return f, false
	}
	f.start, f.size = c.pointer(f.encoding, s.addr), c.pointer(f.encoding&encFormat, 0)
	if f.extended {
		c.block()
	}
	f.program = c
	return f, !c.failed
}

func (s *section) parseCIE(offset int, f *fde) bool {
	const maxAugmentation = 16
	c, _, isCIE := s.entry(offset)
	version := c.byte()
	if c.failed || !isCIE || version != 1 && version != 3 && version != 4 {
		return false
	}
	augmentation, _, ended := bytes.Cut(c.data[c.at:min(len(c.data), c.at+maxAugmentation)], []byte{0})
	c.skip(uint64(len(augmentation)) + 1)
	if !ended || version == 4 && (c.byte() != 8 || c.byte() != 0) { // the sizes of an address and a segment
		return false
	}
	f.codeAlign, f.dataAlign = c.uleb(), c.sleb()
	if version == 1 {
		f.link = uint64(c.byte())
	} else {
		f.link = c.uleb()
	}
	var extra cursor
	if augmentation, f.extended = bytes.CutPrefix(augmentation, []byte("z")); f.extended {
		extra.data = c.block()
	}
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			f.encoding = extra.byte()
		case 'P': // the personality routine
			extra.pointer(extra.byte()&encFormat, 0)
		case 'L': // the encoding of the exception table's address
			extra.byte()
		case 'S':
			f.signal = true
		case 'B', 'G': // arm64's second signing key, and tagged stacks
		default:
			return false
		}
	}
	f.common = c
	return !c.failed && !extra.failed && f.link < maxRegisters
}
