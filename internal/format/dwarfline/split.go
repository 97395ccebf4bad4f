package dwarfline

import (
	"iter"
	"path"
)

// Sections gives the sections of a file by name, empty if absent.
type Sections func(name string) Section

// SplitFiles yields the .dwo and .dwp files that may hold the entries which the
// compiler split off into the file name. What they hold is checked.
type SplitFiles func(name string) iter.Seq[Sections]

// UseSplitFiles has the table look for split units, which describe inlined calls.
func (t *Table) UseSplitFiles(files SplitFiles) { t.splitFiles = files }

// MissingSplitFile returns the name of the first one that a lookup lacked, or "".
func (t *Table) MissingSplitFile() string { return t.missingSplit }

// splitName returns the file that holds the entries of a skeleton, or "" for any other unit.
func (u *unit) splitName() string {
	name := u.text(u.root[atSplitName], u.file.info)
	if name == "" || path.IsAbs(name) {
		return name
	}
	return path.Join(u.text(u.root[atCompDir], u.file.info), name)
}

// entriesOf returns the unit that has the functions of u: its split unit, or else u.
func (t *Table) entriesOf(u *unit) *unit {
	name := u.splitName()
	if name == "" || t.splitFiles == nil {
		return u
	}
	for open := range t.splitFiles(name) {
		if split := u.findSplit(open); split != nil {
			// Addresses and lines stay with the skeleton, where the linker can reach them.
			split.code, split.root[atAddrBase], split.root[atLowPC] = u.code, u.root[atAddrBase], u.root[atLowPC]
			return split
		}
	}
	// clang can leave a copy of the inlined calls in the skeleton.
	if t.missingSplit == "" && u.first == u.end {
		t.missingSplit = name
	}
	return u
}

// The DW_SECT_* columns of a package's index.
const (
	columnInfo       = 1
	columnAbbrev     = 3
	columnStrOffsets = 6
	columnRnglists   = 8
)

// findSplit returns the unit of a file that has the skeleton's id, or nil.
func (u *unit) findSplit(open Sections) *unit {
	id := u.root[atSplitID].n
	index := open(".debug_cu_index")(whole)
	parts := u.file.partsOf(index, id)
	section := func(name string, column uint64) Section {
		if len(index) == 0 {
			return open(name)
		}
		return open(name).part(parts[column])
	}
	f := &File{
		order: u.file.order, abbrevs: map[uint64]*abbrevTable{}, isSplit: true,
		info: section(".debug_info.dwo", columnInfo), abbrev: section(".debug_abbrev.dwo", columnAbbrev),
		strOffsets: section(".debug_str_offsets.dwo", columnStrOffsets), rnglists: section(".debug_rnglists.dwo", columnRnglists),
		str: open(".debug_str.dwo"), lineStr: open(".debug_line_str.dwo"),
		addr: u.file.addr, ranges: u.file.ranges.part(extent{u.root[atRangesBase].n, whole}),
	}
	f.walkUnits(whole)
	for _, split := range f.units {
		if split.load() && split.root[atSplitID].form != 0 && split.root[atSplitID].n == id {
			return split
		}
	}
	return nil
}

// implyBases sets what a split unit of DWARF 5 leaves unsaid: its tables start after their headers.
func (h *unitHeader) implyBases() {
	length := uint64(4)
	if h.offsetSize == 8 {
		length = 12
	}
	h.root[atStrOffsetsBase].n, h.root[atRnglistsBase].n = length+4, length+8
}

// extent is a part of a section.
type extent struct{ offset, size uint64 }

func (s Section) part(e extent) Section {
	return func(uint64) []byte {
		data := s(whole)
		data = data[min(e.offset, uint64(len(data))):]
		return data[:min(e.size, uint64(len(data)))]
	}
}

// partsOf looks up a unit in the index of a package, and returns its part of each section, by column.
func (f *File) partsOf(index []byte, id uint64) map[uint64]extent {
	const headerSize, maxColumns = 16, 16
	read := func(at uint64, size int) uint64 {
		c := f.cursor(index, at)
		return c.Fixed(size)
	}
	columns, units, slots := read(4, 4), read(8, 4), read(12, 4)
	rows, titles := headerSize+8*slots, headerSize+12*slots
	if columns > maxColumns || titles > uint64(len(index)) {
		return nil
	}
	for probe := range slots {
		slot := (id + probe*(id>>32|1)) & (slots - 1)
		row := read(rows+4*slot, 4)
		if row == 0 {
			break
		}
		if read(headerSize+8*slot, 8) != id {
			continue
		}
		parts := map[uint64]extent{}
		for column := range columns {
			cell := titles + 4*(row*columns+column)
			parts[read(titles+4*column, 4)] = extent{read(cell, 4), read(cell+4*units*columns, 4)}
		}
		return parts
	}
	return nil
}
