package perffile

import "bytes"

// Before Linux 6.1.193, 6.12.113 and 7.3, all listeners of a side-band event share
// one record header. Beside another profiler, a record about generated code is then
// too long, with stale bytes after its sample id, and a record about a mapping can
// claim a build id where it holds a device and an inode. This file undoes both.

// ownSize returns the size of the body without its sample id, for the types of
// record that the kernel may have made too long, and otherwise 0.
func (r *Record) ownSize() int {
	const fixed = 16
	padded := func(size int) int { return (size + 7) &^ 7 }
	if len(r.Body) < fixed {
		return 0
	}
	switch r.Type {
	case RecordBPFEvent:
		return fixed
	case RecordKsymbol:
		if length := bytes.IndexByte(r.Body[fixed:], 0); length >= 0 {
			return fixed + padded(length+1)
		}
	case RecordTextPoke:
		c := r.cursor()
		c.u64()
		return 8 + padded(4+int(c.u16())+int(c.u16()))
	}
	return 0
}

// CutSurplus drops what follows the sample id of a record that an event with these attributes wrote.
func (r *Record) CutSurplus(attr *Attr) {
	if own := r.ownSize(); own > 0 {
		r.Body = r.Body[:min(len(r.Body), own+attr.trailerSize())]
	}
}

// ClearBuildIDFlag is for a record of an event that did not ask the kernel for build ids.
func (r *Record) ClearBuildIDFlag() {
	if r.Type == RecordMmap2 {
		r.Misc &^= miscMmapBuildID
	}
}

// repair undoes the leaks in a record that is read.
func (r *Reader) repair(rec *Record) {
	switch rec.Type {
	case RecordKsymbol, RecordBPFEvent, RecordTextPoke:
		rec.CutSurplus(&r.writerOf(rec).Attr)
	case RecordMmap2:
		// Our own recorder has cleared the flag, and sets it for ids that it reads from files.
		if !r.header.Native && rec.Misc&miscMmapBuildID != 0 && rec.holdsDevice() {
			rec.ClearBuildIDFlag()
		}
	}
}

// writerOf finds the event of a record that may be too long. Sample ids may differ
// in size between events, so it looks for an id at the end of each possible size.
func (r *Reader) writerOf(rec *Record) *Event {
	const largestSampleID = 48
	first, own := r.header.Events[0], rec.ownSize()
	for size := 8; own > 0 && size <= largestSampleID && own+size <= len(rec.Body); size += 8 {
		cut := *rec
		cut.Body = rec.Body[:own+size]
		if id := cut.wordAt(first.Attr.idOffset(&cut)); id != 0 {
			if e := r.events.Get(id); e != nil && e.Attr.trailerSize() == size {
				return e
			}
		}
	}
	return first
}

// holdsDevice reports whether the field of a RecordMmap2 that starts with the length of
// a build id reads better as a device. The attributes cannot tell, since perf inject
// adds build ids too. No disk has the major number 16 or 20, which are the usual lengths.
func (r *Record) holdsDevice() bool {
	const md5Size, largeMinor = 16, 1 << 16
	c := r.cursor()
	c.bytes(32)
	length := c.b[:min(len(c.b), 1)]
	major, minor := c.u32(), c.u32()
	switch {
	case c.short || length[0] == md5Size || length[0] == maxBuildID:
		return false
	case length[0] > maxBuildID || length[0] == 0:
		return true
	}
	return major < 1<<12 && minor < largeMinor
}
