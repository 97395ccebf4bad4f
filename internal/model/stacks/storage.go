package stacks

// span is a list of frames in frameBlocks.
type span struct {
	block, start uint16
	length       uint32
}

// frameBlocks stores lists of frames. Its blocks never move, and start small
// for the sake of the many small tables of a live view.
type frameBlocks struct{ blocks [][]int32 }

func (f *frameBlocks) add(frames []int32) span {
	const firstBlock, doublings = 256, 8 // up to what span.start can hold
	if len(frames) == 0 {
		return span{}
	}
	last := len(f.blocks) - 1
	if last < 0 || len(frames) > cap(f.blocks[last])-len(f.blocks[last]) {
		last++
		f.blocks = append(f.blocks, make([]int32, 0, max(len(frames), firstBlock<<min(last, doublings))))
	}
	stored := span{block: uint16(last), start: uint16(len(f.blocks[last])), length: uint32(len(frames))}
	f.blocks[last] = append(f.blocks[last], frames...)
	return stored
}

func (f *frameBlocks) at(s span) []int32 {
	if s.length == 0 {
		return nil
	}
	return f.blocks[s.block][s.start:][:s.length]
}

func hashOf(context int32, frames []int32) uint32 {
	const prime = 0x9e3779b97f4a7c15
	hash := uint64(context) + 1
	for _, frame := range frames {
		hash = (hash ^ hash>>29 ^ uint64(frame)<<20) * prime
	}
	return uint32(hash >> 32)
}

// hashIndex numbers, from 0 on, values that its user stores. The zero value is empty.
type hashIndex struct {
	slots []slot
	count int32
}

type slot struct {
	hash   uint32
	number int32 // plus 1; 0 in a free slot
}

// guess returns the number of the first value that has a hash, or -1.
func (x *hashIndex) guess(hash uint32) int32 {
	mask := uint32(len(x.slots) - 1)
	for i := hash & mask; int(i) < len(x.slots); i = (i + 1) & mask {
		if s := x.slots[i]; s.hash == hash || s.number == 0 {
			return s.number - 1
		}
	}
	return -1
}

// number returns the number of the value with this hash that same accepts. If
// there is none it gives out the next number, and the caller must store the value.
func (x *hashIndex) number(hash uint32, same func(number int32) bool) (number int32, isNew bool) {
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

func (x *hashIndex) grow() {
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
