package dwarfline

import (
	"path"
	"slices"
	"sort"

	"github.com/bpfprof/bpfprof/internal/format/dwarfdata"
)

// lineTable is a unit's line program, run to its end.
type lineTable struct {
	unit      *unit
	dirs      []fileEntry
	files     []fileEntry
	sequences spans[[]row]
}

type fileEntry struct {
	name value
	dir  uint64
	path string // filled on first use
}

// row gives the position of the instructions from its address to the next row's.
type row struct {
	addr       uint64
	file, line uint32
}

func (t *lineTable) lookup(addr uint64) (file string, line int) {
	for rows := range t.sequences.covering(addr) {
		if i := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr }); i > 0 {
			return t.path(uint64(rows[i-1].file)), int(rows[i-1].line)
		}
	}
	return "", 0
}

// path returns the whole path of a file, or "".
func (t *lineTable) path(index uint64) string {
	if index >= uint64(len(t.files)) {
		return ""
	}
	u, file := t.unit, &t.files[index]
	if file.path != "" {
		return file.path
	}
	name := u.text(file.name, u.file.line)
	if name == "" {
		return ""
	}
	// Directory 0 is that of the compilation, which the others may be relative to.
	if !path.IsAbs(name) && file.dir > 0 && file.dir < uint64(len(t.dirs)) {
		name = path.Join(u.text(t.dirs[file.dir].name, u.file.line), name)
	}
	if !path.IsAbs(name) {
		dir := u.text(u.root[atCompDir], u.file.info)
		if len(t.dirs) > 0 && t.dirs[0].name.form != 0 {
			dir = u.text(t.dirs[0].name, u.file.line)
		}
		name = path.Join(dir, name)
	}
	file.path = path.Clean(name)
	return file.path
}

// lineProgram holds the parameters of a line program.
type lineProgram struct {
	instructionSize uint64
	lineBase        int8
	lineRange       byte
	operands        []byte // the number that each standard opcode takes
}

func (t *lineTable) read(u *unit, offset uint64) bool {
	defer t.sequences.seal()
	f := u.file
	t.unit = u
	c := f.cursor(f.line(offset+dwarfdata.MaxLengthSize), offset)
	length, _ := c.Length()
	c = f.cursor(f.line(c.At+length), offset)
	l := layout{addressSize: u.addressSize}
	c, l.offsetSize = c.Unit()
	if l.version = int(c.Fixed(2)); l.version == 5 {
		c.Skip(2) // the sizes of an address and a segment
	}
	headerSize := c.Fixed(l.offsetSize)
	program := c
	program.Skip(headerSize)

	p := lineProgram{instructionSize: uint64(c.Byte())}
	if l.version >= 4 {
		c.Skip(1) // operations in an instruction, for VLIW
	}
	c.Skip(1) // whether rows start as statements
	p.lineBase, p.lineRange = int8(c.Byte()), c.Byte()
	count := uint64(c.Byte()) - 1
	if !c.Skip(count) || p.lineRange == 0 || l.version < 2 || l.version > 5 || program.Failed {
		return false
	}
	p.operands, c.Data = c.Data[c.At-count:c.At], c.Data[:max(c.At, program.At)]
	if l.version == 5 {
		t.dirs, t.files = readEntries(&c, l), readEntries(&c, l)
	} else {
		t.dirs, t.files = readOldEntries(&c, false), readOldEntries(&c, true)
	}
	return !c.Failed && t.run(program, p)
}

// readEntries reads a table of directories or files in DWARF 5.
func readEntries(c *dwarfdata.Cursor, l layout) (entries []fileEntry) {
	const contentPath, contentDirectory = 1, 2
	columns := make([][2]uint64, c.Byte())
	for i := range columns {
		columns[i] = [2]uint64{c.ULEB(), c.ULEB()}
	}
	for n := c.ULEB(); n > 0 && !c.Failed; n-- {
		var e fileEntry
		start := c.At
		for _, column := range columns {
			switch v := l.read(c, form(column[1])); column[0] {
			case contentPath:
				e.name = v
			case contentDirectory:
				e.dir = v.n
			}
		}
		entries, c.Failed = append(entries, e), c.Failed || c.At == start
	}
	return entries
}

// readOldEntries reads such a table from before DWARF 5, which counted from 1.
func readOldEntries(c *dwarfdata.Cursor, files bool) []fileEntry {
	for entries := make([]fileEntry, 1); ; {
		e := fileEntry{name: value{formString, c.At}}
		if len(c.Text()) == 0 {
			return entries
		}
		if files {
			e.dir = c.ULEB()
			c.ULEB() // its time
			c.ULEB() // and size
		}
		entries = append(entries, e)
	}
}

// The DW_LNS_* and DW_LNE_* opcodes that move the address, the file or the line.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9

	lineEndSequence = 1
	lineSetAddress  = 2
)

func (t *lineTable) run(c dwarfdata.Cursor, p lineProgram) bool {
	firstSpecial := len(p.operands) + 1
	var rows []row
	now := row{file: 1, line: 1}
	for c.More() {
		switch op := int(c.Byte()); {
		case op >= firstSpecial:
			step := op - firstSpecial
			now.addr += uint64(step/int(p.lineRange)) * p.instructionSize
			now.line += uint32(int(p.lineBase) + step%int(p.lineRange))
			rows = appendRow(rows, now)
		case op == lineCopy:
			rows = appendRow(rows, now)
		case op == lineAdvancePC:
			now.addr += c.ULEB() * p.instructionSize
		case op == lineConstAddPC:
			now.addr += uint64((255-firstSpecial)/int(p.lineRange)) * p.instructionSize
		case op == lineFixedAdvancePC:
			now.addr += c.Fixed(2)
		case op == lineAdvanceLine:
			now.line += uint32(c.SLEB())
		case op == lineSetFile:
			now.file = uint32(c.ULEB())
		case op == lineExtended:
			size := c.ULEB()
			operands := c
			if !c.Skip(size) || size == 0 {
				break
			}
			switch operands.Byte() {
			case lineSetAddress:
				now.addr = operands.Fixed(int(size - 1))
			case lineEndSequence:
				if len(rows) > 0 {
					t.sequences.add(rows[0].addr, now.addr, slices.Clone(rows))
				}
				rows, now = rows[:0], row{file: 1, line: 1}
			}
		default:
			for range p.operands[op-1] {
				c.ULEB()
			}
		}
	}
	return !c.Failed
}

// appendRow keeps the last of several rows at an address, and none that changes nothing.
func appendRow(rows []row, r row) []row {
	if n := len(rows); n > 0 && rows[n-1].addr == r.addr {
		rows = rows[:n-1]
	}
	if n := len(rows); n > 0 && rows[n-1].file == r.file && rows[n-1].line == r.line {
		return rows
	}
	return append(rows, r)
}
