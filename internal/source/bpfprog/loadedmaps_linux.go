package bpfprog

import (
	"errors"
	"io/fs"

	"github.com/cilium/ebpf"
)

// LoadedMaps returns every map of the kernel, also those that no program uses, with the memory that it takes now.
func (f *Fetcher) LoadedMaps() ([]Map, error) {
	var all []Map
	var id ebpf.MapID
	for {
		next, err := ebpf.MapGetNextID(id)
		if errors.Is(err, fs.ErrNotExist) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		id = next
		if m, ok := f.loadedMap(id); ok {
			all = append(all, m)
		}
	}
}

// loadedMap reports false for a map that has just gone.
func (f *Fetcher) loadedMap(id ebpf.MapID) (Map, bool) {
	open, err := ebpf.NewMapFromID(id)
	if err != nil {
		return Map{}, false
	}
	defer open.Close()
	info, err := open.Info()
	if err != nil {
		return Map{}, false
	}
	known, ok := f.maps[uint32(id)]
	if !ok {
		var declarations *BTF
		if btfID, has := info.BTFID(); has && len(info.Name) == objNameLen-1 { // the name may have been cut
			declarations = f.anyBTF(uint32(btfID))
		}
		known = f.mapInfo(uint32(id), declarations)
	}
	known.Memory, _ = info.Memlock() // 0 if the kernel does not say
	return known.Map, true
}
