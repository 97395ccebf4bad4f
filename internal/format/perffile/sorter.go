package perffile

import (
	"cmp"
	"unsafe"
)

// Sorter yields a Reader's records in time order, without copying them.
//
// A recorder reads its ring buffers in rounds, and each ring is in order. So
// once a round has ended, no later record is older than the newest record of
// the round before it, and everything up to that time can be released.
// Records without a time describe the state before the recording, or hold for
// all time, and pass straight through.
type Sorter struct {
	reader  *Reader
	ordered bool

	held    runHeap
	growing *run   // the latest, while more records may join it
	runs    uint64 // how many there have been
	bytes   int    // that the runs keep alive
	newest  uint64 // of all records read
	horizon uint64 // newest, when the last round ended

	// Records are released up to a time, or until few enough bytes are left.
	releasing bool
	limit     uint64
	keep      int
	done      bool

	batch   []heldRecord // merged, and yielded from next on
	next    int
	current heldRecord
	record  Record
	pinned  []*chunk
}

type heldRecord struct {
	*entry
	chunk   *chunk
	endsRun bool
}

const (
	// maxHeldBytes bounds the memory for recordings that have no rounds. Past it,
	// the older half of the records is released.
	maxHeldBytes = 256 << 20
	runBytes     = int(unsafe.Sizeof(run{})) + 16
	batchSize    = 128
)

// NewSorter returns a Sorter that reads from r.
func NewSorter(r *Reader) *Sorter {
	// Without a time on the side-band records, only file order relates them to samples.
	first := &r.header.Events[0].Attr
	s := &Sorter{reader: r, ordered: first.Flags&FlagSampleIDAll != 0 && first.SampleType&SampleTime != 0}
	if s.ordered {
		r.digestLayout.Store(uint64(r.header.plainLayout()))
	}
	return s
}

// Next returns the next record, which is valid until the next call, or nil at
// the end. A RecordFinishedRound follows the records that its round released.
func (s *Sorter) Next() *Record {
	if s.current.endsRun {
		s.letGo(s.current.chunk)
	}
	if s.next == len(s.batch) {
		s.current = heldRecord{}
		if rec := s.refill(); rec != nil || len(s.batch) == 0 {
			return rec
		}
	}
	s.current = s.batch[s.next]
	s.next++
	e, rec := s.current.entry, &s.record
	b, size := s.current.chunk.records[e.position:], int(e.size)
	if rec.big = s.reader.header.BigEndian; size != 0 {
		rec.Type, rec.Misc, rec.Event = RecordSample, e.misc, s.reader.eventOf(e.id)
	} else {
		rec.Type, rec.Misc, size = splitHeader(b, rec.big)
		rec.Event = s.reader.header.Events[e.event]
	}
	rec.Body, rec.Time = b[recordHeaderSize:size], e.time
	if rec.Type != RecordSample {
		s.reader.repair(rec)
	}
	return rec
}

// ParseSample is Event.ParseSample for rec, which must be what Next returned last.
func (s *Sorter) ParseSample(rec *Record, sample *Sample) error {
	e, c, event := s.current.entry, s.current.chunk, rec.Event
	if e == nil || e.size == 0 || event.Attr.SampleType != c.index.layout {
		return event.ParseSample(rec, sample)
	}
	sample.reset(event, e.misc)
	sample.PID, sample.TID, sample.Time, sample.ID, sample.CPU = e.pid, e.tid, e.time, e.id, e.cpu
	if sample.IP, sample.Callchain = e.ip, c.callchain(e); c.index.layout&SamplePeriod != 0 {
		sample.Period = e.period
	}
	return nil
}

// Pin keeps the bytes of the current record in place until Unpin.
func (s *Sorter) Pin() {
	c := cmp.Or(s.current.chunk, s.reader.chunk)
	if len(s.pinned) == 0 || s.pinned[len(s.pinned)-1] != c {
		c.users++
		s.pinned = append(s.pinned, c)
	}
}

// Unpin lets go of all pinned records.
func (s *Sorter) Unpin() {
	for _, c := range s.pinned {
		c.release()
	}
	clear(s.pinned)
	s.pinned = s.pinned[:0]
}

// refill makes the next batch, or returns a record that belongs to none. At the end it does neither.
func (s *Sorter) refill() *Record {
	s.batch, s.next = s.batch[:0], 0
	for !s.releasing {
		if s.done {
			s.batch, s.record, s.reader.record = nil, Record{}, Record{} // they would keep buffers alive
			return nil
		}
		if rec := s.collect(); rec != nil {
			return rec
		}
	}
	s.growing = nil
	for len(s.batch) < batchSize && len(s.held) > 0 && s.held[0].time <= s.limit && s.bytes > s.keep {
		c, e, last := s.held.take()
		s.batch = append(s.batch, heldRecord{e, c, last})
	}
	if len(s.batch) > 0 {
		return nil
	}
	s.releasing, s.record = false, Record{Type: RecordFinishedRound}
	return &s.record
}

// collect reads on. It returns a record that need not wait.
func (s *Sorter) collect() *Record {
	r := s.reader
	if s.bytes > maxHeldBytes {
		s.releasing, s.limit, s.keep = true, s.newest, maxHeldBytes/2
		return nil
	}
	if count := r.skipDigests(); count > 0 {
		s.hold(r.chunk, r.ordinal-count, r.ordinal)
		return nil
	}
	switch rec := r.Next(); {
	case rec == nil:
		s.done, s.releasing, s.limit, s.keep = true, len(s.held) > 0, s.newest, 0
	case rec.Type == RecordFinishedRound:
		s.releasing, s.limit, s.keep, s.horizon = true, s.horizon, 0, s.newest
	case rec.Time == 0 || !s.ordered:
		return rec
	default:
		r.indexChunk()
		r.chunk.index.entries[r.ordinal-1] = entry{time: rec.Time, position: int32(r.at), event: uint16(rec.Event.Index)}
		s.hold(r.chunk, r.ordinal-1, r.ordinal)
	}
	return nil
}

// hold keeps some entries of c, which are in time order.
func (s *Sorter) hold(c *chunk, from, to int32) {
	entries := c.index.entries
	s.newest = max(s.newest, entries[to-1].time)
	if g := s.growing; g != nil && g.chunk == c && g.end == from && entries[from-1].time <= entries[from].time {
		g.end = to
		return
	}
	if c.runs++; c.runs == 1 {
		c.users++
		s.bytes += c.bytes()
	}
	s.runs, s.bytes = s.runs+1, s.bytes+runBytes
	s.growing = &run{chunk: c, next: from, end: to, time: entries[from].time, fileOrder: s.runs}
	s.held.push(s.growing)
}

// letGo ends a run of c.
func (s *Sorter) letGo(c *chunk) {
	s.bytes -= runBytes
	if c.runs--; c.runs == 0 {
		s.bytes -= c.bytes()
		c.release()
		s.reader.readAhead()
	}
}

// Offset returns where in its file the current record is.
func (s *Sorter) Offset() int64 {
	if s.current.chunk == nil {
		return s.reader.Offset()
	}
	return s.current.chunk.offsetOf(int(s.current.position))
}
