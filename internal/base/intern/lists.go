package intern

import "slices"

// Lists holds each distinct list of numbers once. The zero value is empty.
type Lists struct {
	index  Index
	places []place
	blocks [][]int32 // one array would be copied whenever it grew
}

type place struct{ block, start, end int32 }

// Number returns the number of a list, which it copies if it is new.
func (l *Lists) Number(list []int32) int32 {
	number, isNew := l.index.Number(Hash(list...), func(n int32) bool { return slices.Equal(l.At(n), list) })
	if !isNew {
		return number
	}
	const firstBlock, doublings = 256, 8
	last := len(l.blocks) - 1
	if last < 0 || len(list) > cap(l.blocks[last])-len(l.blocks[last]) {
		last++
		l.blocks = append(l.blocks, make([]int32, 0, max(len(list), firstBlock<<min(last, doublings))))
	}
	start := len(l.blocks[last])
	l.blocks[last] = append(l.blocks[last], list...)
	l.places = append(l.places, place{int32(last), int32(start), int32(start + len(list))})
	return number
}

// Freeze frees what only Number needs, which must not be called again.
func (l *Lists) Freeze() { l.index = Index{} }

// At returns the list with a number, which must not be changed.
func (l *Lists) At(number int32) []int32 {
	p := l.places[number]
	return l.blocks[p.block][p.start:p.end:p.end]
}
