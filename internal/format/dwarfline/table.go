// Package dwarfline finds source lines and inlined calls in DWARF 2 to 5.
//
// It reads only the compilation units that addresses fall in, and no more of a
// compressed section than they need. debug/dwarf cannot: it parses every unit's
// abbreviations first, and allocates whatever a damaged line table claims.
package dwarfline

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"sort"

	"github.com/bpfprof/bpfprof/internal/format/dwarfdata"
)

// Frame is a source position and the function that it lies in.
type Frame struct {
	Function string // "" if unknown
	File     string
	Line     int
}

// Section gives a section from its start up to at least size bytes, or all of it if it is shorter.
type Section func(size uint64) []byte

const whole = math.MaxUint64

// File is the DWARF of one file.
type File struct {
	order binary.ByteOrder

	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rnglists, aranges Section

	units   []*unit // from the start of info, as far as it has been walked
	abbrevs map[uint64]*abbrevTable
	shared  *File
	isSplit bool // it is a .dwo file, or a unit's part of a .dwp file
}

// NewFile returns the DWARF in a file's sections.
// shared is the file that dwz moved common entries into, or nil.
func NewFile(open Sections, order binary.ByteOrder, shared *File) *File {
	return &File{
		order: order, abbrevs: map[uint64]*abbrevTable{}, shared: shared,
		info: open(".debug_info"), abbrev: open(".debug_abbrev"), line: open(".debug_line"),
		str: open(".debug_str"), lineStr: open(".debug_line_str"), strOffsets: open(".debug_str_offsets"),
		addr: open(".debug_addr"), ranges: open(".debug_ranges"), rnglists: open(".debug_rnglists"),
		aranges: open(".debug_aranges"),
	}
}

func (f *File) cursor(data []byte, at uint64) dwarfdata.Cursor {
	return dwarfdata.Cursor{Data: data, At: at, BigEndian: f.order == binary.BigEndian, Failed: at > uint64(len(data))}
}

// Table answers lookups. It is not safe for concurrent use.
type Table struct {
	file   *File
	rename func(string) string
	names  map[reference]string

	listed   spans[uint64] // the offsets of units, from .debug_aranges
	unlisted spans[uint64] // the same for all other units, read on the first miss
	stage    int           // how many of those two are filled
	err      error

	splitFiles   SplitFiles
	missingSplit string
}

// NewTable returns a table of file. Function names go through rename.
func NewTable(file *File, rename func(string) string) *Table {
	return &Table{file: file, rename: rename, names: map[reference]string{}}
}

// Err returns the first damage that a lookup came upon.
func (t *Table) Err() error { return t.err }

func (t *Table) fail(what string, offset uint64) {
	if t.err == nil {
		t.err = fmt.Errorf("%s at offset %#x cannot be read", what, offset)
	}
}

// Lookup returns the source position of a virtual address, and of each call
// that it was inlined through, innermost first. It returns nil if there is none.
func (t *Table) Lookup(addr uint64) []Frame {
	for u := range t.unitsAt(addr) {
		if frames := t.frames(u, addr); frames != nil {
			return frames
		}
	}
	return nil
}

// unitsAt yields the units whose ranges hold addr.
func (t *Table) unitsAt(addr uint64) iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		if t.stage == 0 {
			t.stage++
			t.readAddressRanges()
		}
		if !t.yieldUnits(t.listed, addr, yield) {
			return
		}
		if t.stage == 1 { // clang lists nothing, and a program may mix compilers
			t.stage++
			t.readUnitRanges()
		}
		t.yieldUnits(t.unlisted, addr, yield)
	}
}

func (t *Table) yieldUnits(units spans[uint64], addr uint64, yield func(*unit) bool) bool {
	for offset := range units.covering(addr) {
		if u := t.file.unitAt(offset); u == nil {
			t.fail("the unit", offset)
		} else if !yield(u) {
			return false
		}
	}
	return true
}

func (t *Table) readAddressRanges() {
	defer t.listed.seal()
	for all := t.file.cursor(t.file.aranges(whole), 0); all.More(); {
		start := all.At
		c, offsetSize := all.Unit()
		c.Skip(2) // the version
		unit, size := c.Fixed(offsetSize), int(c.Byte())
		if c.Byte() != 0 || size != 4 && size != 8 {
			continue
		}
		c.Skip((start - c.At) % uint64(2*size)) // the pairs are aligned
		for c.More() {
			if low, length := c.Fixed(size), c.Fixed(size); !c.Failed {
				t.listed.add(low, low+length, unit)
			}
		}
	}
}

func (t *Table) readUnitRanges() {
	defer t.unlisted.seal()
	listed := map[uint64]bool{}
	for _, s := range t.listed {
		listed[s.value] = true
	}
	t.file.walkUnits(whole)
	for _, u := range t.file.units {
		if listed[u.start] {
			continue
		}
		if !u.load() {
			t.fail("the unit", u.start)
			continue
		}
		for low, high := range u.rangesOf(&u.root) {
			if len(t.unlisted) == maxRanges {
				t.err = cmp.Or(t.err, errTooManyRanges)
				return
			}
			t.unlisted.add(low, high, u.start)
		}
	}
	t.checkWalkedToEnd()
}

func (t *Table) checkWalkedToEnd() {
	if end := t.file.walkedTo(); end < uint64(len(t.file.info(whole))) {
		t.fail("the unit", end)
	}
}

// maxRanges bounds an index, since many entries could share one long list of ranges.
const maxRanges = 1 << 23

var errTooManyRanges = errors.New("it has more address ranges than the limit of 8,388,608")

func (f *File) walkedTo() uint64 {
	if len(f.units) == 0 {
		return 0
	}
	return f.units[len(f.units)-1].end
}

// walkUnits finds the units up to the one that holds an offset.
func (f *File) walkUnits(offset uint64) {
	for start := f.walkedTo(); start <= offset; start = f.walkedTo() {
		c := f.cursor(f.info(start+dwarfdata.MaxLengthSize), start)
		length, _ := c.Length()
		if c.Failed || length == 0 || c.At+length < length || uint64(len(f.info(c.At+length))) < c.At+length {
			return
		}
		f.units = append(f.units, &unit{file: f, start: start, end: c.At + length})
	}
}

// unitAt returns the unit that holds an offset, or nil if there is none that can be read.
func (f *File) unitAt(offset uint64) *unit {
	f.walkUnits(offset)
	i := sort.Search(len(f.units), func(i int) bool { return f.units[i].end > offset })
	if i == len(f.units) || !f.units[i].load() {
		return nil
	}
	return f.units[i]
}
