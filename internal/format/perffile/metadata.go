package perffile

import (
	"errors"
	"fmt"
	"slices"
)

const (
	updateName = 2 // the subtype of RecordEventUpdate that names an event
	// Android's simpleperf lists the ids of events that it opens late.
	recordSimpleperfEventID RecordType = 32774
)

// readPrologue reads the records that describe the recording, so that Header
// is as complete for a pipe as for a file.
func (r *Reader) readPrologue() error {
	for !r.began && r.read() {
		switch r.record.Type {
		case RecordAttr, RecordEventType, RecordTracingData, RecordBuildID, RecordFeature, RecordEventUpdate,
			RecordIDIndex, RecordThreadMap, RecordCPUMap, RecordTimeConv:
			if r.absorb() {
				r.queued = append(r.queued, r.record)
			}
			continue
		}
		r.unread()
		break
	}
	if r.err != nil {
		return r.err
	}
	if len(r.header.Events) == 0 {
		return fmt.Errorf("the recording describes no event before offset %d", max(r.Offset(), pipeHeaderSize))
	}
	if !r.header.Native || r.header.Pipe {
		return nil
	}
	// Private records hold the same programs and more, each at its time.
	r.queued = slices.DeleteFunc(r.queued, func(rec Record) bool { return rec.Type == RecordFeature && rec.Misc == fromSection })
	return nil
}

func (r *Reader) unread() {
	r.position, r.ordinal = r.at, r.ordinal-1
	if typ := r.record.Type; int(typ) < len(r.counts) {
		r.counts[typ]--
	} else {
		r.otherCounts[typ]--
	}
}

// absorb applies the current record, which a tool wrote, to the header. It
// reports whether the caller of Next should see it, perhaps transformed.
func (r *Reader) absorb() (yield bool) {
	rec := &r.record
	c := rec.cursor()
	var err error
	switch rec.Type {
	case RecordAttr:
		if err := r.addAttrRecord(&c); err != nil {
			r.err = fmt.Errorf("cannot read the event at offset %d: %w", r.Offset(), err)
			r.position = len(r.chunk.records)
		}
	case RecordEventType:
		r.header.nameByConfig(c)
	case RecordTracingData:
		r.header.Features[FeatureTracingData] = r.chunk.payload
	case RecordBuildID:
		if _, closing := r.header.Features[FeatureBuildID]; !closing {
			err = r.header.addBuildID(rec)
		}
	case RecordFeature:
		return r.absorbFeature(&c)
	case RecordEventUpdate:
		yield, err = r.absorbUpdate(&c)
	case recordSimpleperfEventID:
		for range c.count(c.u64(), 16) {
			err = errors.Join(err, r.addIDs(c.u64(), []uint64{c.u64()}))
		}
	case RecordFinishedRound:
		return !r.unrounded
	case RecordCompressed, RecordCompressed2:
	default:
		return true
	}
	if err != nil {
		r.warn(fmt.Sprintf("the %v record", rec.Type), r.Offset(), err)
	}
	return yield
}

func (r *Reader) addAttrRecord(c *cursor) error {
	body := c.b
	c.u32()
	size := max(uint64(c.u32()), attrSizeFirst)
	c.b = body
	attr := c.bytes(size)
	if c.short {
		return errShort
	}
	return r.addEvent(decodeAttr(attr, c.big), c.ids(uint64(len(c.b)/8)))
}

func (r *Reader) addEvent(attr Attr, ids []uint64) error {
	index := len(r.declared)
	if index == maxEvents {
		return fmt.Errorf("there are more than %d events", maxEvents)
	}
	e := &Event{Attr: attr, Name: attr.DefaultName(), Index: len(r.header.Events)}
	r.declared, r.header.Events = append(r.declared, e), append(r.header.Events, e)
	return r.addIDs(uint64(index), ids)
}

func (r *Reader) addIDs(index uint64, ids []uint64) error {
	if index >= uint64(len(r.declared)) {
		return fmt.Errorf("there is no event %d", index)
	}
	if r.events.Len()+len(ids) > maxEventIDs {
		return fmt.Errorf("there are more than %d event ids", maxEventIDs)
	}
	e := r.declared[index]
	for _, id := range ids {
		if r.events.Get(id) != e {
			e.IDs = append(e.IDs, id)
			r.events.Put(id, e)
		}
	}
	return nil
}

// nameByConfig reads the event names of old recordings, which only tracepoints need.
func (h *Header) nameByConfig(c cursor) {
	const nameSize = 64
	for len(c.b) > 8 {
		config := c.u64()
		name := cString(c.bytes(min(nameSize, uint64(len(c.b)))))
		for _, e := range h.Events {
			if e.Attr.Type == TypeTracepoint && e.Attr.Config == config {
				e.Name = name
			}
		}
	}
}

// fromSection, as the Misc of a feature record, marks one made from a closing section.
const fromSection = 1<<16 - 1

// setFeature applies a closing section.
func (r *Reader) setFeature(f Feature, data []byte, offset int64) {
	if err := r.header.setFeature(f, data); err != nil {
		r.warn(fmt.Sprintf("the %v section", f), offset, err)
	}
	if f.isBPF() {
		r.queued = append(r.queued, Record{Type: RecordFeature, Misc: fromSection, subtype: uint32(f), Body: data})
	}
}

func (r *Reader) absorbFeature(c *cursor) (yield bool) {
	id := c.u64()
	f := Feature(id)
	if f.isBPF() {
		r.record = Record{Type: RecordFeature, subtype: uint32(f), Body: slices.Clone(c.b)}
		return true
	}
	// An empty feature only ends the list, and a closing section knows more
	// than the record from the start.
	if _, known := r.header.Features[f]; !known && id < featureBits && (len(c.b) > 0 || f < FeatureCount) {
		r.setFeature(f, slices.Clone(c.b), r.Offset())
	}
	return false
}

func (r *Reader) absorbUpdate(c *cursor) (yield bool, err error) {
	subtype, id := c.u64(), c.u64()
	if e := r.events.Get(id); subtype == updateName && e != nil {
		e.Name = cString(c.b)
	}
	if subtype != privateSubtype {
		return false, c.err()
	}
	if whole, err := r.private.add(c); !whole {
		return false, err
	}
	kind, payload := r.private.kind, cursor{b: r.private.payload}
	r.private = assembler{}
	switch kind {
	case privateBegin:
		r.header.Native, r.began = true, true
		if version := payload.u64(); version > FormatVersion {
			r.err = fmt.Errorf("the recording has format version %d, and this bpfprof reads up to %d: use a newer one", version, FormatVersion)
			r.position = len(r.chunk.records)
		}
	case privateEnd:
		// What follows in a file whose closing was interrupted is not records.
		if r.ended = true; !r.header.Pipe && r.chunk.offsetOf(r.position) >= int64(r.header.DataOffset+r.header.DataSize) {
			r.streams, r.position = nil, len(r.chunk.records)
		}
	case privateFeature:
		return r.absorbFeature(&payload), nil
	case privateEventIDs:
		index := payload.u64()
		return false, r.addIDs(index, payload.ids(uint64(len(payload.b)/8)))
	default:
		r.record = Record{Type: RecordPrivate, subtype: uint32(kind), Body: payload.b}
		return true, nil
	}
	return false, payload.err()
}
