package perffile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// damage says why the rest of a stream cannot be split into records.
type damage string

func (d damage) Error() string { return string(d) }

var errClosed = errors.New("the reader is closed")

// framer splits one stream of bytes into chunks. It runs on its own goroutine,
// so that reading and decompression overlap with the use of the records.
type framer struct {
	big    bool
	out    chan<- *chunk
	closed <-chan struct{}
	layout *atomic.Uint64 // of the samples to digest

	outer      window
	compressed []byte // the unread part of the current compressed record
	packedAt   int64  // that record's offset
	outerErr   error
}

// window is the unconsumed part of a stream, within a buffer.
type window struct {
	source     io.Reader
	buffer     *buffer
	start, end int
	offset     int64 // of start, in the stream
}

func (w *window) bytes() []byte {
	if w.buffer == nil {
		return nil
	}
	return w.buffer.data[w.start:w.end]
}

func (w *window) consume(n int) { w.start, w.offset = w.start+n, w.offset+int64(n) }

// fill reads once more. Bytes already handed out are never moved.
func (w *window) fill() error {
	if w.buffer == nil || w.end == bufferSize {
		next := newBuffer()
		// Keep the alignment that the records have in the stream.
		start := int(w.offset & 7)
		w.end = start + copy(next.data[start:], w.bytes())
		w.buffer.release()
		w.buffer, w.start = next, start
	}
	n, err := io.ReadAtLeast(w.source, w.buffer.data[w.end:], 1)
	w.end += n
	return err
}

// scan measures the whole records at the start of b. It stops after a record
// that needs the framer's attention, and returns that one's size as special.
func scan(b []byte, big bool) (size, count, special int, bad bool) {
	for len(b)-size >= recordHeaderSize {
		typ, _, n := splitHeader(b[size:], big)
		if n < recordHeaderSize || typ == 0 {
			return size, count, 0, true
		}
		if n > len(b)-size {
			break
		}
		size, count = size+n, count+1
		switch typ {
		case RecordCompressed, RecordCompressed2, RecordAuxtrace, RecordTracingData:
			return size, count, n, false
		}
	}
	return size, count, 0, false
}

func (f *framer) run() {
	defer close(f.out)
	err := f.nextCompressed()
	if err == nil {
		err = f.inflate()
	}
	var damaged damage
	switch {
	case errors.As(err, &damaged):
		_ = f.send(&chunk{stopped: string(damaged)}) // fails only when nobody listens
	case !errors.Is(err, io.EOF) && !errors.Is(err, errClosed):
		_ = f.send(&chunk{err: err})
	}
}

func (f *framer) send(c *chunk) error {
	c.users = 1
	const smallestSample = 32 // an index of smaller records would dwarf them
	if layout := SampleType(f.layout.Load()); layout != 0 && c.count > 0 && len(c.records) >= c.count*smallestSample {
		c.buildIndex(f.big, layout)
	}
	select {
	case f.out <- c:
		return nil
	case <-f.closed:
		return errClosed
	}
}

func (w *window) take(size, count int) *chunk {
	w.buffer.refs.Add(1)
	c := &chunk{records: w.bytes()[:size], count: count, buffer: w.buffer, offset: w.offset}
	w.consume(size)
	return c
}

// nextCompressed passes records on, up to and including the next compressed one.
func (f *framer) nextCompressed() error {
	w := &f.outer
	for len(f.compressed) == 0 {
		size, count, special, bad := scan(w.bytes(), f.big)
		var err error
		switch {
		case special > 0:
			err = f.passSpecial(w.take(size, count), special)
		case size > 0:
			err = f.send(w.take(size, count))
		case bad:
			err = damage(fmt.Sprintf("the record at offset %d has no valid header", w.offset))
		default:
			if err = w.fill(); errors.Is(err, io.EOF) && len(w.bytes()) > 0 {
				err = damage(fmt.Sprintf("it ends inside the record at offset %d", w.offset))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// passSpecial sends a chunk whose last record is compressed, or is followed by
// data that its size does not count.
func (f *framer) passSpecial(c *chunk, size int) error {
	at := f.outer.offset - int64(size)
	last := c.records[len(c.records)-size:]
	typ, _, _ := splitHeader(last, f.big)
	body := cursor{b: last[recordHeaderSize:], big: f.big}
	var err error
	switch typ {
	case RecordCompressed:
		f.compressed, f.packedAt = body.b, at
	case RecordCompressed2:
		f.compressed, f.packedAt = body.bytes(body.u64()), at
	case RecordAuxtrace:
		err = f.outer.copyOut(io.Discard, body.u64())
	case RecordTracingData:
		var payload bytes.Buffer
		err = f.outer.copyOut(&payload, min(uint64(body.u32()), maxSectionSize))
		c.payload = payload.Bytes()
	}
	if sendErr := f.send(c); sendErr != nil {
		return sendErr
	}
	if body.short || errors.Is(err, io.EOF) {
		return damage(fmt.Sprintf("the data of the %v record at offset %d is cut off", typ, at))
	}
	return err
}

func (w *window) copyOut(to io.Writer, size uint64) error {
	for {
		part := w.bytes()[:min(size, uint64(len(w.bytes())))]
		if _, err := to.Write(part); err != nil {
			return err
		}
		w.consume(len(part))
		if size -= uint64(len(part)); size == 0 {
			return nil
		}
		if err := w.fill(); err != nil {
			return err
		}
	}
}

// Read feeds the decompressor. It asks for more only when all its output has
// been taken, so the plain records in between keep their place.
func (f *framer) Read(p []byte) (int, error) {
	if f.outerErr == nil {
		f.outerErr = f.nextCompressed()
	}
	if f.outerErr != nil {
		return 0, f.outerErr
	}
	n := copy(p, f.compressed)
	f.compressed = f.compressed[n:]
	return n, nil
}

// inflate passes on the rest of a stream that has compressed records. They
// form one zstd stream, and the records inside may straddle them.
func (f *framer) inflate() error {
	decoder, err := files.Zstd.NewReader(f)
	if err != nil {
		return err
	}
	w := window{source: decoder}
	fail := func(format string) error { return damage(fmt.Sprintf(format, f.packedAt)) }
	for {
		switch size, count, _, bad := scan(w.bytes(), f.big); {
		case size > 0:
			c := w.take(size, count)
			c.offset, c.packed = f.packedAt, true
			if err := f.send(c); err != nil {
				return err
			}
			continue
		case bad:
			return fail("a record in the compressed data at offset %d has no valid header")
		}
		switch err := w.fill(); {
		case err == nil:
		case f.outerErr == nil:
			return damage(fmt.Sprintf("the compressed data at offset %d is damaged (%v)", f.packedAt, err))
		case errors.Is(f.outerErr, io.EOF) && len(w.bytes()) > 0:
			return fail("it ends inside a record in the compressed data at offset %d")
		default: // the frame never ends, so the end of the input is no fault
			return f.outerErr
		}
	}
}
