// Package intern numbers distinct values, such as call stacks, from 0 on. Its
// tables are small and hold no pointers, since a recording has millions of entries.
package intern

// Index numbers values that its user stores. The zero value is empty.
type Index struct {
	slots []slot
	count int32
}

type slot struct {
	hash   uint32
	number int32 // plus 1; 0 in a free slot
}

// Hash returns the hash of some numbers.
func Hash(numbers ...int32) uint32 {
	hash := uint64(1)
	for _, n := range numbers {
		hash = (hash ^ hash>>29 ^ uint64(n)) * 0x9e3779b97f4a7c15
	}
	return uint32(hash >> 32)
}

// Number returns the number of the value with this hash that same accepts. If
// there is none it gives out the next number, and the caller must store the value.
func (x *Index) Number(hash uint32, same func(number int32) bool) (number int32, isNew bool) {
	if 4*int(x.count) >= 3*len(x.slots) {
		x.grow()
	}
	mask := uint32(len(x.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		switch s := &x.slots[i]; {
		case s.number == 0:
			x.count++
			*s = slot{hash, x.count}
			return x.count - 1, true
		case s.hash == hash && same(s.number-1):
			return s.number - 1, false
		}
	}
}

func (x *Index) grow() {
	old := x.slots
	x.slots = make([]slot, max(8, 2*len(old)))
	mask := uint32(len(x.slots) - 1)
	for _, s := range old {
		if s.number == 0 {
			continue
		}
		i := s.hash & mask
		for x.slots[i].number != 0 {
			i = (i + 1) & mask
		}
		x.slots[i] = s
	}
}

// Reset forgets all numbers, and keeps the memory.
func (x *Index) Reset() {
	clear(x.slots)
	x.count = 0
}
