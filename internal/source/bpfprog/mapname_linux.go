package bpfprog

import (
	"slices"
	"strings"
)

// mapDeclaration is what tells maps apart. Sizes are not part of it, because
// loaders often change them. A zero field is unknown.
type mapDeclaration struct {
	name       string
	mapType    MapType
	key, value uint32 // type ids
}

// fullMapName restores a name that the kernel cut, if only one map in the source fits.
func (b *BTF) fullMapName(loaded mapDeclaration) string {
	if len(loaded.name) < objNameLen-1 {
		return loaded.name
	}
	var fits []mapDeclaration
	for v, typeID := range b.sectionVariables(b.section(".maps")) {
		if strings.HasPrefix(v.Name, loaded.name) {
			fits = append(fits, b.declaration(v.Name, typeID))
		}
	}
	if len(fits) > 1 {
		differ := func(a, b uint32) bool { return a != 0 && b != 0 && a != b }
		fits = slices.DeleteFunc(fits, func(d mapDeclaration) bool {
			return differ(uint32(d.mapType), uint32(loaded.mapType)) || differ(d.key, loaded.key) || differ(d.value, loaded.value)
		})
	}
	if len(fits) != 1 {
		return loaded.name
	}
	return strings.Clone(fits[0].name)
}

// declaration reads libbpf's form: a struct of pointers, in which a number is
// the length of the array that is pointed to.
func (b *BTF) declaration(name string, typeID uint32) mapDeclaration {
	d, fields := mapDeclaration{name: name}, b.typeByID(typeID)
	for i := 0; fields.kind == kindStruct && i < fields.members; i++ {
		at := i * btfTail[kindStruct].member
		pointer := b.typeByID(b.u32(fields.tail, at+4))
		if pointer.kind != kindPtr {
			continue
		}
		switch b.str(b.u32(fields.tail, at)) {
		case "type":
			if array := b.typeByID(pointer.ref); array.kind == kindArray {
				d.mapType = MapType(b.u32(array.tail, 8))
			}
		case "key":
			d.key = pointer.ref
		case "value":
			d.value = pointer.ref
		}
	}
	return d
}
