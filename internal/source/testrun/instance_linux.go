package testrun

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Instance is one load of an Object. It makes programs and maps as they are needed.
type Instance struct {
	object   *Object
	maps     map[string]*ebpf.Map
	programs map[string]*Program
	// unfilled are maps that wait for their entries. A program may be an entry of a map that it uses.
	unfilled []string
	inner    map[string]bool // the maps that are entries of others
	rings    []*ring
	owned    []io.Closer
}

// Program is a loaded program.
type Program struct {
	Verifier Verifier

	spec     *ebpf.ProgramSpec
	loaded   *ebpf.Program
	instance *Instance // nil for the empty program
}

// ID returns the kernel's id of the program.
func (p *Program) ID() (uint32, error) {
	info, err := p.loaded.Info()
	if err != nil {
		return 0, err
	}
	id, _ := info.ID()
	return uint32(id), nil
}

// NewInstance begins a load of the object.
func (o *Object) NewInstance() *Instance {
	// Before Linux 5.11, maps count against this limit. Where it cannot be raised, loading fails with the reason.
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	return &Instance{object: o, maps: map[string]*ebpf.Map{}, programs: map[string]*Program{}, inner: map[string]bool{}}
}

// Close unloads everything.
func (in *Instance) Close() {
	for _, resource := range in.owned {
		resource.Close()
	}
	in.owned = nil
}

// Load loads a program, with its maps and the programs in them.
// If the verifier refuses one, the error is a *Rejection.
func (in *Instance) Load(name string) (*Program, error) {
	program, err := in.program(name)
	for err == nil && len(in.unfilled) > 0 {
		next := in.unfilled[0]
		in.unfilled = in.unfilled[1:]
		err = in.fill(next)
	}
	return program, err
}

// Programs returns those that are loaded, by name.
func (in *Instance) Programs() map[string]*Program { return in.programs }

// Uses reports whether a loaded program uses a map.
func (in *Instance) Uses(name string) bool { return in.maps[name] != nil }

// HasMapOf reports whether a loaded program uses a map of one of the types.
func (in *Instance) HasMapOf(types ...ebpf.MapType) bool {
	for _, m := range in.maps {
		if slices.Contains(types, m.Type()) {
			return true
		}
	}
	return false
}

func (in *Instance) program(name string) (*Program, error) {
	if program := in.programs[name]; program != nil {
		return program, nil
	}
	alone, options, err := in.prepare(name)
	if err != nil {
		return nil, err
	}
	collection, err := ebpf.NewCollectionWithOptions(alone, options)
	if err != nil {
		return nil, explainRefusal(name, err, alone, options)
	}
	defer collection.Close()
	loaded := collection.DetachProgram(name)
	if loaded == nil {
		return nil, errors.New("its section names no program type")
	}
	in.owned = append(in.owned, loaded)
	in.programs[name] = &Program{Verifier: parseVerifier(loaded.VerifierLog), spec: alone.Programs[name], loaded: loaded, instance: in}
	return in.programs[name], nil
}

// prepare makes a program's maps, and returns a collection that has only the program and those.
func (in *Instance) prepare(name string) (*ebpf.CollectionSpec, ebpf.CollectionOptions, error) {
	options := ebpf.CollectionOptions{
		Programs:        ebpf.ProgramOptions{LogLevel: ebpf.LogLevelStats},
		MapReplacements: map[string]*ebpf.Map{},
		Cache:           in.object.kernelTypes,
	}
	spec := in.object.spec.Programs[name]
	if spec == nil {
		return nil, options, fmt.Errorf("there is no program %q", name)
	}
	alone := &ebpf.CollectionSpec{Programs: map[string]*ebpf.ProgramSpec{name: spec}, Maps: map[string]*ebpf.MapSpec{}}
	for _, ins := range spec.Instructions {
		used := ins.Reference()
		if !ins.IsLoadFromMap() || in.object.spec.Maps[used] == nil || alone.Maps[used] != nil {
			continue
		}
		m, err := in.namedMap(used)
		if err != nil {
			return nil, options, err
		}
		alone.Maps[used] = withoutTargets(in.object.spec.Maps[used])
		options.MapReplacements[used] = m
	}
	return alone, options, nil
}

// withoutTargets leaves out the programs and maps that the object puts into a map.
func withoutTargets(spec *ebpf.MapSpec) *ebpf.MapSpec {
	bare := *spec
	if holdsObjects(spec.Type) {
		bare.Contents = nil
	}
	return &bare
}

func (in *Instance) namedMap(name string) (*ebpf.Map, error) {
	if m := in.maps[name]; m != nil {
		return m, nil
	}
	spec := in.object.spec.Maps[name]
	if spec == nil {
		return nil, fmt.Errorf("there is no map %q", name)
	}
	if kept := in.object.kept[name]; kept != nil {
		in.maps[name] = kept.take()
		return in.maps[name], nil
	}
	m, err := in.create(name, spec)
	if err != nil {
		return nil, err
	}
	in.maps[name] = m
	in.unfilled = append(in.unfilled, name)
	if spec.Type == ebpf.RingBuf {
		r, err := mapRing(m)
		if err != nil {
			return nil, fmt.Errorf("map %s: %w", name, err)
		}
		in.rings = append(in.rings, r)
		in.owned = append(in.owned, r)
	}
	return m, nil
}

// create goes through a collection, which gives data sections the flags that a later one expects.
func (in *Instance) create(name string, spec *ebpf.MapSpec) (*ebpf.Map, error) {
	collection, err := ebpf.NewCollection(&ebpf.CollectionSpec{Maps: map[string]*ebpf.MapSpec{name: withoutTargets(spec)}})
	if err != nil {
		return nil, explainPrivilege(err)
	}
	m := collection.DetachMap(name)
	in.owned = append(in.owned, m)
	return m, nil
}

func (in *Instance) fill(name string) error {
	spec := in.object.spec.Maps[name]
	m := in.maps[name]
	for _, entry := range spec.Contents {
		targetName, named := entry.Value.(string)
		if !named {
			continue
		}
		fd, err := in.descriptor(spec, target{name: targetName})
		if err == nil {
			err = m.Put(entry.Key, fd)
		}
		if err != nil {
			return fmt.Errorf("put %s into the map %s: %w", targetName, name, err)
		}
	}
	if f := in.object.fills[name]; f != nil {
		if err := in.write(m, f); err != nil {
			return fmt.Errorf("fill the map %s from %s: %w", name, f.source, err)
		}
	}
	return nil
}

// descriptor returns what stands for a target in a map.
func (in *Instance) descriptor(outer *ebpf.MapSpec, t target) (uint32, error) {
	if outer.Type == ebpf.ProgramArray {
		program, err := in.program(t.name)
		if err != nil {
			return 0, err
		}
		return uint32(program.loaded.FD()), nil
	}
	if t.inner == nil {
		in.inner[t.name] = true
		m, err := in.namedMap(t.name)
		if err != nil {
			return 0, err
		}
		return uint32(m.FD()), nil
	}
	m, err := in.create("inner", t.inner.spec)
	if err != nil {
		return 0, err
	}
	return uint32(m.FD()), in.write(m, t.inner)
}

func (in *Instance) write(m *ebpf.Map, f *fill) error {
	if f.count == 0 {
		return nil
	}
	values := f.values
	for _, t := range f.targets {
		fd, err := in.descriptor(f.spec, t)
		if err != nil {
			return err
		}
		values = binary.NativeEndian.AppendUint32(values, fd)
	}
	if updateBatch(m, f.keys, values, f.count) == nil {
		return nil
	}
	// Not every map takes a batch, and one entry at a time tells which is wrong.
	keySize := len(f.keys) / f.count
	valueSize := len(values) / f.count
	for i := range f.count {
		key := f.keys[i*keySize:][:keySize]
		err := update(m, key, values[i*valueSize:][:valueSize])
		switch {
		case errors.Is(err, unix.EINVAL) && f.targets != nil:
			return fmt.Errorf("key % x: %s is not of the type that the map holds", key, f.targets[i].name)
		case err != nil:
			return fmt.Errorf("the kernel refuses the entry with the key % x: %w", key, err)
		}
	}
	return nil
}
