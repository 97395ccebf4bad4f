// Package tracefmt reads and writes perf's tracing data, which describes a recording's
// tracepoints, and decodes their samples' raw data into text or fields.
package tracefmt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Limits on untrusted input, far above what kernels produce.
const (
	maxFormatSize = 1 << 20 // the largest known, with their tables of names, have about 30 KB
	maxFields     = 4096
	maxNesting    = 200     // of expressions in a print fmt
	maxWidth      = 4096    // of one conversion, and its precision
	maxText       = 1 << 18 // a sample's text stops after the conversion that passes this
)

const magic = "\x17\x08\x44tracing"

// Set holds the formats of a recording's tracepoints. A nil Set is empty.
type Set struct {
	byID map[uint64]*Format
}

// ByID returns the format of the tracepoint whose id is an event's config, or nil.
func (s *Set) ByID(id uint64) *Format {
	if s == nil {
		return nil
	}
	return s.byID[id]
}

// machine is what the formats of one recording share.
type machine struct {
	order    binary.ByteOrder
	longSize int
	strings  map[uint64]string // the kernel's constant strings, by address
}

// Parse reads the TRACING_DATA feature, or the payload of the record of that name. It
// keeps no reference to data. With an error it still returns the formats that were whole.
func Parse(data []byte) (*Set, error) {
	set := &Set{byID: map[uint64]*Format{}}
	if !bytes.HasPrefix(data, []byte(magic)) {
		return set, errors.New("tracing data: bad magic number")
	}
	d := &decoder{data: data, offset: len(magic), machine: machine{order: binary.LittleEndian}}
	d.name() // the version: later ones only append
	if d.number(1) != 0 {
		d.order = binary.BigEndian
	}
	if d.longSize = int(d.number(1)); d.err == nil && d.longSize != 4 && d.longSize != 8 {
		return set, fmt.Errorf("tracing data: a long of %d bytes", d.longSize)
	}
	d.number(4) // page size
	for range 2 {
		d.name() // header_page and header_event describe ftrace's own ring
		d.block(8)
	}
	d.formats(set, "ftrace")
	for n := d.number(4); n > 0 && d.err == nil; n-- {
		d.formats(set, d.name())
	}
	d.block(4) // kallsyms, which perf leaves empty
	d.strings = parseKernelStrings(string(d.block(4)))
	for _, f := range set.byID {
		f.machine = d.machine
	}
	if err := errors.Join(d.badFormat, d.err); err != nil {
		return set, fmt.Errorf("tracing data: %w", err)
	}
	return set, nil
}

// decoder returns zeros after its first error.
type decoder struct {
	machine
	data      []byte
	offset    int
	err       error
	badFormat error
}

func (d *decoder) take(n uint64) []byte {
	if d.err == nil && n > uint64(len(d.data)-d.offset) {
		d.err = fmt.Errorf("cut short at byte %d of %d", d.offset, len(d.data))
	}
	if d.err != nil {
		return nil
	}
	d.offset += int(n)
	return d.data[d.offset-int(n) : d.offset]
}

func (d *decoder) number(size uint64) uint64 {
	return readNumber(d.take(size), d.order)
}

func (d *decoder) block(lengthSize uint64) []byte {
	return d.take(d.number(lengthSize))
}

func (d *decoder) name() string {
	name := cString(d.data[d.offset:])
	d.take(uint64(len(name)) + 1)
	return string(name)
}

func (d *decoder) formats(set *Set, system string) {
	for n := d.number(4); n > 0; n-- {
		start := d.offset
		text := d.block(8)
		if d.err != nil {
			return
		}
		f, id, err := parseFormat(system, string(text), d.longSize)
		if err == nil {
			set.byID[id] = f
		} else if d.badFormat == nil {
			d.badFormat = fmt.Errorf("format at byte %d: %w", start, err)
		}
	}
}

// parseKernelStrings reads printk_formats, whose lines are like: 0xffffffff82a0 : "text\n"
func parseKernelStrings(text string) map[uint64]string {
	byAddress := map[uint64]string{}
	for line := range strings.Lines(text) {
		address, quoted, _ := strings.Cut(line, ` : "`)
		if addr, err := strconv.ParseUint(address, 0, 64); err == nil {
			byAddress[addr] = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(quoted), `"`), `\n`)
		}
	}
	return byAddress
}

// readNumber returns 0 unless b has the size of an integer.
func readNumber(b []byte, order binary.ByteOrder) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(order.Uint16(b))
	case 4:
		return uint64(order.Uint32(b))
	case 8:
		return order.Uint64(b)
	}
	return 0
}

func cString(b []byte) []byte {
	if end := bytes.IndexByte(b, 0); end >= 0 {
		return b[:end]
	}
	return b
}
