package hist

import "github.com/bpfprof/bpfprof/internal/base/intmap"

// frame is a class of locations in one context. Stacks are made of these.
type frame struct {
	number int32 // counts from 1
	row    int32
}

// frameIndex finds the frame of a context (the high half of a key) and a class.
type frameIndex struct {
	all intmap.Map[frame]
	// front is a direct-mapped cache. Hashing would scatter the classes over
	// memory, but their numbers are dense, and the busiest come first.
	front []keyedFrame
	// These are by number. The label is the frame's in call trees.
	rows, labels []int32
}

type keyedFrame struct {
	notKey uint64 // inverted, so that an empty slot matches none
	frame
}

func (x *frameIndex) slot(key uint64) uint64 {
	const contextStride = 40503
	return (key + key>>32*contextStride) & uint64(len(x.front)-1)
}

func (x *frameIndex) recent(key uint64) (frame, bool) {
	if i := x.slot(key); i < uint64(len(x.front)) && x.front[i].notKey == ^key {
		return x.front[i].frame, true
	}
	return frame{}, false
}

func (x *frameIndex) get(key uint64) (frame, bool) {
	f := x.all.Get(key)
	if f.number != 0 {
		x.front[x.slot(key)] = keyedFrame{^key, f}
	}
	return f, f.number != 0
}

func (x *frameIndex) add(key uint64, row, label int32) frame {
	if x.rows == nil {
		x.rows = []int32{0}
		x.labels = []int32{0}
	}
	f := frame{int32(len(x.rows)), row}
	x.rows = append(x.rows, row)
	x.labels = append(x.labels, label)
	x.all.Put(key, f)
	if x.all.Len() > len(x.front) {
		x.front = make([]keyedFrame, max(64, 2*len(x.front)))
	}
	x.front[x.slot(key)] = keyedFrame{^key, f}
	return f
}
