package perffile

import (
	"math"
	"sync"
	"unsafe"
)

// entry stands for one record of a chunk while it is being sorted. For a plain
// sample it is also a digest, with every field but the call chain. Digests are
// made on the core that has just read the bytes; by the time that a sample's
// turn comes, those have left every cache, and a flat view never fetches them.
type entry struct {
	time, ip, period, id uint64
	pid, tid, cpu        int32
	position             int32 // in the chunk
	misc                 uint16
	size                 uint16 // 0 unless this is a digest
	run                  uint16 // in the first of consecutive digests in time order, their number
	event                uint16 // the index, unless this is a digest
}

// index has an entry for each record of a chunk.
type index struct {
	entries []entry
	layout  SampleType // of the samples that were digested
	fixed   int        // their size without the addresses of the call chain
}

var spareIndexes = sync.Pool{New: func() any { return new(index) }}

// plainLayout returns the sample type that all sampling events share, or 0 if
// they differ or it is more than a digest holds.
func (h *Header) plainLayout() (layout SampleType) {
	const needed = SampleIP | SampleTID | SampleTime
	for _, e := range h.Events {
		if e.Attr.IsDummy() {
			continue
		}
		if layout != 0 && layout != e.Attr.SampleType {
			return 0
		}
		layout = e.Attr.SampleType
	}
	if h.BigEndian || hostIsBigEndian || layout&needed != needed || layout&^basicSampleFields != 0 || layout&SampleAddr != 0 {
		return 0
	}
	return layout
}

// buildIndex digests the samples that have this layout. A sample that is
// damaged or unusual in any way is left to ParseSample.
func (c *chunk) buildIndex(big bool, layout SampleType) {
	c.index = spareIndexes.Get().(*index)
	if uintptr(unsafe.Pointer(unsafe.SliceData(c.records)))%8 != 0 {
		layout = 0
	}
	// Offsets count words, after the header's.
	after := func(fields SampleType) int { return 1 + layout.span(fields)/8 }
	const head = SampleIdentifier | SampleIP | SampleTID | SampleTime
	ipAt, idAt, cpuAt := after(SampleIdentifier), after(head), after(head|SampleEventID|SampleStreamID)
	periodAt, fixed := after(sampleIDFields|SampleIP), 8*after(basicSampleFields)
	if layout&SampleIdentifier != 0 {
		idAt = 1
	}
	entries := c.index.entries
	if cap(entries) < c.count {
		entries = make([]entry, c.count, c.count+c.count/8)
	} else {
		entries = entries[:c.count]
		clear(entries) // in one sweep, which does not wait for their old content to arrive
	}
	first, next := -1, 0
	for i := range entries {
		e, position := &entries[i], next
		typ, misc, size := splitHeader(c.records[position:], big)
		e.position, next = int32(position), position+size
		if typ != RecordSample || layout == 0 || size < fixed || (position|size)%8 != 0 {
			first = -1
			continue
		}
		words := unsafe.Slice((*uint64)(unsafe.Pointer(&c.records[position])), size/8)
		var frames uint64
		if layout&SampleCallchain != 0 {
			frames = words[fixed/8-1]
		}
		time := words[ipAt+2]
		if frames != uint64(size-fixed)/8 || time == 0 || time == math.MaxUint64 {
			first = -1
			continue
		}
		e.time, e.ip, e.misc, e.size, e.cpu = time, words[ipAt], misc, uint16(size), -1
		e.pid, e.tid = int32(words[ipAt+1]), int32(words[ipAt+1]>>32)
		if layout&(SampleIdentifier|SampleEventID) != 0 {
			e.id = words[idAt]
		}
		if layout&SampleCPU != 0 {
			e.cpu = int32(words[cpuAt])
		}
		if layout&SamplePeriod != 0 {
			e.period = words[periodAt]
		}
		if first < 0 || time < entries[i-1].time {
			first = i
		}
		entries[first].run++
	}
	*c.index = index{entries, layout, fixed}
}

// callchain returns the call chain of a digest, without touching it.
func (c *chunk) callchain(e *entry) []uint64 {
	fixed := c.index.fixed
	if int(e.size) == fixed {
		return nil
	}
	return unsafe.Slice((*uint64)(unsafe.Pointer(&c.records[int(e.position)+fixed])), (int(e.size)-fixed)/8)
}

// skipDigests passes over the run of digested samples that comes next, and returns their number.
func (r *Reader) skipDigests() int32 {
	if len(r.queued) > 0 || r.digestLayout.Load() == 0 || !r.hasRecord() {
		return 0
	}
	r.indexChunk()
	count := int32(r.chunk.index.entries[r.ordinal].run)
	if count > 0 {
		last := &r.chunk.index.entries[r.ordinal+count-1]
		r.at, r.position, r.ordinal = int(last.position), int(last.position)+int(last.size), r.ordinal+count
		r.stream.latest = last.time
		r.counts[RecordSample] += uint64(count)
	}
	return count
}

// indexChunk indexes the current chunk, unless its framer has.
func (r *Reader) indexChunk() {
	if r.chunk.index == nil {
		r.chunk.buildIndex(r.header.BigEndian, SampleType(r.digestLayout.Load()))
	}
}
