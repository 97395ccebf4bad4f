package resolve

import (
	"math"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/prefetch"
)

// wholeFunctions holds the functions of a user binary that have one Location
// for all their addresses. It is a tenth of the size of a locationTable, is
// indexed and not searched, and spares looking up a symbol for each address.
type wholeFunctions struct {
	// granules has the function at the first address of each, as an index + 1.
	granules intmap.Dense[uint16]
	slots    []locationSlot // with the function's end as the address
}

// granule is a number of bytes. Addresses in one that a function shares with
// the one before get Locations of their own.
const granule = 16

// granuleOf leaves a function's very start to the granule before: as a return
// address, it may belong to the function there.
func granuleOf(addr uint64) uint32 { return uint32(addr-1) / granule }

// at returns the slot of the function around addr, or nil.
func (w *wholeFunctions) at(addr uint64) *locationSlot {
	if n := w.granules.Get(granuleOf(addr)); n != 0 && addr < uint64(w.slots[n-1].low) {
		return &w.slots[n-1]
	}
	return nil
}

func (w *wholeFunctions) prefetch(addr uint64) {
	prefetch.Value(w.granules.Find(granuleOf(addr)))
}

// considerWhole lets l, the first Location of its function, stand for the others.
func (s *Session) considerWhole(l *Location) {
	const maxStart, maxSize = 1 << 31, 1 << 20
	f, w := l.Function, &l.Object.whole
	f.considered = true
	file, isFile := l.Object.source.(*fileSource)
	if !isFile || len(w.slots) == math.MaxUint16 || f.Size > maxSize || f.Start > maxStart || !s.opts.Whole(f) || !file.file.IsSolid(f.Start) {
		return
	}
	w.slots = append(w.slots, locationSlot{uint32(f.Start + f.Size), l.ID, l})
	for g := (f.Start + granule - 1) / granule; g*granule < f.Start+f.Size; g++ {
		*w.granules.At(uint32(g)) = uint16(len(w.slots))
	}
}
