package testrun

import (
	"bytes"
	"io"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// largeArray is the size from which making an array takes longer than running programs on it.
const largeArray = 4 << 20

// copies are equal maps that loads take in turn.
type copies struct {
	maps []*ebpf.Map
	next int
}

func (c *copies) take() *ebpf.Map {
	c.next++
	return c.maps[c.next%len(c.maps)]
}

// KeepLargeArrays lets later loads reuse those large arrays of the instances that are the same
// in all and that no program writes. Where a map lies affects its speed, so the objects swap
// them: whichever loads first gets the first. The function that it returns frees them.
func KeepLargeArrays(instances []*Instance) (free func()) {
	var kept []*ebpf.Map
	first := instances[0].object
	for name := range instances[0].maps {
		spec := first.spec.Maps[name]
		if spec.Type != ebpf.Array || isSection(spec) || uint64(spec.ValueSize)*uint64(spec.MaxEntries) < largeArray {
			continue
		}
		unfit := func(in *Instance) bool { return !sameMap(first, in.object, name) || !in.onlyReads(name) }
		if slices.ContainsFunc(instances, unfit) {
			continue
		}
		shared := &copies{}
		for _, in := range instances {
			m := in.maps[name]
			in.owned = slices.DeleteFunc(in.owned, func(c io.Closer) bool { return c == m })
			in.object.kept[name] = shared
			shared.maps = append(shared.maps, m)
		}
		kept = append(kept, shared.maps...)
	}
	return func() {
		for _, m := range kept {
			m.Close()
		}
	}
}

func sameMap(a, b *Object, name string) bool {
	x := a.spec.Maps[name]
	y := b.spec.Maps[name]
	if y == nil || x.Type != y.Type || x.ValueSize != y.ValueSize || x.MaxEntries != y.MaxEntries || x.Flags != y.Flags {
		return false
	}
	f := a.fills[name]
	g := b.fills[name]
	if f == nil || g == nil {
		return f == g
	}
	return bytes.Equal(f.keys, g.keys) && bytes.Equal(f.values, g.values)
}

// onlyReads asks the verifier, by loading the map's users with a small one that they may not write.
func (in *Instance) onlyReads(name string) bool {
	if in.maps[name] == nil || in.inner[name] {
		return false
	}
	spec := *in.object.spec.Maps[name]
	spec.MaxEntries = 1
	spec.Flags |= unix.BPF_F_RDONLY_PROG
	for program := range in.programs {
		alone, options, err := in.prepare(program)
		if err != nil {
			return false
		}
		if alone.Maps[name] == nil {
			continue
		}
		alone.Maps[name] = &spec
		delete(options.MapReplacements, name)
		collection, err := ebpf.NewCollectionWithOptions(alone, options)
		if err != nil {
			return false
		}
		collection.Close()
	}
	return true
}
