package testrun

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/format/mapdump"
)

// A fill is what a user's file puts into one map, ready for the kernel.
type fill struct {
	source string // names the file in errors
	spec   *ebpf.MapSpec
	count  int
	keys   []byte
	end    uint32 // of an array: one past its highest key
	// values has each entry's value; for a per-CPU map, one for every possible CPU, padded to 8 bytes.
	values []byte
	// targets stands in for values in a program array or a map of maps.
	targets []target
}

// A target is a program or a map of the object, by name, or an inner map of its own.
type target struct {
	name  string
	inner *fill
}

// Dump is the text of a file of map entries.
type Dump struct {
	Path, Text string
}

// InnerDumps finds the entries of inner maps, which a dump of a map of maps names only by id.
// For an id that it does not know, the inner map is empty.
type InnerDumps func(id uint32) (Dump, bool)

func holdsData(t ebpf.MapType) bool {
	return slices.Contains([]ebpf.MapType{
		ebpf.Hash, ebpf.Array, ebpf.LRUHash, ebpf.LPMTrie, ebpf.Queue, ebpf.Stack, ebpf.BloomFilter,
		ebpf.DevMap, ebpf.DevMapHash, ebpf.CPUMap,
	}, t) || isPerCPU(t)
}

func isPerCPU(t ebpf.MapType) bool {
	return t == ebpf.PerCPUArray || t == ebpf.PerCPUHash || t == ebpf.LRUCPUHash
}

func holdsObjects(t ebpf.MapType) bool {
	return t == ebpf.ProgramArray || t == ebpf.ArrayOfMaps || t == ebpf.HashOfMaps
}

func isIndexed(t ebpf.MapType) bool {
	return t == ebpf.Array || t == ebpf.PerCPUArray || t == ebpf.ProgramArray || t == ebpf.ArrayOfMaps
}

// Fill checks a dump against a map, and puts its entries there at each load.
func (o *Object) Fill(name string, dump Dump, inner InnerDumps) error {
	spec := o.spec.Maps[name]
	if isSection(spec) {
		return fillSection(spec, dump)
	}
	if o.fills[name] == nil {
		o.fills[name] = &fill{spec: spec}
	}
	f := o.fills[name]
	f.source = dump.Path
	return mapdump.Parse(dump.Text, func(entry mapdump.Entry) error {
		if o.unsized[name] {
			spec.MaxEntries = max(spec.MaxEntries, 2*uint32(f.count))
		}
		return o.add(f, entry, inner)
	})
}

func fillSection(spec *ebpf.MapSpec, dump Dump) error {
	contents, err := sectionContents(spec)
	if err != nil {
		return err
	}
	return mapdump.Parse(dump.Text, func(entry mapdump.Entry) error {
		return atLine(entry, entry.Values[0].Encode(contents, spec.Value, "value"))
	})
}

func atLine(entry mapdump.Entry, err error) error {
	if err != nil {
		return fmt.Errorf("line %d: %w", entry.Line, err)
	}
	return nil
}

func (o *Object) add(f *fill, entry mapdump.Entry, inner InnerDumps) error {
	spec := f.spec
	if !holdsData(spec.Type) && !holdsObjects(spec.Type) {
		return fmt.Errorf("a map of the type %v cannot be filled from a file", spec.Type)
	}
	key, err := encodeKey(spec, entry)
	if err != nil {
		return atLine(entry, err)
	}
	if f.count >= int(spec.MaxEntries) && !isIndexed(spec.Type) && spec.Type != ebpf.BloomFilter {
		return atLine(entry, fmt.Errorf("there are more entries than the map's %d", spec.MaxEntries))
	}
	if entry.PerCPU && !isPerCPU(spec.Type) {
		return atLine(entry, errors.New("the entry has a value for each CPU, but the map is not per CPU"))
	}
	if holdsObjects(spec.Type) {
		found, err := o.findTarget(f, entry.Values[0].Value, inner)
		if err != nil {
			return atLine(entry, err)
		}
		f.targets = append(f.targets, found)
	} else {
		value, err := encodeValues(spec, entry)
		if err != nil {
			return atLine(entry, err)
		}
		// Most of a large array's dump is what a new array holds anyway.
		if isIndexed(spec.Type) && isZero(value) && binary.NativeEndian.Uint32(key) >= f.end {
			return nil
		}
		f.values = append(f.values, value...)
	}
	f.keys = append(f.keys, key...)
	f.count++
	if isIndexed(spec.Type) {
		f.end = max(f.end, binary.NativeEndian.Uint32(key)+1)
	}
	return nil
}

func encodeKey(spec *ebpf.MapSpec, entry mapdump.Entry) ([]byte, error) {
	if spec.KeySize == 0 && entry.Key.Kind == mapdump.Absent {
		return nil, nil
	}
	if entry.Key.Kind == mapdump.Absent {
		return nil, errors.New("the entry has no key")
	}
	key := make([]byte, spec.KeySize)
	if err := entry.Key.Encode(key, spec.Key, "key"); err != nil {
		return nil, err
	}
	if isIndexed(spec.Type) && len(key) != 4 {
		return nil, fmt.Errorf("the object gives an array keys of %d bytes", len(key))
	}
	if isIndexed(spec.Type) && binary.NativeEndian.Uint32(key) >= spec.MaxEntries {
		return nil, fmt.Errorf("key %d is past the end of the array, which has %d entries", binary.NativeEndian.Uint32(key), spec.MaxEntries)
	}
	return key, nil
}

// encodeValues gives CPUs that the dump's machine lacked the values of its own, in turn.
func encodeValues(spec *ebpf.MapSpec, entry mapdump.Entry) ([]byte, error) {
	size := int(spec.ValueSize)
	stride := size
	cpus := 1
	if isPerCPU(spec.Type) {
		var err error
		stride = (size + 7) &^ 7
		cpus, err = ebpf.PossibleCPU()
		if err != nil {
			return nil, err
		}
	}
	values := make([]byte, stride*max(cpus, len(entry.Values)))
	for cpu := range len(values) / max(stride, 1) {
		value := entry.Values[cpu%len(entry.Values)]
		if value.Kind == mapdump.Absent {
			continue
		}
		if err := value.Encode(values[cpu*stride:][:size], spec.Value, "value"); err != nil {
			return nil, err
		}
	}
	return values[:stride*cpus], nil
}

func (o *Object) findTarget(f *fill, value mapdump.Value, dumps InnerDumps) (target, error) {
	id, isID := idOf(value)
	if f.spec.Type == ebpf.ProgramArray {
		if value.Kind == mapdump.Scalar && o.spec.Programs[value.Text] != nil {
			return target{name: value.Text}, nil
		}
		if isID {
			return target{}, fmt.Errorf("%d is the id of a program where the dump was made; write its name in its place, as in \"value\": %q", id, o.Programs()[0].Name)
		}
		var names []string
		for _, program := range o.Programs() {
			names = append(names, program.Name)
		}
		return target{}, fmt.Errorf("there is no program %q; the programs are %s", value.Text, strings.Join(names, ", "))
	}
	if value.Kind == mapdump.Scalar && o.spec.Maps[value.Text] != nil {
		return target{name: value.Text}, nil
	}
	if f.spec.InnerMap == nil {
		return target{}, errors.New("the object does not describe the inner maps; declare them with __array(values, ...)")
	}
	inner := &fill{source: f.source, spec: f.spec.InnerMap}
	add := func(entry mapdump.Entry) error { return o.add(inner, entry, dumps) }
	switch {
	case value.Kind == mapdump.List:
		return target{inner: inner}, value.Entries(add)
	case !isID:
		return target{}, fmt.Errorf("there is no map %q; an inner map is a list of entries, an id, or one of %s", value.Text, strings.Join(o.Maps(), ", "))
	}
	if dump, found := dumps(id); found {
		inner.source = dump.Path
		if err := mapdump.Parse(dump.Text, add); err != nil {
			return target{}, fmt.Errorf("inner map %d: %s: %w", id, dump.Path, err)
		}
	}
	return target{inner: inner}, nil
}

func idOf(value mapdump.Value) (uint32, bool) {
	if value.Kind == mapdump.Bytes && len(value.Text) == 4 {
		return binary.NativeEndian.Uint32([]byte(value.Text)), true
	}
	id, err := strconv.ParseUint(value.Text, 10, 32)
	return uint32(id), err == nil && value.Kind == mapdump.Scalar
}
