package perffile

import "sort"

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

	held    []heldRecord // the first `ready` are sorted and may be yielded
	ready   int
	next    int // in held
	spare   []heldRecord
	runs    []int
	bytes   int    // that held keeps alive
	newest  uint64 // of all records read
	horizon uint64 // newest, when the last round ended
	done    bool

	record  Record
	current heldRecord
	touched byte // keeps Peek's loads from being optimised away
}

type heldRecord struct {
	time     uint64
	chunk    *chunk
	position int32
	event    int32
}

// maxHeldBytes bounds the memory for recordings that have no rounds. Past it,
// the older half of the records is released.
const maxHeldBytes = 256 << 20

// NewSorter returns a Sorter that reads from r.
func NewSorter(r *Reader) *Sorter {
	// Without a time on the side-band records, only file order relates them to samples.
	first := &r.header.Events[0].Attr
	return &Sorter{reader: r, ordered: first.Flags&FlagSampleIDAll != 0 && first.SampleType&SampleTime != 0}
}

// Next returns the next record, which is valid until the next call, or nil at
// the end. A RecordFinishedRound follows the records that its round released.
func (s *Sorter) Next() *Record {
	if s.current.chunk != nil {
		s.current.chunk.release()
		s.current.chunk = nil
	}
	for s.next == s.ready {
		if s.ready > 0 {
			s.held = s.held[:copy(s.held, s.held[s.ready:])]
			s.next, s.ready = 0, 0
			return s.roundMark()
		}
		if s.done {
			return nil
		}
		if rec := s.collect(); rec != nil {
			return rec
		}
	}
	s.current = s.held[s.next]
	s.next++
	b := s.current.chunk.records[s.current.position:]
	rec := &s.record
	var size int
	rec.big = s.reader.header.BigEndian
	rec.Type, rec.Misc, size = splitHeader(b, rec.big)
	rec.Body, rec.Event, rec.Time = b[recordHeaderSize:size], s.reader.header.Events[s.current.event], s.current.time
	s.bytes -= size + heldOverhead
	return rec
}

const heldOverhead = 48 // an entry in held and in spare

func (s *Sorter) roundMark() *Record {
	s.record = Record{Type: RecordFinishedRound}
	return &s.record
}

// collect reads until it has a record that need not wait, or has released some.
func (s *Sorter) collect() *Record {
	for {
		rec := s.reader.Next()
		switch {
		case rec == nil:
			s.done = true
			s.release(s.newest)
			return nil
		case rec.Type == RecordFinishedRound:
			s.release(s.horizon)
			if s.horizon = s.newest; s.ready == 0 {
				return s.roundMark()
			}
			return nil
		case rec.Time == 0 || !s.ordered:
			return rec
		}
		c := s.reader.chunk
		c.users++
		s.held = append(s.held, heldRecord{rec.Time, c, int32(s.reader.at), int32(rec.Event.Index)})
		s.newest = max(s.newest, rec.Time)
		if s.bytes += recordHeaderSize + len(rec.Body) + heldOverhead; s.bytes > maxHeldBytes {
			s.sort()
			s.ready = len(s.held) / 2
			return nil
		}
	}
}

// Offset returns where in its file the current record is.
func (s *Sorter) Offset() int64 {
	if s.current.chunk == nil {
		return s.reader.Offset()
	}
	return s.current.chunk.offsetOf(int(s.current.position))
}

func (s *Sorter) release(limit uint64) {
	s.sort()
	s.ready = sort.Search(len(s.held), func(i int) bool { return s.held[i].time > limit })
}

// sort merges the runs that the ring buffers left, keeping equal times in file order.
func (s *Sorter) sort() {
	ends := s.runs[:0]
	for i := 1; i <= len(s.held); i++ {
		if i == len(s.held) || s.held[i].time < s.held[i-1].time {
			ends = append(ends, i)
		}
	}
	for len(ends) > 1 {
		merged, start, count := s.spare[:0], 0, 0
		for i := 0; i < len(ends); i += 2 {
			middle, end := ends[i], ends[min(i+1, len(ends)-1)]
			merged = appendMerged(merged, s.held[start:middle], s.held[middle:end])
			ends[count], start = end, end
			count++
		}
		s.held, s.spare, ends = merged, s.held, ends[:count]
	}
	s.runs = ends
}

func appendMerged(out, a, b []heldRecord) []heldRecord {
	for len(a) > 0 && len(b) > 0 {
		if b[0].time < a[0].time {
			out, b = append(out, b[0]), b[1:]
		} else {
			out, a = append(out, a[0]), a[1:]
		}
	}
	return append(append(out, a...), b...)
}
