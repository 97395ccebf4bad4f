//go:build linux

package recorder

import (
	"cmp"
	"slices"
	"time"
)

// maxHistoryBytes shortens the history of a very busy recording.
const maxHistoryBytes = 256 << 20

// A history is the latest batches, and the state before the first of them.
type history struct {
	length  time.Duration
	before  *state
	batches []*batch
	bytes   int
}

func (b *batch) size() int {
	const programSize = 4 << 10 // typical, with a share of its BTF
	return len(b.samples) + len(b.sideBand) + 8*len(b.kernel) + programSize*len(b.programs)
}

func (h *history) add(b *batch) {
	if !b.isEmpty() {
		kept := *b
		kept.samples = slices.Clone(b.samples)
		h.batches, h.bytes = append(h.batches, &kept), h.bytes+kept.size()
	}
	for len(h.batches) > 0 && (b.time.Sub(h.batches[0].time) > h.length || h.bytes > maxHistoryBytes) {
		oldest := h.batches[0]
		h.before.apply(oldest)
		h.batches[0] = nil
		h.batches, h.bytes = h.batches[1:], h.bytes-oldest.size()
	}
}

func (h *history) save(f *format, path string) error {
	saved, err := f.beginAt(path, h.before)
	if err != nil {
		return err
	}
	for _, b := range h.batches {
		err = cmp.Or(err, saved.write(b))
	}
	if err == nil {
		err = saved.output.commit()
	}
	return cmp.Or(err, saved.close())
}
