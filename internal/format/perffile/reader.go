package perffile

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
)

// Reader yields the records of a recording in file order. Damage is not an
// error: it reads every whole record before it, and says so in Warnings.
type Reader struct {
	header    Header
	events    intmap.Map[*Event]
	declared  []*Event // as the file numbers them, which JoinCores does not change
	directory string
	size      int64
	owned     []io.Closer
	closed    chan struct{}
	closeOnce sync.Once
	// digestLayout is the SampleType of the samples that a Sorter wants digested, or 0.
	digestLayout atomic.Uint64

	streams   []*stream
	unrounded bool // round marks say nothing about the other streams
	stream    *stream
	chunk     *chunk
	position  int   // in the chunk, of the next record
	ordinal   int32 // and its number there
	record    Record
	at        int      // in the chunk, of record
	queued    []Record // to be yielded before any more are read
	private   assembler
	began     bool // the prologue of a native recording is over
	ended     bool // its end mark was seen

	counts      [128]uint64
	otherCounts map[RecordType]uint64
	incomplete  string
	warnings    []string
	err         error
}

func newReader() *Reader {
	return &Reader{
		header: Header{Features: map[Feature][]byte{}}, otherCounts: map[RecordType]uint64{},
		closed: make(chan struct{}),
	}
}

// Header returns the recording's header.
func (r *Reader) Header() *Header { return &r.header }

// Next returns the next record, which is valid until the next call, or nil at
// the end. Feature records are yielded only for BPF programs and BTF, from
// the header as well; the other features go into Header.
func (r *Reader) Next() *Record {
	if len(r.queued) > 0 {
		r.record, r.queued = r.queued[0], r.queued[1:]
		return &r.record
	}
	for r.read() {
		if r.record.Type < firstToolRecord || r.absorb() {
			return &r.record
		}
	}
	return nil
}

// read makes the next record in the input the current one.
func (r *Reader) read() bool {
	if !r.hasRecord() {
		return false
	}
	b := r.chunk.records[r.position:]
	typ, misc, size := splitHeader(b, r.header.BigEndian)
	r.at, r.position, r.ordinal = r.position, r.position+size, r.ordinal+1
	rec := &r.record
	rec.Type, rec.Misc, rec.big, rec.Body = typ, misc, r.header.BigEndian, b[recordHeaderSize:size]
	rec.Event, rec.Time = nil, 0
	if int(typ) < len(r.counts) {
		r.counts[typ]++
	} else if len(r.otherCounts) < len(r.counts) || r.otherCounts[typ] > 0 {
		r.otherCounts[typ]++
	}
	if typ < firstToolRecord && len(r.header.Events) > 0 {
		r.identify(rec)
	}
	return true
}

// hasRecord finds the chunk that has the next record, if there is one.
func (r *Reader) hasRecord() bool {
	for r.chunk == nil || r.position == len(r.chunk.records) {
		if !r.nextChunk() {
			return false
		}
	}
	return true
}

// eventOf returns the event of a record that has this id, or nil.
func (r *Reader) eventOf(id uint64) *Event {
	// Synthesized records have the id 0, and the first event's layout.
	if id == 0 || len(r.header.Events) == 1 {
		return r.header.Events[0]
	}
	return r.events.Get(id)
}

// identify sets the event and time of a kernel record.
func (r *Reader) identify(rec *Record) {
	r.repair(rec)
	e := r.eventOf(rec.wordAt(r.header.Events[0].Attr.idOffset(rec)))
	if rec.Event = e; e == nil {
		return
	}
	if t := rec.wordAt(e.Attr.timeOffset(rec)); t != 1<<64-1 {
		rec.Time, r.stream.latest = t, t
	}
}

// Offset returns where in its file the current record is, or the compressed
// record that held it.
func (r *Reader) Offset() int64 {
	if r.chunk == nil {
		if r.stream == nil {
			return 0
		}
		return r.stream.offset
	}
	return r.chunk.offsetOf(r.at)
}

func (c *chunk) offsetOf(position int) int64 {
	if c.packed {
		return c.offset
	}
	return c.offset + int64(position)
}

// Size returns the size of the input, or 0 for a pipe.
func (r *Reader) Size() int64 { return r.size }

// Progress returns the share of the input that has been read, or -1 for a pipe.
func (r *Reader) Progress() float64 {
	if r.size == 0 {
		return -1
	}
	var done int64
	for _, s := range r.streams {
		done += s.offset
	}
	return float64(done) / float64(r.size)
}

// EventByID returns the event that has the given id, or nil.
func (r *Reader) EventByID(id uint64) *Event { return r.events.Get(id) }

// Counts returns how many records of each type have been read.
func (r *Reader) Counts() map[RecordType]uint64 {
	counts := map[RecordType]uint64{}
	for typ, n := range r.otherCounts {
		counts[typ] = n
	}
	for typ, n := range r.counts {
		if n > 0 {
			counts[RecordType(typ)] = n
		}
	}
	return counts
}

// Err returns the error that stopped Next.
func (r *Reader) Err() error { return r.err }

// Incomplete says why the recording is not whole, or returns "". It is final
// once Next has returned nil.
func (r *Reader) Incomplete() string { return r.incomplete }

// Warnings describes the parts that were damaged and left out.
func (r *Reader) Warnings() []string { return r.warnings }

func (r *Reader) markIncomplete(reason string) {
	if r.incomplete == "" {
		r.incomplete = reason
	}
}

func (r *Reader) warn(what string, offset int64, err error) {
	const maxWarnings = 10
	if len(r.warnings) < maxWarnings {
		r.warnings = append(r.warnings, fmt.Sprintf("%s at offset %d is damaged: %v", what, offset, err))
	}
}

// Close releases the input. It may be called while another goroutine is in Next.
func (r *Reader) Close() {
	r.closeOnce.Do(func() {
		close(r.closed)
		for _, c := range r.owned {
			c.Close()
		}
	})
}
