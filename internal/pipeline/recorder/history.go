//go:build linux

package recorder

import (
	"cmp"
	"time"
)

// maxHistoryBytes shortens the history of a very busy recording.
const maxHistoryBytes = 256 << 20

// A history is the latest batches, and the state before the first of them.
type history struct {
	length  time.Duration
	enough  int // older batches go while so many bytes remain; 0 for no such limit
	before  *state
	batches []*batch
	bytes   int
	dropped blocks
	taken   uint64 // of the last batch, even an empty one
}

func (b *batch) size() int {
	const programSize = 4 << 10 // typical, with a share of its BTF
	return b.samples.size() + len(b.sideBand) + 8*len(b.kernel) + programSize*len(b.programs)
}

// add takes over a batch, whose samples stay valid at least until the next call.
func (h *history) add(b *batch) {
	h.dropped.free()
	if b.isEmpty() {
		h.dropped = b.samples
	} else {
		b.samples.trim()
		h.batches = append(h.batches, b)
		h.bytes += b.size()
	}
	for len(h.batches) > 0 && h.outlived(h.batches[0], b.time) {
		h.dropOldest()
	}
	h.taken = b.taken
}

func (h *history) outlived(oldest *batch, now time.Time) bool {
	if h.enough > 0 {
		return h.bytes-oldest.size() >= h.enough
	}
	return now.Sub(oldest.time) > h.length || h.bytes > maxHistoryBytes
}

func (h *history) dropOldest() {
	oldest := h.batches[0]
	h.before.apply(oldest)
	h.dropped = append(h.dropped, oldest.samples...)
	h.batches[0] = nil
	h.batches = h.batches[1:]
	h.bytes -= oldest.size()
}

func (h *history) clear() {
	for len(h.batches) > 0 {
		h.dropOldest()
	}
}

// write leaves the file open. It returns none if that could not be started.
func (h *history) write(f *format, path string) (*file, error) {
	saved, err := f.beginAt(path, h.before)
	if err != nil {
		return nil, err
	}
	for _, b := range h.batches {
		err = cmp.Or(err, saved.write(b))
	}
	saved.taken = h.taken
	if err == nil {
		err = saved.output.commit()
	}
	if err != nil {
		return nil, cmp.Or(err, saved.close())
	}
	return saved, nil
}

func (h *history) save(f *format, path string) error {
	saved, err := h.write(f, path)
	if err != nil {
		return err
	}
	return saved.close()
}
