package resolve

import (
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/prefetch"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// wholeFunctions holds the functions of a user binary that have one Location
// for all their addresses. It is a tenth of the size of a locationTable, is
// indexed and not searched, and spares looking up a symbol for each address.
type wholeFunctions struct {
	// granules has the function at the first address of each, as an index + 1.
	granules intmap.Dense[uint16]
	slots    []wholeSlot
}

type wholeSlot struct {
	start, end uint32
	id         uint32 // of location
	location   *Location
}

// granule is a number of bytes.
const granule = 16

// granuleOf leaves a function's very start to the granule before: as a return
// address, it may belong to the function there.
func granuleOf(addr uint64) uint32 { return uint32(addr-1) / granule }

// at returns the slot of the function around addr, or nil if there is none or it starts within the granule.
func (w *wholeFunctions) at(addr uint64) *wholeSlot {
	if n := w.granules.Get(granuleOf(addr)); n != 0 && addr < uint64(w.slots[n-1].end) {
		return &w.slots[n-1]
	}
	return nil
}

// nearStart is at for a function that starts within the granule of addr.
func (w *wholeFunctions) nearStart(addr uint64) *wholeSlot {
	if slot := w.at(addr + granule); slot != nil && addr > uint64(slot.start) {
		return slot
	}
	return nil
}

func (w *wholeFunctions) prefetch(addr uint64) {
	prefetch.Value(w.granules.Find(granuleOf(addr)))
}

// MergeAddresses sets Options.Whole, for a caller that must see the header first. Call it before Run.
func (s *Session) MergeAddresses(whole func(*Function) bool) {
	hasUserStacks := slices.ContainsFunc(s.header.Events, func(e *perffile.Event) bool { return e.Attr.UserStackSize > 0 })
	if s.opts.Inline == InlineAlways || hasUserStacks {
		whole = nil // what is inlined depends on the address
	}
	s.opts.Whole = whole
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
	w.slots = append(w.slots, wholeSlot{uint32(f.Start), uint32(f.Start + f.Size), l.ID, l})
	for g := (f.Start + granule - 1) / granule; g*granule < f.Start+f.Size; g++ {
		*w.granules.At(uint32(g)) = uint16(len(w.slots))
	}
}
