package bpfprog

import (
	"encoding/binary"
	"testing"

	"github.com/cilium/ebpf/btf"
)

var le = binary.LittleEndian

// sample describes a made-up program. Each function has 4 slots of bytecode.
type sample struct {
	id, btfID uint32
	name      string
	order     binary.ByteOrder
	code      []byte      // of each function; 16 no-ops if nil
	typeIDs   []uint32    // one for each function
	lines     [][3]uint32 // slot, offset in the joined code, number
}

const sampleBase = 0xffffffffc0001000

func (s sample) linear() linear {
	l := linear{order: s.order}
	if s.order == nil {
		l.order = le
	}
	if s.code == nil {
		s.code = []byte("\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90\x90")
	}
	add := func(array int, value any) { l.arrays[array], _ = binary.Append(l.arrays[array], l.order, value) }
	for i, typeID := range s.typeIDs {
		add(arrayJIT, s.code)
		add(arrayBytecode, []byte{0: 0xb7, 8: 0xb7, 16: 0xb7, 24: 0x95, 31: 0})
		add(arrayAddrs, sampleBase+uint64(i*len(s.code)))
		add(arrayFuncLens, uint32(len(s.code)))
		add(arrayTags, [8]byte{0xa0 + byte(i)})
		if typeID != 0 {
			add(arrayFuncInfo, [2]uint32{uint32(4 * i), typeID})
		}
	}
	for _, line := range s.lines {
		add(arrayLineInfo, [4]uint32{line[0], 1, 1, line[2] << 10})
		add(arrayLineAddrs, sampleBase+uint64(line[1]))
	}
	for i, layout := range arrayLayouts {
		l.order.PutUint32(l.raw[layout.count:], uint32(len(l.arrays[i])/layout.minRecord))
		if layout.recordSize != 0 {
			l.order.PutUint32(l.raw[layout.recordSize:], uint32(layout.minRecord))
		}
	}
	l.order.PutUint32(l.raw[infoID:], s.id)
	l.order.PutUint32(l.raw[infoBTFID:], s.btfID)
	l.raw[infoTag] = 0xee
	copy(l.raw[infoName:][:objNameLen-1], s.name)
	return l
}

func (s sample) section() []byte {
	l := s.linear()
	count, _ := binary.Append(nil, l.order, uint32(1))
	return l.appendTo(count, perfInfoSize)
}

// sampleBTF returns BTF for types, and the id of each.
func sampleBTF(t testing.TB, id uint32, order binary.ByteOrder, types ...btf.Type) (*BTF, []uint32) {
	t.Helper()
	var builder btf.Builder
	var ids []uint32
	for _, typ := range types {
		typeID, err := builder.Add(typ)
		must(t, err)
		ids = append(ids, uint32(typeID))
	}
	data, err := builder.Marshal(nil, &btf.MarshalOptions{Order: order})
	must(t, err)
	parsed, err := parseBTF(id, data)
	must(t, err)
	return parsed, ids
}

var intType = &btf.Int{Name: "int", Size: 4}

func function(name string) btf.Type {
	return &btf.Func{Name: name, Type: &btf.FuncProto{Return: intType}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
