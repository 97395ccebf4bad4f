package bpfprog

import (
	"encoding/binary"
	"testing"

	"github.com/cilium/ebpf/btf"
)

func TestFullMapName(t *testing.T) {
	section := &btf.Datasec{Name: ".maps"}
	for _, name := range []string{"connections_by_address", "sessions_in_use_v4", "sessions_in_use_v6"} {
		section.Vars = append(section.Vars, btf.VarSecinfo{Type: &btf.Var{Name: name, Type: intType}})
	}
	types, _ := sampleBTF(t, 1, le, section)
	for short, want := range map[string]string{
		"connections_by_": "connections_by_address", "sessions_in_use": "sessions_in_use", "connections": "connections",
	} {
		if got := types.fullMapName(mapDeclaration{name: short}); got != want {
			t.Errorf("%s became %s, want %s", short, got, want)
		}
	}
}

func TestMapsWhoseCutNamesAreEqual(t *testing.T) {
	const hash, ring = 1, 27
	u32, u64 := &btf.Int{Name: "u32", Size: 4}, &btf.Int{Name: "u64", Size: 8}
	section := &btf.Datasec{Name: ".maps", Size: 64}
	declare := func(name string, mapType uint32, value btf.Type) {
		fields := &btf.Struct{Size: 16, Members: []btf.Member{
			{Name: "type", Type: &btf.Pointer{Target: &btf.Array{Index: u32, Type: u32, Nelems: mapType}}},
			{Name: "value", Type: &btf.Pointer{Target: value}, Offset: 64},
		}}
		section.Vars = append(section.Vars, btf.VarSecinfo{Type: &btf.Var{Name: name, Type: fields}, Offset: uint32(16 * len(section.Vars)), Size: 16})
	}
	declare("connection_table_events", ring, u32)
	declare("connection_table_narrow", hash, u32)
	declare("connection_table_wide", hash, u64)
	builder, err := btf.NewBuilder([]btf.Type{u32, u64, section}, nil) // their ids are 1, 2 and 3
	must(t, err)
	raw, err := builder.Marshal(nil, nil)
	must(t, err)
	types, err := parseBTF(1, raw)
	must(t, err)
	const cut = "connection_tabl"
	for want, loaded := range map[string]mapDeclaration{
		"connection_table_events": {name: cut, mapType: ring},
		"connection_table_wide":   {name: cut, mapType: hash, value: 2},
		cut:                       {name: cut, mapType: hash},
	} {
		if got := types.fullMapName(loaded); got != want {
			t.Errorf("%+v is called %s, want %s", loaded, got, want)
		}
	}
}

func TestCallIntoTheMiddleOfASymbolHasNoName(t *testing.T) {
	p := &Program{Order: binary.LittleEndian, Bytecode: []byte{0x85, 0, 0, 0, 0x10, 0x02, 0, 0}}
	p.nameCallees(KernelSymbols{CallBase: 0x1000, NameAt: func(uint64) (string, bool) { return "neighbour", false }}, "amd64", nil)
	for in := range p.Insns() {
		if name := p.Callee(in); name != "" {
			t.Errorf("it calls %s", name)
		}
	}
}
