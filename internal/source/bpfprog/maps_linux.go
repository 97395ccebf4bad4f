package bpfprog

import (
	"slices"
	"strings"

	"github.com/cilium/ebpf"
)

const (
	// maxCachedMaps bounds the cache of a recorder that runs for ever.
	maxCachedMaps = 4096
	// maxTailCallSlots bounds the lookups spent on one program array.
	maxTailCallSlots = 1024
)

// mapInfo is what does not change about a map.
type mapInfo struct {
	Map
	variables []Variable // all of them
}

// describeMaps names a program's maps and the global variables that it uses.
func (f *Fetcher) describeMaps(p *Program) {
	if len(p.Maps) == 0 {
		return
	}
	variables := map[uint32][]Variable{}
	for i := range p.Maps {
		m := &p.Maps[i]
		info := f.mapInfo(m.ID, p.btf)
		*m, variables[m.ID] = info.Map, info.variables
		if m.Type == mapTypeProgArray {
			m.TailCalls, _ = f.readTailCalls(m.ID, m.MaxEntries, nil)
		}
	}
	for in := range p.Insns() {
		id, offset, ok := in.MapValueRef()
		if !ok {
			continue
		}
		m := p.Map(id)
		i := slices.IndexFunc(variables[id], func(v Variable) bool { return v.holds(offset) })
		if i >= 0 && !slices.Contains(m.Variables, variables[id][i]) {
			m.Variables = append(m.Variables, variables[id][i])
		}
	}
}

func (f *Fetcher) mapInfo(id uint32, programBTF *BTF) mapInfo {
	if info, ok := f.maps[id]; ok {
		return info
	}
	open, err := ebpf.NewMapFromID(ebpf.MapID(id))
	if err != nil {
		return mapInfo{Map: Map{ID: id}}
	}
	defer open.Close()
	var raw [80]byte // struct bpf_map_info, whose type ids ebpf.MapInfo lacks
	if objectInfo(open.FD(), raw[:]) != nil {
		return mapInfo{Map: Map{ID: id}}
	}
	info := mapInfo{Map: Map{
		ID:         id,
		Type:       MapType(native.Uint32(raw[0:])),
		KeySize:    native.Uint32(raw[8:]),
		ValueSize:  native.Uint32(raw[12:]),
		MaxEntries: native.Uint32(raw[16:]),
		Name:       cString(raw[24:][:objNameLen]),
		Memory:     memoryOf(open),
	}}
	btfID, keyType, valueType := native.Uint32(raw[64:]), native.Uint32(raw[68:]), native.Uint32(raw[72:])
	loaded := mapDeclaration{name: info.Name, mapType: info.Type}
	if programBTF != nil && btfID == programBTF.ID {
		loaded.key, loaded.value = keyType, valueType
	}
	info.Name = programBTF.fullMapName(loaded)
	// Only an array of one element can hold global data.
	if valueType != 0 && info.MaxEntries == 1 {
		btf := f.anyBTF(btfID)
		info.variables = btf.variables(btf.typeByID(valueType))
	}
	if len(f.maps) >= maxCachedMaps {
		clear(f.maps)
	}
	setIn(&f.maps, id, info)
	return info
}

// readTailCalls reads a program array. It takes names from known where it can.
func (f *Fetcher) readTailCalls(mapID, slots uint32, known []TailCall) (calls []TailCall, err error) {
	names := map[uint32]string{}
	for _, c := range known {
		names[c.ProgID] = c.Name
	}
	array, err := ebpf.NewMapFromID(ebpf.MapID(mapID))
	if err != nil {
		return nil, err
	}
	defer array.Close()
	for slot := range min(slots, maxTailCallSlots) {
		var id uint32
		if array.Lookup(&slot, &id) != nil {
			continue // empty
		}
		if _, ok := names[id]; !ok {
			names[id] = f.programName(id)
		}
		calls = append(calls, TailCall{Slot: slot, ProgID: id, Name: names[id]})
	}
	return calls, nil
}

// readMapMemory returns the bytes that a map takes now, or 0.
func readMapMemory(id uint32) uint64 {
	open, err := ebpf.NewMapFromID(ebpf.MapID(id))
	if err != nil {
		return 0
	}
	defer open.Close()
	return memoryOf(open)
}

func memoryOf(m *ebpf.Map) uint64 {
	info, err := m.Info()
	if err != nil {
		return 0
	}
	bytes, _ := info.Memlock()
	return bytes
}

// programName returns the full name of a loaded program, or "".
func (f *Fetcher) programName(id uint32) string {
	if w := f.watch.programs[id]; w != nil {
		return w.name
	}
	var name string
	_ = withProgram(id, func(fd int) error { // a program that has gone has no name
		l, err := readLinear(fd)
		if err == nil {
			p := newProgram(l)
			p.bind(f.anyBTF(p.BTFID))
			name = strings.Clone(p.Name)
		}
		return err
	})
	return name
}
