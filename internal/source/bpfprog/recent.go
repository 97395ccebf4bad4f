package bpfprog

import "slices"

// A BTF object is written once, however many short-lived programs share it, yet
// a stream's reader must not keep every object for ever. So the writer repeats
// an object unless it is among the last writerBTFWindow that programs used, and
// the reader keeps a wider window, which allows for some reordering.
const (
	writerBTFWindow = 32
	readerBTFWindow = 4 * writerBTFWindow
)

// recentIDs lists ids from the least to the most recently used.
type recentIDs []uint32

// use makes id the most recent. If that pushes the list past limit, it returns
// the id that fell out, and otherwise 0.
func (r *recentIDs) use(id uint32, limit int) (dropped uint32) {
	if i := slices.Index(*r, id); i >= 0 {
		*r = slices.Delete(*r, i, i+1)
	} else if len(*r) >= limit {
		dropped = (*r)[0]
		*r = slices.Delete(*r, 0, 1)
	}
	*r = append(*r, id)
	return dropped
}
