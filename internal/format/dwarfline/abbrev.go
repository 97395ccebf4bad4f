package dwarfline

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/dwarfdata"
)

// slot is the place in an entry of an attribute that matters here.
type slot uint8

const (
	atIgnored slot = iota
	atName
	atLinkageName
	atOrigin // the abstract origin or the specification
	atLowPC
	atHighPC
	atRanges
	atCallFile
	atCallLine
	atStmtList
	atCompDir
	atStrOffsetsBase
	atAddrBase
	atRnglistsBase
	atSplitName
	atSplitID
	atRangesBase
	slots
)

// entry holds the attributes of a debugging information entry.
type entry [slots]value

func slotOf(attribute uint64) slot {
	const attrMIPSLinkageName = 0x2007
	const attrGNUDwoName, attrGNUDwoID, attrGNURangesBase, attrGNUAddrBase = 0x2130, 0x2131, 0x2132, 0x2133
	switch dwarf.Attr(attribute) {
	case dwarf.AttrName:
		return atName
	case dwarf.AttrLinkageName, attrMIPSLinkageName:
		return atLinkageName
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification:
		return atOrigin
	case dwarf.AttrLowpc:
		return atLowPC
	case dwarf.AttrHighpc:
		return atHighPC
	case dwarf.AttrRanges:
		return atRanges
	case dwarf.AttrCallFile:
		return atCallFile
	case dwarf.AttrCallLine:
		return atCallLine
	case dwarf.AttrStmtList:
		return atStmtList
	case dwarf.AttrCompDir:
		return atCompDir
	case dwarf.AttrStrOffsetsBase:
		return atStrOffsetsBase
	case dwarf.AttrAddrBase, attrGNUAddrBase:
		return atAddrBase
	case dwarf.AttrRnglistsBase:
		return atRnglistsBase
	case dwarf.AttrDwoName, attrGNUDwoName:
		return atSplitName
	case attrGNUDwoID:
		return atSplitID
	case attrGNURangesBase:
		return atRangesBase
	}
	return atIgnored
}

// abbrev describes the entries that start with its code.
type abbrev struct {
	code     uint64
	tag      dwarf.Tag
	children bool
	hasCode  bool // it has attributes that give addresses
	size     int  // of its attributes, or -1 if that varies
	specs    []spec
}

type spec struct {
	slot     slot
	form     form
	constant int64
}

// abbrevTable is the abbreviations of one or more units, by code.
type abbrevTable struct {
	layout layout
	list   []abbrev
}

const (
	// maxAbbrevTable bounds the bytes of a table; the largest are some 50 KB.
	maxAbbrevTable = 1 << 20
	maxAttributes  = 256
)

// abbrevsAt returns the table at an offset, or nil.
func (f *File) abbrevsAt(offset uint64, l layout) *abbrevTable {
	if t := f.abbrevs[offset]; t != nil && t.layout == l {
		return t
	}
	// Its size is not known, so unpack more of the section until it fits.
	for size := uint64(1 << 14); size <= maxAbbrevTable; size *= 8 {
		data := f.abbrev(offset + size)
		if t := parseAbbrevs(f.cursor(data[:min(uint64(len(data)), offset+size)], offset), l); t != nil {
			f.abbrevs[offset] = t
			return t
		}
	}
	return nil
}

func parseAbbrevs(c dwarfdata.Cursor, l layout) *abbrevTable {
	t := &abbrevTable{layout: l}
	var specs []spec
	for code := c.ULEB(); code != 0; code = c.ULEB() {
		a, first := abbrev{code: code, tag: dwarf.Tag(c.ULEB()), children: c.Byte() != 0}, len(specs)
		for {
			attribute, f := c.ULEB(), form(c.ULEB())
			if attribute == 0 && f == 0 {
				break
			}
			s := spec{slot: slotOf(attribute), form: f}
			if f == formImplicitConst {
				s.constant = c.SLEB()
			}
			if size := l.sizeOf(f); size < 0 || a.size < 0 {
				a.size = -1
			} else {
				a.size += size
			}
			a.hasCode = a.hasCode || s.slot == atLowPC || s.slot == atRanges
			specs = append(specs, s)
		}
		if a.specs = specs[first:]; len(a.specs) > maxAttributes {
			return nil
		}
		t.list = append(t.list, a)
	}
	if c.Failed {
		return nil
	}
	slices.SortFunc(t.list, func(a, b abbrev) int { return cmp.Compare(a.code, b.code) })
	return t
}

// find returns nil for an unknown code. Compilers count codes up from 1.
func (t *abbrevTable) find(code uint64) *abbrev {
	if code-1 < uint64(len(t.list)) && t.list[code-1].code == code {
		return &t.list[code-1]
	}
	if i, ok := slices.BinarySearchFunc(t.list, code, func(a abbrev, code uint64) int { return cmp.Compare(a.code, code) }); ok {
		return &t.list[i]
	}
	return nil
}
