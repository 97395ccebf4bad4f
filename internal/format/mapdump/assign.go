package mapdump

import (
	"fmt"
	"strings"

	"github.com/cilium/ebpf/btf"
)

// Assign writes the value into one part of a data section's contents, which
// path names as C does: "limit", "config.ports[2]" or "config.ports[PORT_DNS]".
// An index may be an enumerator of types, which may be nil.
func (v Value) Assign(contents []byte, section *btf.Datasec, path string, types *btf.Spec) error {
	name, rest := cutName(path)
	member, found := findMember(Variables(section), name, 0)
	if !found {
		return fmt.Errorf("%s has no variable %q", section.Name, name)
	}
	for rest != "" {
		var err error
		walked := strings.TrimSuffix(path, rest)
		outer := member.Offset
		if rest[0] == '.' {
			name, rest = cutName(rest[1:])
			members := membersOf(member.Type)
			if members == nil {
				return fmt.Errorf("%s has no fields", walked)
			}
			member, found = findMember(members, name, 0)
			if !found {
				return noSuchField(walked, name, members)
			}
		} else {
			index, after, closed := strings.Cut(rest[1:], "]")
			if rest[0] != '[' || !closed {
				return fmt.Errorf("%q is not a name such as config.ports[2]", path)
			}
			rest = after
			member, err = element(member.Type, strings.TrimSpace(index), walked, types)
			if err != nil {
				return err
			}
		}
		member.Offset += outer
	}
	member.Name = ""
	if old, err := bytesOf(contents, int(member.Offset.Bytes()), member.Type, path); err == nil && member.BitfieldSize == 0 {
		clear(old)
	}
	return v.encodeMember(contents, member, path, 0)
}

// VariableOf returns the variable that a path for Assign starts with.
func VariableOf(path string) string {
	name, _ := cutName(path)
	return name
}

func cutName(path string) (name, rest string) {
	end := strings.IndexAny(path, ".[")
	if end < 0 {
		return path, ""
	}
	return path[:end], path[end:]
}

// element describes one element of an array as a member of it.
func element(typ btf.Type, index, name string, types *btf.Spec) (btf.Member, error) {
	array, isArray := btf.As[*btf.Array](typ)
	if !isArray {
		return btf.Member{}, fmt.Errorf("%s is not an array", name)
	}
	size, err := btf.Sizeof(array.Type)
	if err != nil {
		return btf.Member{}, fmt.Errorf("%s: %w", name, err)
	}
	value := Value{Kind: Scalar, Text: index}
	number, ok := value.number(nil)
	if !ok && types != nil {
		for candidate := range types.All() {
			if enum, isEnum := candidate.(*btf.Enum); isEnum && !ok {
				number, ok = value.number(enum)
			}
		}
	}
	if !ok || !number.IsUint64() || number.Uint64() >= uint64(array.Nelems) {
		return btf.Member{}, fmt.Errorf("%s has %d elements, so it has no element %s", name, array.Nelems, index)
	}
	return btf.Member{Type: array.Type, Offset: btf.Bits(8 * size * int(number.Uint64()))}, nil
}
