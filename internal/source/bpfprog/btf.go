package bpfprog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
)

// BTF is one BTF object. Source lines need only its strings; types are indexed
// when first asked for. Lookups in a nil or damaged object find nothing.
//
// The decoder of cilium/ebpf is not used because a report needs a few names
// from each of thousands of objects, some of them newer than that library.
type BTF struct {
	ID uint32

	data           string
	order          binary.ByteOrder
	types, strings string
	base           *BTF // what a kernel module's BTF continues
	inKernel       bool // it describes the kernel or a module

	indexOnce sync.Once
	offsets   []uint32 // of each type in types
}

const (
	btfHeaderSize = 24
	btfTypeSize   = 12
)

type btfKind uint8

const (
	kindInt btfKind = iota + 1
	kindPtr
	kindArray
	kindStruct
	kindUnion
	kindEnum
	kindFwd
	kindTypedef
	kindVolatile
	kindConst
	kindRestrict
	kindFunc
	kindFuncProto
	kindVar
	kindDatasec
	kindFloat
	kindDeclTag
	kindTypeTag
	kindEnum64
	kindLocParam
	kindLocProto
	kindLocsec
)

// btfTail gives, for each kind, the bytes that follow a type: once, and for each member.
var btfTail = [...]struct{ fixed, member int }{
	kindInt: {4, 0}, kindArray: {12, 0}, kindStruct: {0, 12}, kindUnion: {0, 12}, kindEnum: {0, 8},
	kindFuncProto: {0, 8}, kindVar: {4, 0}, kindDatasec: {0, 12}, kindDeclTag: {4, 0}, kindEnum64: {0, 12},
	kindLocParam: {4, 4}, kindLocProto: {0, 4}, kindLocsec: {0, 12},
}

// btfType is a decoded struct btf_type. Its kind is 0 for void and for what cannot be found.
type btfType struct {
	kind    btfKind
	flag    bool
	name    string
	members int
	ref     uint32 // a type id or a size, by kind
	tail    string
}

// parseBTF checks the header and copies data.
func parseBTF(id uint32, data []byte) (*BTF, error) {
	if len(data) < btfHeaderSize {
		return nil, errTruncated
	}
	b := &BTF{ID: id}
	switch {
	case data[0] == 0x9f && data[1] == 0xeb:
		b.order = binary.LittleEndian
	case data[0] == 0xeb && data[1] == 0x9f:
		b.order = binary.BigEndian
	default:
		return nil, errors.New("it does not start with the BTF magic number")
	}
	b.data = string(data)
	for i, section := range []*string{&b.types, &b.strings} {
		start := uint64(b.order.Uint32(data[4:])) + uint64(b.order.Uint32(data[8+8*i:]))
		end := start + uint64(b.order.Uint32(data[12+8*i:]))
		if end > uint64(len(data)) {
			return nil, fmt.Errorf("a section ends at %d, past its %d bytes", end, len(data))
		}
		*section = b.data[start:end]
	}
	return b, nil
}

// AppendEntry appends the object as one entry of perf's BPF_BTF section, which
// is a 32-bit count followed by such entries.
func (b *BTF) AppendEntry(dst []byte) []byte {
	var header [8]byte
	b.order.PutUint32(header[:], b.ID)
	b.order.PutUint32(header[4:], uint32(len(b.data)))
	return append(append(dst, header[:]...), b.data...)
}

func (b *BTF) u32(s string, offset int) uint32 {
	v := uint32(s[offset]) | uint32(s[offset+1])<<8 | uint32(s[offset+2])<<16 | uint32(s[offset+3])<<24
	if b.order == binary.BigEndian {
		return v<<24 | v<<8&0xff0000 | v>>8&0xff00 | v>>24
	}
	return v
}

func (b *BTF) str(offset uint32) string {
	if b.base != nil {
		if uint64(offset) < uint64(len(b.base.strings)) {
			return b.base.str(offset)
		}
		offset -= uint32(len(b.base.strings))
	}
	if uint64(offset) >= uint64(len(b.strings)) {
		return ""
	}
	s, _, _ := strings.Cut(b.strings[offset:], "\x00")
	return s
}

// index returns the offsets of the types. It stops at a kind of unknown size.
func (b *BTF) index() []uint32 {
	b.indexOnce.Do(func() {
		for at := 0; at+btfTypeSize <= len(b.types); {
			info := b.u32(b.types, at+4)
			kind := int(info >> 24 & 0x7f)
			if kind == 0 || kind >= len(btfTail) {
				return
			}
			end := at + btfTypeSize + btfTail[kind].fixed + btfTail[kind].member*int(info&0xffffff)
			if end > len(b.types) {
				return
			}
			b.offsets = append(b.offsets, uint32(at))
			at = end
		}
	})
	return b.offsets
}

func (b *BTF) typeByID(id uint32) btfType {
	if b == nil || id == 0 {
		return btfType{}
	}
	if b.base != nil {
		baseTypes := uint32(len(b.base.index()))
		if id <= baseTypes {
			return b.base.typeByID(id)
		}
		id -= baseTypes
	}
	offsets := b.index()
	if uint64(id) > uint64(len(offsets)) {
		return btfType{}
	}
	s := b.types[offsets[id-1]:]
	info := b.u32(s, 4)
	return btfType{
		kind:    btfKind(info >> 24 & 0x7f),
		flag:    info>>31 != 0,
		name:    b.str(b.u32(s, 0)),
		members: int(info & 0xffffff),
		ref:     b.u32(s, 8),
		tail:    s[btfTypeSize:],
	}
}

func (b *BTF) funcName(id uint32) string {
	if t := b.typeByID(id); t.kind == kindFunc {
		return t.name
	}
	return ""
}

// sectionVariables yields the variables of a data section, each with the id of its type.
func (b *BTF) sectionVariables(section btfType) iter.Seq2[Variable, uint32] {
	return func(yield func(Variable, uint32) bool) {
		for i := 0; section.kind == kindDatasec && i < section.members; i++ {
			at := i * btfTail[kindDatasec].member
			v := b.typeByID(b.u32(section.tail, at))
			if v.kind == kindVar && !yield(Variable{v.name, b.u32(section.tail, at+4), b.u32(section.tail, at+8)}, v.ref) {
				return
			}
		}
	}
}

// variables returns the variables of a data section.
func (b *BTF) variables(section btfType) (vars []Variable) {
	for v := range b.sectionVariables(section) {
		vars = append(vars, v)
	}
	return vars
}

// section returns the data section with the given name.
func (b *BTF) section(name string) btfType {
	if b == nil {
		return btfType{}
	}
	// Compilers put the sections last.
	for id := uint32(len(b.index())); id > 0; id-- {
		if t := b.typeByID(id); t.kind == kindDatasec && t.name == name {
			return t
		}
	}
	return btfType{}
}
