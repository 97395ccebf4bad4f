package bpfprog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Offsets of the scalar fields of struct bpf_prog_info.
const (
	infoType          = 0
	infoID            = 4
	infoTag           = 8
	infoJITLen        = 16
	infoBytecodeLen   = 20
	infoLoadTime      = 40
	infoUID           = 48
	infoName          = 64
	infoGPL           = 84
	infoBTFID         = 128
	infoRunTime       = 192
	infoRunCount      = 200
	infoMisses        = 208
	infoVerifiedInsns = 216
	infoAttachBTFObj  = 220
	infoAttachBTFID   = 224

	// infoSize ends after the last field used. Newer kernels refuse padding
	// that is not zero, so it is left out.
	infoSize = 228
	// perfInfoSize holds every array, and every perf accepts it.
	perfInfoSize = 192

	// maxParts bounds a program's functions, and its maps. The kernel allows 256 and 64.
	maxParts = 4096

	objNameLen       = 16
	linearHeaderSize = 16
)

// The arrays of a program, numbered as in perf's bit mask.
const (
	arrayJIT = iota
	arrayBytecode
	arrayMapIDs
	arrayAddrs
	arrayFuncLens
	arrayFuncInfo
	arrayLineInfo
	arrayLineAddrs
	arrayTags
	numArrays
)

// arrayLayout says where bpf_prog_info describes an array.
type arrayLayout struct {
	name           string
	pointer, count int
	recordSize     int // where the size of a record is stored; 0 if it is always minRecord
	minRecord      int
}

var arrayLayouts = [numArrays]arrayLayout{
	arrayJIT:       {"JIT code", 24, infoJITLen, 0, 1},
	arrayBytecode:  {"bytecode", 32, infoBytecodeLen, 0, 1},
	arrayMapIDs:    {"map ids", 56, 52, 0, 4},
	arrayAddrs:     {"function addresses", 112, 104, 0, 8},
	arrayFuncLens:  {"function lengths", 120, 108, 0, 4},
	arrayFuncInfo:  {"function info", 136, 144, 132, 8},
	arrayLineInfo:  {"line info", 152, 148, 172, 16},
	arrayLineAddrs: {"JIT line info", 160, 168, 176, 8},
	arrayTags:      {"tags", 184, 180, 0, 8},
}

// linear is a bpf_prog_info with the arrays that it points to.
type linear struct {
	order  binary.ByteOrder
	raw    [infoSize]byte // zero past what the source had
	arrays [numArrays][]byte
	hidden bool
}

var errTruncated = errors.New("truncated")

func (l *linear) u32(offset int) uint32 { return l.order.Uint32(l.raw[offset:]) }

func (l *linear) recordSize(array int) int {
	layout := &arrayLayouts[array]
	if layout.recordSize == 0 {
		return layout.minRecord
	}
	return int(l.u32(layout.recordSize))
}

// claimedSize returns the size in bytes that the info gives for an array.
func (l *linear) claimedSize(array int) uint64 {
	return uint64(l.u32(arrayLayouts[array].count)) * uint64(l.recordSize(array))
}

// count returns the number of records that are really present.
func (l *linear) count(array int) int {
	if len(l.arrays[array]) == 0 {
		return 0
	}
	return len(l.arrays[array]) / l.recordSize(array)
}

func (l *linear) record(array, i int) []byte {
	size := l.recordSize(array)
	return l.arrays[array][i*size:][:size]
}

// parseLinear reads one program in perf's linear form and returns the rest of
// b. The result refers to b.
func parseLinear(b []byte, order binary.ByteOrder) (l linear, rest []byte, err error) {
	if len(b) < linearHeaderSize {
		return l, nil, errTruncated
	}
	infoLen, dataLen, present := uint64(order.Uint32(b)), uint64(order.Uint32(b[4:])), order.Uint64(b[8:])
	b = b[linearHeaderSize:]
	if infoLen+dataLen > uint64(len(b)) {
		return l, nil, fmt.Errorf("claims %d bytes, but %d remain", infoLen+dataLen, len(b))
	}
	if infoLen < infoJITLen {
		return l, nil, fmt.Errorf("its info has only %d bytes", infoLen)
	}
	l.order = order
	copy(l.raw[:], b[:infoLen])
	data := b[infoLen:][:dataLen]
	for i, layout := range arrayLayouts {
		offset, size := order.Uint64(l.raw[layout.pointer:]), l.claimedSize(i)
		switch {
		case present&(1<<i) == 0 || size == 0:
		case offset > math.MaxUint32:
			// The kernel nulled the pointer, and perf subtracted its buffer's address from that.
		case offset > dataLen || size > dataLen-offset:
			return l, nil, fmt.Errorf("its %s (%d bytes at %d) lie outside its %d bytes", layout.name, size, offset, dataLen)
		case l.recordSize(i) < layout.minRecord:
			return l, nil, fmt.Errorf("its %s has records of only %d bytes", layout.name, l.recordSize(i))
		default:
			l.arrays[i] = data[offset : offset+size : offset+size]
		}
	}
	if n := max(l.count(arrayFuncLens), l.count(arrayFuncInfo), l.count(arrayMapIDs)); n > maxParts {
		return l, nil, fmt.Errorf("it has %d functions or maps; the limit is %d", n, maxParts)
	}
	l.dropUnfilled()
	return l, b[infoLen+dataLen:], nil
}

// dropUnfilled removes the arrays that the kernel counted but did not fill in.
func (l *linear) dropUnfilled() {
	for _, array := range []int{arrayJIT, arrayBytecode, arrayAddrs, arrayFuncLens, arrayLineAddrs} {
		if !slices.ContainsFunc(l.arrays[array], func(b byte) bool { return b != 0 }) {
			l.arrays[array] = nil
		}
	}
	l.hidden = l.u32(infoJITLen) != 0 && l.arrays[arrayJIT] == nil && l.arrays[arrayAddrs] == nil
}

// appendTo appends the linear form with the first infoLen bytes of the info.
func (l *linear) appendTo(b []byte, infoLen int) []byte {
	var header [linearHeaderSize]byte
	info := l.raw
	var present uint64
	dataLen := 0
	for i, array := range l.arrays {
		layout := &arrayLayouts[i]
		l.order.PutUint64(info[layout.pointer:], 0)
		if len(array) > 0 {
			present |= 1 << i
			l.order.PutUint64(info[layout.pointer:], uint64(dataLen))
			dataLen += align8(len(array))
		} else if i != arrayJIT && i != arrayBytecode {
			// perf follows some pointers without looking at the mask.
			l.order.PutUint32(info[layout.count:], 0)
		}
	}
	l.order.PutUint32(header[:], uint32(infoLen))
	l.order.PutUint32(header[4:], uint32(dataLen))
	l.order.PutUint64(header[8:], present)
	b = slices.Grow(b, len(header)+infoLen+dataLen)
	b = append(append(b, header[:]...), info[:infoLen]...)
	var padding [8]byte
	for _, array := range l.arrays {
		b = append(append(b, array...), padding[:align8(len(array))-len(array)]...)
	}
	return b
}

// AppendInfoEntry appends the program as one entry of perf's BPF_PROG_INFO
// section, which is a 32-bit count followed by such entries.
func (p *Program) AppendInfoEntry(b []byte) []byte { return p.info.appendTo(b, perfInfoSize) }

func align8(n int) int { return (n + 7) &^ 7 }

func cString(b []byte) string {
	b, _, _ = bytes.Cut(b, []byte{0})
	return string(b)
}
