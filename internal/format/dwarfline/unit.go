package dwarfline

import (
	"iter"
	"math"

	"github.com/bpfprof/bpfprof/internal/format/dwarfdata"
)

// unit is a compilation unit, or a partial one that others refer to.
type unit struct {
	file        *File
	start, end  uint64 // in .debug_info
	loaded      bool
	*unitHeader // nil until loaded, or if it cannot be
}

type unitHeader struct {
	layout
	abbrevs *abbrevTable
	root    entry
	first   uint64 // the offset of the entry after root

	code *unitCode // nil until an address falls in the unit
}

// The DW_UT_* types of unit whose headers are longer.
const (
	unitType = iota + 2
	_
	unitSkeleton
	unitSplitCompile
	unitSplitType
)

// load reads the header and the first entry.
func (u *unit) load() bool {
	if u.loaded {
		return u.unitHeader != nil
	}
	u.loaded = true
	c, h := u.cursor(u.start), &unitHeader{}
	_, h.offsetSize = c.Length()
	var abbrevs uint64
	var splitID value
	if h.version = int(c.Fixed(2)); h.version < 5 {
		abbrevs, h.addressSize = c.Fixed(h.offsetSize), int(c.Byte())
	} else {
		kind := c.Byte()
		h.addressSize, abbrevs = int(c.Byte()), c.Fixed(h.offsetSize)
		switch kind {
		case unitSkeleton, unitSplitCompile:
			splitID = h.read(&c, formData8)
		case unitType, unitSplitType:
			c.Skip(8 + uint64(h.offsetSize))
		}
	}
	if c.Failed || h.version < 2 || h.version > 5 || h.addressSize != 4 && h.addressSize != 8 {
		return false
	}
	if h.abbrevs = u.file.abbrevsAt(abbrevs, h.layout); h.abbrevs == nil {
		return false
	}
	if a := h.next(&c); a != nil {
		h.readEntry(&c, a, &h.root)
	}
	if splitID.form != 0 {
		h.root[atSplitID] = splitID
	}
	if u.file.isSplit && h.version == 5 {
		h.implyBases()
	}
	if h.first = c.At; !c.Failed {
		u.unitHeader = h
	}
	return !c.Failed
}

func (u *unit) cursor(at uint64) dwarfdata.Cursor {
	return u.file.cursor(u.file.info(u.end)[:u.end], at)
}

// next reads the code that an entry starts with. It returns nil at the end of a list of children.
func (h *unitHeader) next(c *dwarfdata.Cursor) *abbrev {
	code := c.ULEB()
	if code == 0 {
		return nil
	}
	a := h.abbrevs.find(code)
	c.Failed = c.Failed || a == nil
	return a
}

func (h *unitHeader) readEntry(c *dwarfdata.Cursor, a *abbrev, e *entry) {
	*e = entry{}
	for _, s := range a.specs {
		if e[s.slot] = h.read(c, s.form); s.form == formImplicitConst {
			e[s.slot].n = uint64(s.constant)
		}
	}
}

func (h *unitHeader) skipEntry(c *dwarfdata.Cursor, a *abbrev) {
	if a.size >= 0 {
		c.Skip(uint64(a.size))
		return
	}
	for _, s := range a.specs {
		if size := h.sizeOf(s.form); size >= 0 {
			c.Skip(uint64(size))
		} else {
			h.read(c, s.form)
		}
	}
}

// rangesOf yields the start and end of each piece of an entry's code.
func (u *unit) rangesOf(e *entry) iter.Seq2[uint64, uint64] {
	return func(yield func(low, high uint64) bool) {
		base, _ := u.address(u.root[atLowPC])
		switch list := e[atRanges]; {
		case list.form == formRnglistx:
			table := u.root[atRnglistsBase].n
			if offset, ok := u.indexed(u.file.rnglists, table, list.n, u.offsetSize); ok {
				u.rangeList(table+offset, base, yield)
			}
		case list.form != 0 && u.version >= 5:
			u.rangeList(list.n, base, yield)
		case list.form != 0:
			u.rangePairs(list.n, base, yield)
		case e[atHighPC].form != 0:
			low, _ := u.address(e[atLowPC])
			high, absolute := u.address(e[atHighPC])
			if !absolute {
				high = low + e[atHighPC].n
			}
			yield(low, high)
		}
	}
}

// rangePairs reads a list of ranges from before DWARF 5.
func (u *unit) rangePairs(offset, base uint64, yield func(low, high uint64) bool) {
	selectsBase := uint64(math.MaxUint64) >> (64 - 8*u.addressSize)
	for c := u.file.cursor(u.file.ranges(whole), offset); ; {
		switch low, high := c.Fixed(u.addressSize), c.Fixed(u.addressSize); {
		case c.Failed || low == 0 && high == 0:
			return
		case low == selectsBase:
			base = high
		case !yield(base+low, base+high):
			return
		}
	}
}

// The DW_RLE_* kinds of entry in a list of ranges.
const (
	rangeBaseIndex = iota + 1
	rangeStartEndIndex
	rangeStartIndexLength
	rangeOffsetPair
	rangeBase
	rangeStartEnd
	rangeStartLength
)

func (u *unit) rangeList(offset, base uint64, yield func(low, high uint64) bool) {
	for c := u.file.cursor(u.file.rnglists(whole), offset); ; {
		var low, high uint64
		switch c.Byte() {
		case rangeBaseIndex:
			base = u.addressAt(c.ULEB())
			continue
		case rangeBase:
			base = c.Fixed(u.addressSize)
			continue
		case rangeStartEndIndex:
			low, high = u.addressAt(c.ULEB()), u.addressAt(c.ULEB())
		case rangeStartIndexLength:
			low = u.addressAt(c.ULEB())
			high = low + c.ULEB()
		case rangeOffsetPair:
			low, high = base+c.ULEB(), base+c.ULEB()
		case rangeStartEnd:
			low, high = c.Fixed(u.addressSize), c.Fixed(u.addressSize)
		case rangeStartLength:
			low = c.Fixed(u.addressSize)
			high = low + c.ULEB()
		default:
			return
		}
		if c.Failed || !yield(low, high) {
			return
		}
	}
}
