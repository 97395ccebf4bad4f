package perffile

import (
	"cmp"
	"slices"
)

// stream is one of the files that hold records. Only a directory has several.
type stream struct {
	chunks <-chan *chunk
	early  []*chunk // taken from chunks before their turn
	latest uint64   // the time of its last record
	offset int64
}

// nextChunk continues with the stream that is furthest behind in time.
func (r *Reader) nextChunk() bool {
	if r.chunk != nil {
		r.chunk.release()
		r.chunk = nil
	}
	for len(r.streams) > 0 && r.err == nil {
		r.stream = slices.MinFunc(r.streams, func(a, b *stream) int { return cmp.Compare(a.latest, b.latest) })
		var c *chunk
		if early := r.stream.early; len(early) > 0 {
			c = early[0]
			r.stream.early = slices.Delete(early, 0, 1)
		} else {
			select {
			case c = <-r.stream.chunks:
			case <-r.closed:
				r.err = errClosed
				return false
			}
		}
		switch {
		case c == nil:
			r.streams = slices.DeleteFunc(r.streams, func(s *stream) bool { return s == r.stream })
		case c.err != nil:
			r.err = c.err
		case c.stopped != "":
			r.incomplete = c.stopped // more exact than what the header showed
		default:
			r.chunk, r.position, r.ordinal, r.stream.offset = c, 0, 0, c.offset
			return true
		}
	}
	if r.header.Native && !r.ended {
		r.markIncomplete("its recorder did not finish it")
	}
	return false
}

// readAhead lets the framer read one more chunk. A Sorter calls it for each
// that it frees, so that the next round is read while this one is used.
func (r *Reader) readAhead() {
	if r.stream == nil {
		return
	}
	select {
	case c, ok := <-r.stream.chunks:
		if ok {
			r.stream.early = append(r.stream.early, c)
		}
	default:
	}
}
