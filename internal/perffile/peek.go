package perffile

// Glimpse is the start of a sample that a Sorter has yet to yield.
type Glimpse struct {
	IP   uint64
	TID  int32
	Mode CPUMode
}

// Peek appends glimpses of the samples among the next n records, as far as they
// are known, and brings those records into the processor's cache.
func (s *Sorter) Peek(glimpses []Glimpse, n int) []Glimpse {
	if s.reader.header.BigEndian {
		return glimpses
	}
	const line, wanted = 64, SampleIP | SampleTID
	upcoming := s.held[s.next:min(s.next+n, s.ready)]
	var touched byte
	for _, held := range upcoming {
		if b := held.chunk.records[held.position:]; len(b) > 3*line {
			touched += b[0] + b[line] + b[2*line] + b[3*line]
		}
	}
	s.touched = touched
	for _, held := range upcoming {
		b, t := held.chunk.records[held.position:], s.reader.header.Events[held.event].Attr.SampleType
		typ, misc, size := splitHeader(b, false)
		if at := recordHeaderSize + t.span(SampleIdentifier); typ == RecordSample && t&wanted == wanted && at+16 <= size {
			glimpses = append(glimpses, Glimpse{le.Uint64(b[at:]), int32(le.Uint32(b[at+12:])), CPUMode(misc & modeMask)})
		}
	}
	return glimpses
}
