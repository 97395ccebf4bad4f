package mapdump

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf/btf"
)

// Encode writes the datum into out, which has the size of the type and holds
// what fields keep if they are left out. The type is nil for a map without BTF.
// Errors call the datum by name.
func (d Datum) Encode(out []byte, typ btf.Type, name string) error {
	if d.Formatted.Kind == Absent || !described(typ) {
		return d.Value.Encode(out, typ, name)
	}
	// Hex is exact, but field names are right when the type has changed since the dump.
	if len(d.Text) == len(out) {
		both := []byte(d.Text)
		if d.Formatted.Encode(both, typ, name) == nil && string(both) == d.Text {
			copy(out, both)
			return nil
		}
	}
	return d.Formatted.Encode(out, typ, name)
}

func described(typ btf.Type) bool {
	_, void := typ.(*btf.Void)
	return typ != nil && !void
}

// Encode is Datum.Encode for a value that was written once.
func (v Value) Encode(out []byte, typ btf.Type, name string) error {
	if v.Kind == Bytes {
		if len(v.Text) != len(out) {
			return fmt.Errorf("%s has %d bytes, but must have %d", name, len(v.Text), len(out))
		}
		copy(out, v.Text)
		return nil
	}
	if !described(typ) {
		if v.Kind == Record {
			return fmt.Errorf("%s has no BTF type in the object, so give its %d bytes in hex", name, len(out))
		}
		return v.encodeUntyped(out, name)
	}
	return v.encode(out, typ, name, 0)
}

func (v Value) encodeUntyped(out []byte, name string) error {
	if v.Kind == List {
		return v.encodeArray(out, &btf.Array{Type: &btf.Int{Size: 1}, Nelems: uint32(len(out))}, name, 0)
	}
	return v.encodeScalar(out, &btf.Int{Size: uint32(len(out))}, 0, 8*len(out), name)
}

func (v Value) encode(out []byte, typ btf.Type, name string, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("the type of %s is nested more than %d deep", name, maxDepth)
	}
	switch typ := btf.UnderlyingType(typ).(type) {
	case *btf.Struct:
		return v.encodeMembers(out, typ.Members, name, depth)
	case *btf.Union:
		return v.encodeUnion(out, typ.Members, name, depth)
	case *btf.Array:
		return v.encodeArray(out, typ, name, depth)
	case *btf.Datasec:
		return v.encodeSection(out, typ, name, depth)
	default:
		return v.encodeScalar(out, typ, 0, 8*len(out), name)
	}
}

func (v Value) encodeArray(out []byte, array *btf.Array, name string, depth int) error {
	count := int(array.Nelems)
	size := len(out) / max(count, 1)
	if v.Kind == Scalar {
		return v.encodeText(out, array, name)
	}
	if v.Kind != List {
		return fmt.Errorf("%s is an array of %d, so give a list", name, count)
	}
	if len(v.Items) > count {
		return fmt.Errorf("%s has %d elements, but holds only %d", name, len(v.Items), count)
	}
	for i, item := range v.Items {
		if err := item.encode(out[i*size:(i+1)*size], array.Type, name, depth+1); err != nil {
			return fmt.Errorf("%w (element %d)", err, i)
		}
	}
	return nil
}

// encodeText fills an array from a string or an address.
func (v Value) encodeText(out []byte, array *btf.Array, name string) error {
	element, isInt := btf.As[*btf.Int](array.Type)
	isChar := isInt && element.Size == 1 && btf.QualifiedType(array.Type).TypeName() == "char"
	if !isChar && encodeAddress(out, v.Text) {
		return nil
	}
	if !isInt || element.Size != 1 || !isChar && !v.Quoted {
		return fmt.Errorf("%s is an array of %d, so give a list", name, array.Nelems)
	}
	if v.Text == "null" && !v.Quoted {
		return fmt.Errorf("%s takes a string, not null", name)
	}
	if len(v.Text) > len(out) {
		return fmt.Errorf("%s has %d characters, but holds only %d", name, len(v.Text), len(out))
	}
	copy(out, v.Text+"\x00")
	return nil
}

func (v Value) encodeMembers(out []byte, members []btf.Member, name string, depth int) error {
	if v.Kind == Scalar && encodeAddress(out, v.Text) { // as for struct in6_addr
		return nil
	}
	return v.eachMember(members, name, func(field Value, member btf.Member) error {
		return field.encodeMember(out, member, name, depth)
	})
}

// encodeUnion combines the members' bits. A dump has every member, and one who
// edits it changes only one.
func (v Value) encodeUnion(out []byte, members []btf.Member, name string, depth int) error {
	if v.Kind != Record {
		return v.encodeMembers(out, members, name, depth)
	}
	clear(out)
	scratch := make([]byte, len(out))
	return v.eachMember(members, name, func(field Value, member btf.Member) error {
		// A dump shows any other byte than 0 as true, so the other members know better.
		if field.Text == "true" && len(v.Items) > 1 && len(bytes.Trim(out, "\x00")) > 0 {
			return nil
		}
		clear(scratch)
		err := field.encodeMember(scratch, member, name, depth)
		for i, b := range scratch {
			out[i] |= b
		}
		return err
	})
}

// eachMember pairs the fields of a Record with the members of its type.
func (v Value) eachMember(members []btf.Member, name string, visit func(Value, btf.Member) error) error {
	if v.Kind != Record {
		return fmt.Errorf("%s has the fields %s, so give them in braces", name, memberNames(members))
	}
	anonymous := members
	for _, field := range v.Items {
		member, found := findMember(members, field.Name, 0)
		if field.Name == "" {
			index := slices.IndexFunc(anonymous, func(m btf.Member) bool { return m.Name == "" })
			found = index >= 0
			if found {
				member = anonymous[index]
				anonymous = anonymous[index+1:]
			}
		}
		if !found {
			return noSuchField(name, field.Name, members)
		}
		if err := visit(field, member); err != nil {
			return err
		}
	}
	return nil
}

func noSuchField(name, field string, members []btf.Member) error {
	return fmt.Errorf("%s has no field %q; its fields are %s", name, field, memberNames(members))
}

func (v Value) encodeMember(out []byte, member btf.Member, name string, depth int) error {
	if member.Name != "" {
		name += "." + member.Name
	}
	if member.BitfieldSize > 0 {
		return v.encodeScalar(out, btf.UnderlyingType(member.Type), int(member.Offset), int(member.BitfieldSize), name)
	}
	part, err := bytesOf(out, int(member.Offset.Bytes()), member.Type, name)
	if err != nil {
		return err
	}
	return v.encode(part, member.Type, name, depth+1)
}

// bytesOf returns the part of out that a value of a type takes at an offset.
func bytesOf(out []byte, offset int, typ btf.Type, name string) ([]byte, error) {
	size, err := btf.Sizeof(typ)
	if err != nil || offset+size > len(out) {
		return nil, fmt.Errorf("the object's BTF gives %s a size that does not fit", name)
	}
	return out[offset : offset+size], nil
}

func membersOf(typ btf.Type) []btf.Member {
	switch typ := btf.UnderlyingType(typ).(type) {
	case *btf.Struct:
		return typ.Members
	case *btf.Union:
		return typ.Members
	}
	return nil
}

// findMember also looks inside anonymous members, as C does.
func findMember(members []btf.Member, name string, depth int) (btf.Member, bool) {
	for _, member := range members {
		if member.Name == name {
			return member, true
		}
		if member.Name != "" || depth > maxDepth {
			continue
		}
		if inner, found := findMember(membersOf(member.Type), name, depth+1); found {
			inner.Offset += member.Offset
			return inner, true
		}
	}
	return btf.Member{}, false
}

func memberNames(members []btf.Member) string {
	var names []string
	var add func(members []btf.Member, depth int)
	add = func(members []btf.Member, depth int) {
		for _, member := range members {
			if member.Name != "" {
				names = append(names, member.Name)
			} else if depth < maxDepth {
				add(membersOf(member.Type), depth+1)
			}
		}
	}
	add(members, 0)
	return strings.Join(names, ", ")
}

// Variables returns the variables of a data section, as if it were a struct.
func Variables(section *btf.Datasec) []btf.Member {
	var members []btf.Member
	for _, info := range section.Vars {
		if variable, ok := info.Type.(*btf.Var); ok {
			members = append(members, btf.Member{Name: variable.Name, Type: variable.Type, Offset: btf.Bits(8 * info.Offset)})
		}
	}
	return members
}

// encodeSection takes bpftool's {".data": [{"a": 1}, {"b": 2}]}, and also {"a": 1, "b": 2}.
func (v Value) encodeSection(out []byte, section *btf.Datasec, name string, depth int) error {
	variables := []Value{v}
	if list := v.field(section.Name); list.Kind == List {
		variables = list.Items
	}
	members := Variables(section)
	for _, variable := range variables {
		if err := variable.encodeMembers(out, members, name, depth); err != nil {
			return err
		}
	}
	return nil
}
