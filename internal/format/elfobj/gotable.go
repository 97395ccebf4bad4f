package elfobj

import (
	"encoding/binary"
	"sort"
)

// The layouts of pclntab, by the Go release that introduced each.
const (
	go12  = 0xfffffffb
	go116 = 0xfffffffa
	go118 = 0xfffffff0
	go120 = 0xfffffff1
)

const (
	pcdataInlineIndex  = 2
	funcdataInlineTree = 3
	// maxInlineDepth bounds a chain of inlined calls.
	maxInlineDepth = 256
)

// goTable is pclntab, the table of functions and lines that the Go runtime
// needs and that stripping therefore leaves. It is read in place, inside guard.
type goTable struct {
	file    *File
	version uint32
	quantum uint64 // the size that every instruction is a multiple of
	count   int    // of functions

	names, units, files, values, funcs, index []byte

	text     uint64 // what entry offsets count from, since Go 1.18
	funcData []byte // holds the inline trees, since Go 1.18; nil if not found
}

// parseGoTable returns nil unless data starts with a plausible header.
func (f *File) parseGoTable(data []byte) *goTable {
	word := f.wordSize()
	if uint64(len(data)) < 8+8*word || data[4] != 0 || data[5] != 0 ||
		data[6] != 1 && data[6] != 2 && data[6] != 4 || uint64(data[7]) != word {
		return nil
	}
	field := func(i uint64) uint64 { return f.word(data[8+i*word:]) }
	t := &goTable{file: f, version: f.elf.ByteOrder.Uint32(data), quantum: uint64(data[6])}
	switch t.version {
	case go12:
		t.names, t.values, t.funcs, t.index = data, data, data, data[8+word:]
	case go116, go118, go120:
		first := uint64(2)
		if t.hasOffsets() {
			t.text, first = field(2), 3
		}
		previous := 8 + first*word
		for i, part := range []*[]byte{&t.names, &t.units, &t.files, &t.values, &t.funcs} {
			offset := field(first + uint64(i))
			if offset < previous || offset > uint64(len(data)) {
				return nil
			}
			*part, previous = data[offset:], offset
		}
		t.index = t.funcs
	default:
		return nil
	}
	if n := field(0); n == 0 || n >= uint64(len(t.index))/(2*t.fieldSize()) {
		return nil
	}
	t.count = int(field(0))
	if t.version == go12 {
		offset := uint64(t.uint32(t.index, (2*uint64(t.count)+1)*word))
		t.files = data[min(offset, uint64(len(data))):]
	}
	return t
}

func (t *goTable) hasOffsets() bool { return t.version == go118 || t.version == go120 }

// fieldSize is the size of an entry address, and of each half of an index entry.
func (t *goTable) fieldSize() uint64 {
	if t.hasOffsets() {
		return 4
	}
	return t.file.wordSize()
}

func (t *goTable) uint32(b []byte, offset uint64) uint32 {
	return t.file.elf.ByteOrder.Uint32(b[offset:])
}

func (t *goTable) indexField(i int) uint64 {
	if t.hasOffsets() {
		return uint64(t.uint32(t.index, 4*uint64(i)))
	}
	return t.file.word(t.index[uint64(i)*t.fieldSize():])
}

func (t *goTable) entry(i int) uint64 { return t.text + t.indexField(2*i) }

// goFunc is a function's record, without the entry address that it starts with.
type goFunc struct {
	*goTable
	addr, size uint64
	record     []byte
}

// The 32-bit fields of a function's record.
const (
	funcName = 4 * iota
	_        // size of the arguments
	_        // deferreturn
	funcStackTable
	funcFileTable
	funcLineTable
	funcTableCount
	funcUnit
)

func (t *goTable) find(addr uint64) (goFunc, bool) {
	if addr < t.entry(0) || addr >= t.entry(t.count) {
		return goFunc{}, false
	}
	i := sort.Search(t.count, func(i int) bool { return t.entry(i) > addr }) - 1
	return goFunc{t, t.entry(i), t.entry(i+1) - t.entry(i), t.funcs[t.indexField(2*i+1)+t.fieldSize():]}, true
}

func (fn goFunc) field(offset uint64) uint32 { return fn.uint32(fn.record, offset) }

func (fn goFunc) name() string { return cString(fn.names, uint64(fn.field(funcName))) }

// value decodes a table of values by address. It returns -1 outside the table.
func (fn goFunc) value(table uint32, addr uint64) int64 {
	if table == 0 {
		return -1
	}
	b, end, value := fn.values[table:], fn.addr, int64(-1)
	for {
		change, n := binary.Varint(b)
		if n <= 0 || change == 0 && end != fn.addr {
			return -1
		}
		length, m := binary.Uvarint(b[n:])
		if m <= 0 {
			return -1
		}
		b, value, end = b[n+m:], value+change, end+length*fn.quantum
		if addr < end {
			return value
		}
	}
}

func (fn goFunc) position(addr uint64) (file string, line int) {
	number, n := fn.value(fn.field(funcFileTable), addr), fn.value(fn.field(funcLineTable), addr)
	if number < 0 || n < 0 {
		return "", 0
	}
	if fn.version == go12 {
		return cString(fn.names, uint64(fn.uint32(fn.files, 4*uint64(number)))), int(n)
	}
	offset := fn.uint32(fn.units, 4*(uint64(fn.field(funcUnit))+uint64(number)))
	return cString(fn.files, uint64(offset)), int(n)
}

// fixedSize is where the record's tables start, after four bytes: the
// function's kind, its flags, padding, and the number of its data tables.
func (fn goFunc) fixedSize() uint64 {
	if fn.version == go120 {
		return funcUnit + 12 // it added the start line
	}
	return funcUnit + 8
}

// inlineTree returns the function's inlined calls, and the table that maps
// addresses to them.
func (fn goFunc) inlineTree() (tree []byte, table uint32) {
	if fn.funcData == nil {
		return nil, 0
	}
	fixed, tables := fn.fixedSize(), uint64(fn.field(funcTableCount))
	if tables <= pcdataInlineIndex || fn.record[fixed-1] <= funcdataInlineTree {
		return nil, 0
	}
	offset := uint64(fn.field(fixed + 4*(tables+funcdataInlineTree)))
	if offset >= uint64(len(fn.funcData)) {
		return nil, 0
	}
	return fn.funcData[offset:], fn.field(fixed + 4*pcdataInlineIndex)
}

func (fn goFunc) frames(addr uint64) (frames []Frame) {
	size, nameAt := uint64(16), uint64(4)
	if fn.version == go118 {
		size, nameAt = 20, 12
	}
	tree, table := fn.inlineTree()
	for len(frames) < maxInlineDepth {
		file, line := fn.position(addr)
		call := fn.value(table, addr)
		if call < 0 {
			if file == "" {
				return nil
			}
			return append(frames, Frame{Function: fn.name(), File: file, Line: line})
		}
		record := tree[uint64(call)*size:]
		name := cString(fn.names, uint64(fn.uint32(record, nameAt)))
		frames = append(frames, Frame{Function: name, File: file, Line: line})
		addr = fn.addr + uint64(fn.uint32(record, nameAt+4)) // an instruction at the call site
	}
	return nil
}

// withGoFunc calls use if Go's table has a function at addr.
func (f *File) withGoFunc(addr uint64, use func(goFunc)) {
	if t := f.goTable(); t != nil {
		f.guard("Go function table", func() error {
			if fn, ok := t.find(addr); ok {
				use(fn)
			}
			return nil
		})
	}
}

func (f *File) goSymbol(addr uint64) (sym Symbol, ok bool) {
	f.withGoFunc(addr, func(fn goFunc) { sym = Symbol{Name: fn.name(), Addr: fn.addr, Size: fn.size} })
	return sym, sym.Name != ""
}

// GoLines returns the source position of a virtual address in Go code, and of
// each call that it was inlined through, innermost first.
func (f *File) GoLines(addr uint64) (frames []Frame) {
	f.withGoFunc(addr, func(fn goFunc) { frames = fn.frames(addr) })
	return frames
}

// GoFrame describes the stack frame of a Go function at one instruction.
type GoFrame struct {
	Size          uint64 // how far the stack pointer has moved since the function was entered
	Outermost     bool   // nothing called it
	SwitchesStack bool   // Size cannot be trusted
}

// GoFrame returns the frame at a virtual address in Go code.
func (f *File) GoFrame(addr uint64) (frame GoFrame, ok bool) {
	const topFrame, writesSP = 1, 2
	f.withGoFunc(addr, func(fn goFunc) {
		var flags byte
		if fn.version != go12 {
			flags = fn.record[fn.fixedSize()-3]
		}
		moved := fn.value(fn.field(funcStackTable), addr)
		frame, ok = GoFrame{uint64(moved), flags&topFrame != 0, flags&writesSP != 0}, moved >= 0
	})
	return frame, ok
}
