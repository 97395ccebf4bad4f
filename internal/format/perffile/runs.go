package perffile

import "github.com/bpfprof/bpfprof/internal/base/prefetch"

// run is consecutive records of a chunk that are in time order.
type run struct {
	chunk     *chunk
	next, end int32  // in the chunk's entries
	time      uint64 // of the next record
	fileOrder uint64 // decides between equal times
}

func (r *run) before(other *run) bool {
	return r.time < other.time || r.time == other.time && r.fileOrder < other.fileOrder
}

// runHeap merges runs. The first has the oldest record.
type runHeap []*run

func (h *runHeap) push(r *run) {
	runs := append(*h, r)
	for i := len(runs) - 1; i > 0 && r.before(runs[(i-1)/2]); i = (i - 1) / 2 {
		runs[i], runs[(i-1)/2] = runs[(i-1)/2], r
	}
	*h = runs
}

// take removes the oldest record, and reports whether it was the last of its run.
func (h *runHeap) take() (c *chunk, e *entry, last bool) {
	runs := *h
	r := runs[0]
	c, entries := r.chunk, r.chunk.index.entries
	e = &entries[r.next]
	r.next++
	if last = r.next == r.end; last {
		n := len(runs) - 1
		r, runs[n] = runs[n], nil
		if *h, runs = runs[:n], runs[:n]; n == 0 {
			return c, e, true
		}
	} else {
		const stride = 8 // the entries were written long ago, on another core
		if r.time = entries[r.next].time; r.next%stride == 0 {
			prefetch.Slice(entries[min(r.next+2*stride, r.end):min(r.next+3*stride, r.end)])
		}
	}
	i := 0
	for child := 1; child < len(runs); child = 2*i + 1 {
		if child+1 < len(runs) && runs[child+1].before(runs[child]) {
			child++
		}
		if r.before(runs[child]) {
			break
		}
		runs[i], i = runs[child], child
	}
	runs[i] = r
	return c, e, last
}
