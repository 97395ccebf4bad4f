// Package jitdump reads the files in which runtimes describe the code that they
// generate: jit-PID.dump, as node --perf-prof and python -X perf_jit write it.
//
// A dump may still be growing. A Reader keeps only what places and names code;
// instructions and source lines are read when they are asked for.
package jitdump

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	magic         = 0x4a695444
	headerSize    = 40
	flagCPUClock  = 1          // JITDUMP_FLAGS_ARCH_TIMESTAMP
	v8Padding     = 0xdeadbeef // what V8 puts in the header's unused field
	prefixSize    = 16         // of every record: its type, size and time
	loadSize      = prefixSize + 40
	moveSize      = prefixSize + 48
	debugInfoSize = prefixSize + 16

	// maxName bounds the name of a function. A longer one is cut.
	maxName = 1 << 16
)

// The types of record that are used.
const (
	recordLoad = iota
	recordMove
	recordDebugInfo
)

// ErrNotDump is the error for a file of another format.
var ErrNotDump = errors.New("not a jitdump file")

// Code is one compilation of a function.
type Code struct {
	Name       string
	Addr, Size uint64 // where it was first loaded

	instructions int64 // the offset in the file
	lines        extent
}

type extent struct{ offset, size int64 }

// Placement says that from a time on, Code lies at an address.
type Placement struct {
	Time uint64
	Addr uint64
	Code *Code
}

// Reader follows one dump. The zero value is at its start.
type Reader struct {
	// LinesAreShifted says that the addresses of source lines allow for the ELF
	// header that perf inject puts before the code. It is set for V8's dumps.
	LinesAreShifted bool
	// CountsCycles says that times are the processor's, and on no clock of the kernel.
	CountsCycles bool

	order   binary.ByteOrder
	pid     uint32
	isV8    bool
	offset  int64
	byIndex map[uint64]*Code
	lines   map[uint64]extent // by the address of the load that is to follow
}

// Read returns the placements that the first size bytes of file hold beyond those
// of earlier calls, in file order. An unfinished record is left for the next call.
func (r *Reader) Read(file io.ReaderAt, size int64) (placements []Placement, err error) {
	if r.order == nil {
		if size < headerSize {
			return nil, nil
		}
		if err := r.readHeader(file); err != nil {
			return nil, err
		}
	}
	if size-r.offset < prefixSize {
		return nil, nil
	}
	in := bufio.NewReaderSize(io.NewSectionReader(file, r.offset, size-r.offset), loadSize+maxName)
	for size-r.offset >= prefixSize {
		prefix, err := in.Peek(prefixSize)
		if err != nil {
			return placements, err
		}
		length := int64(r.order.Uint32(prefix[4:]))
		if length > size-r.offset {
			break
		}
		if length < prefixSize {
			return placements, r.damaged()
		}
		start, err := in.Peek(int(min(length, loadSize+maxName)))
		if err != nil {
			return placements, err
		}
		placement, err := r.take(start, length)
		if err != nil {
			return placements, err
		}
		if placement.Code != nil {
			placements = append(placements, placement)
		}
		if _, err := in.Discard(int(length)); err != nil {
			return placements, err
		}
		r.offset += length
	}
	return placements, nil
}

func (r *Reader) damaged() error { return fmt.Errorf("the record at offset %d is damaged", r.offset) }

func (r *Reader) readHeader(file io.ReaderAt) error {
	var header [headerSize]byte
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, headerSize), header[:]); err != nil {
		return err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if order.Uint32(header[:]) != magic {
		order = binary.BigEndian
	}
	size := order.Uint32(header[8:])
	if order.Uint32(header[:]) != magic || size < headerSize {
		return ErrNotDump
	}
	r.order = order
	r.offset = int64(size)
	r.pid = order.Uint32(header[20:])
	r.isV8 = order.Uint32(header[16:]) == v8Padding
	r.LinesAreShifted = r.LinesAreShifted || r.isV8
	r.CountsCycles = order.Uint64(header[32:])&flagCPUClock != 0
	r.byIndex = map[uint64]*Code{}
	r.lines = map[uint64]extent{}
	return nil
}

// take applies the record at r.offset, of which start is the beginning.
func (r *Reader) take(start []byte, length int64) (Placement, error) {
	word := func(at int) uint64 { return r.order.Uint64(start[at:]) }
	switch r.order.Uint32(start) {
	case recordLoad:
		if length < loadSize || word(40) > uint64(length-loadSize) {
			return Placement{}, r.damaged()
		}
		code := &Code{Addr: word(32), Size: word(40), lines: r.lines[word(32)]}
		delete(r.lines, code.Addr)
		code.instructions = r.offset + length - int64(code.Size)
		name, _, _ := bytes.Cut(start[loadSize:min(int64(len(start)), length-int64(code.Size))], []byte{0})
		code.Name = string(name)
		if r.isFromChild(start) {
			return Placement{}, nil
		}
		r.byIndex[word(48)] = code
		return Placement{Time: word(8), Addr: code.Addr, Code: code}, nil
	case recordMove:
		if length < moveSize {
			return Placement{}, r.damaged()
		}
		if r.isFromChild(start) {
			return Placement{}, nil
		}
		return Placement{Time: word(8), Addr: word(40), Code: r.byIndex[word(56)]}, nil
	case recordDebugInfo:
		if length < debugInfoSize {
			return Placement{}, r.damaged()
		}
		r.lines[word(16)] = extent{r.offset, length}
	}
	return Placement{}, nil
}

// isFromChild reports whether a forked process wrote a load or a move, through the descriptor that it inherited.
func (r *Reader) isFromChild(record []byte) bool {
	pid := r.order.Uint32(record[prefixSize:])
	return pid != r.pid && pid != 0 && r.pid != 0
}

// Instructions returns the machine code of c.
func (c *Code) Instructions(file io.ReaderAt) ([]byte, error) {
	return extent{c.instructions, int64(c.Size)}.read(file)
}

func (e extent) read(file io.ReaderAt) ([]byte, error) {
	data := make([]byte, e.size)
	_, err := io.ReadFull(io.NewSectionReader(file, e.offset, e.size), data)
	return data, err
}
