package resolve

import (
	"math/bits"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/prefetch"
)

// locationTable finds the Location of an address. A report spends more time
// here than anywhere else, waiting for memory. So a slot is small, and has the
// Location's ID, which is all that most views want of a frame.
type locationTable struct {
	slots []locationSlot // of the addresses whose upper half is high
	high  uint32
	shift uint8
	count int
	far   intmap.Map[*Location] // the others, the few that found no slot before the end, and traps, which need a closer look
}

type locationSlot struct {
	low, id  uint32
	location *Location
}

// home is where the search for an address starts.
func (t *locationTable) home(addr uint64) int {
	const golden = 0x9e3779b9
	return int(uint32(addr) * golden >> (t.shift & 31))
}

// near returns the slot of addr, or nil if it is unknown or far.
func (t *locationTable) near(addr uint64) *locationSlot {
	for i := t.home(addr); uint32(addr>>32) == t.high && i < len(t.slots) && t.slots[i].id != 0; i++ {
		if t.slots[i].low == uint32(addr) {
			return &t.slots[i]
		}
	}
	return nil
}

func (t *locationTable) get(addr uint64) *Location {
	if slot := t.near(addr); slot != nil {
		return slot.location
	}
	return t.far.Get(addr)
}

func (t *locationTable) prefetch(addr uint64) {
	if i := t.home(addr); i < len(t.slots) {
		prefetch.Value(&t.slots[i])
	}
}

// put adds an address that is not in the table.
func (t *locationTable) put(addr uint64, l *Location) {
	if t.count == 0 {
		t.high = uint32(addr >> 32)
	}
	if uint32(addr>>32) != t.high || l.trap {
		t.far.Put(addr, l)
		return
	}
	if t.count++; 4*t.count > 3*len(t.slots) {
		t.grow()
	}
	t.place(locationSlot{uint32(addr), l.ID, l})
}

func (t *locationTable) place(slot locationSlot) {
	i := t.home(uint64(slot.low))
	for i < len(t.slots) && t.slots[i].id != 0 {
		i++
	}
	if i == len(t.slots) {
		t.far.Put(uint64(t.high)<<32|uint64(slot.low), slot.location)
	} else {
		t.slots[i] = slot
	}
}

func (t *locationTable) grow() {
	old := t.slots
	size := max(8, 2*len(old))
	t.slots, t.shift = make([]locationSlot, size), uint8(32-bits.TrailingZeros(uint(size)))
	for _, slot := range old {
		if slot.id != 0 {
			t.place(slot)
		}
	}
}
