package perffile

import "math/bits"

// SampleID tells when and where a record was made. With FlagSampleIDAll it ends
// every kernel record that is not a sample.
type SampleID struct {
	PID, TID int32
	Time     uint64
	ID       uint64
	CPU      int32
}

const sampleIDFields = SampleTID | SampleTime | SampleEventID | SampleStreamID | SampleCPU | SampleIdentifier

// span returns the bytes taken by those of fields that t selects, each being one word.
func (t SampleType) span(fields SampleType) int { return 8 * bits.OnesCount64(uint64(t&fields)) }

func (a *Attr) trailerSize() int {
	if a.Flags&FlagSampleIDAll == 0 {
		return 0
	}
	return a.SampleType.span(sampleIDFields)
}

// ParseSampleID decodes the end of a record of e that is not a sample. Absent
// process, thread and CPU numbers are -1.
func (e *Event) ParseSampleID(rec *Record) SampleID {
	id := SampleID{PID: -1, TID: -1, CPU: -1}
	size, t := e.Attr.trailerSize(), e.Attr.SampleType
	if size == 0 || size > len(rec.Body) {
		return id
	}
	c := cursor{b: rec.Body[len(rec.Body)-size:], big: rec.big}
	if t&SampleTID != 0 {
		id.PID, id.TID = c.i32(), c.i32()
	}
	if t&SampleTime != 0 {
		id.Time = c.u64()
	}
	if t&SampleEventID != 0 {
		id.ID = c.u64()
	}
	if t&SampleStreamID != 0 {
		c.u64()
	}
	if t&SampleCPU != 0 {
		id.CPU = c.i32()
		c.u32()
	}
	if t&SampleIdentifier != 0 {
		id.ID = c.u64()
	}
	return id
}

// AppendWithID appends a record whose body has no sample id as a record of e.
func (r *Record) AppendWithID(b []byte, e *Event, id SampleID) []byte {
	b, start := beginRecord(b, r.Type, r.Misc)
	return e.endWithSampleID(append(b, r.Body...), start, id)
}

// endWithSampleID completes a side-band record of e.
func (e *Event) endWithSampleID(b []byte, start int, id SampleID) []byte {
	t := e.Attr.SampleType
	if e.Attr.Flags&FlagSampleIDAll == 0 {
		t = 0
	}
	for _, field := range [...]struct {
		bit   SampleType
		value uint64
	}{
		{SampleTID, uint64(uint32(id.PID)) | uint64(id.TID)<<32},
		{SampleTime, id.Time},
		{SampleEventID, id.ID},
		{SampleStreamID, id.ID},
		{SampleCPU, uint64(uint32(id.CPU))},
		{SampleIdentifier, id.ID},
	} {
		if t&field.bit != 0 {
			b = le.AppendUint64(b, field.value)
		}
	}
	return endRecord(b, start)
}

// idOffset returns where rec holds its event's id, or -1. perf requires the
// place to be the same for all events of a recording.
func (a *Attr) idOffset(rec *Record) int {
	t := a.SampleType
	switch {
	case rec.Type == RecordSample && t&SampleIdentifier != 0:
		return 0
	case rec.Type == RecordSample && t&SampleEventID != 0:
		return t.span(SampleIP | SampleTID | SampleTime | SampleAddr)
	case rec.Type == RecordSample || a.Flags&FlagSampleIDAll == 0:
		return -1
	case t&SampleIdentifier != 0:
		return len(rec.Body) - 8
	case t&SampleEventID != 0:
		return len(rec.Body) - t.span(SampleEventID|SampleStreamID|SampleCPU)
	}
	return -1
}

// timeOffset returns where rec holds its time, or -1.
func (a *Attr) timeOffset(rec *Record) int {
	t := a.SampleType
	switch {
	case t&SampleTime == 0:
		return -1
	case rec.Type == RecordSample:
		return t.span(SampleIdentifier | SampleIP | SampleTID)
	case a.Flags&FlagSampleIDAll == 0:
		return -1
	}
	return len(rec.Body) - t.span(sampleIDFields&^SampleTID)
}

// wordAt returns the word at an offset in the body, or 0 if there is none.
func (r *Record) wordAt(offset int) uint64 {
	if offset < 0 || offset+8 > len(r.Body) {
		return 0
	}
	if r.big {
		return be.Uint64(r.Body[offset:])
	}
	return le.Uint64(r.Body[offset:])
}
