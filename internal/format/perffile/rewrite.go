package perffile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"os"
	"slices"
)

// HasStackMemory reports whether samples carry a copy of the user stack.
func (h *Header) HasStackMemory() bool {
	return slices.ContainsFunc(h.Events, func(e *Event) bool { return e.Attr.SampleType&SampleUserStack != 0 })
}

// DropStackMemory writes the recording to an empty file, as one file whose samples
// have no stack memory, and zeros in their user registers. The rest stays byte for byte.
//
// unwound gives a sample's user frames. They replace those of its call chain, each after a
// ContextUser of its own, which makes readers take the address as it is. The notes are added last.
func (s *Stored) DropStackMemory(out *os.File, unwound func(*Sample) []uint64, notes []Note) error {
	r := newReader()
	defer r.Close()
	if err := r.openStored(s); err != nil {
		return err
	}
	w := &rewriter{reader: r, out: bufio.NewWriterSize(out, flushSize), order: le, unwound: unwound}
	if r.header.BigEndian {
		w.order = binary.BigEndian
	}
	if r.header.Pipe {
		w.write(w.words(nil, magic, pipeHeaderSize))
		return cmp.Or(w.copyRecords(notes), w.out.Flush())
	}
	w.write(make([]byte, fileHeaderSize))
	layout, err := w.copyEvents(s)
	if err != nil {
		return err
	}
	layout.data.offset = w.size
	if err := w.copyRecords(notes); err != nil {
		return err
	}
	layout.data.size = w.size - layout.data.offset
	w.copyFeatures(&layout)
	if err := w.out.Flush(); err != nil {
		return err
	}
	header := w.words(nil, magic, fileHeaderSize, layout.attrSize, layout.attrs.offset, layout.attrs.size, layout.data.offset, layout.data.size, 0, 0)
	_, err = out.WriteAt(w.words(header, layout.features[:]...), 0)
	return err
}

// rewriter copies a recording in its own byte order.
type rewriter struct {
	reader *Reader
	out    *bufio.Writer
	size   uint64
	order  interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
	unwound func(*Sample) []uint64
	sample  Sample
	record  []byte
}

func (w *rewriter) write(b []byte) {
	_, _ = w.out.Write(b) // Flush returns the error
	w.size += uint64(len(b))
}

func (w *rewriter) words(b []byte, words ...uint64) []byte {
	for _, word := range words {
		b = w.order.AppendUint64(b, word)
	}
	return b
}

// copyEvents writes the ids and the attributes, whose fields we may not all know.
func (w *rewriter) copyEvents(s *Stored) (layout fileHeader, err error) {
	big := w.reader.header.BigEndian
	sections, err := s.sections(big)
	if err != nil {
		return layout, err
	}
	header, err := sections.read(section{0, shortHeaderSize})
	if err != nil {
		return layout, err
	}
	original := decodeFileHeader(header, big)
	entries, err := sections.read(original.attrs)
	if err != nil {
		return layout, err
	}
	var attrs []byte
	for i, e := range w.reader.declared {
		attr := entries[uint64(i)*original.attrSize:][:original.attrSize-sectionSize]
		attrs = w.words(append(attrs, attr...), w.size, 8*uint64(len(e.IDs)))
		w.write(w.words(nil, e.IDs...))
	}
	layout = fileHeader{attrSize: original.attrSize, attrs: section{w.size, uint64(len(attrs))}}
	w.write(attrs)
	return layout, nil
}

func (w *rewriter) copyFeatures(layout *fileHeader) {
	features := w.reader.header.Features
	delete(features, FeatureDirFormat)
	delete(features, 0)
	order := slices.Sorted(maps.Keys(features))
	offset := w.size + sectionSize*uint64(len(order))
	for _, f := range order {
		w.write(w.words(nil, offset, uint64(len(features[f]))))
		offset += uint64(len(features[f]))
		layout.features[f/64] |= 1 << (f % 64)
	}
	for _, f := range order {
		w.write(features[f])
	}
}

func (w *rewriter) copyRecords(notes []Note) error {
	r := w.reader
	for r.read() {
		rec := &r.record
		switch {
		case rec.Type == RecordSample:
			if err := w.copySample(rec); err != nil {
				return err
			}
		case rec.Type == RecordAuxtrace:
			return errors.New("a recording with a hardware trace cannot be rewritten")
		case rec.Type == RecordCompressed || rec.Type == RecordCompressed2: // what it held follows
		case rec.Type == RecordFinishedRound && r.unrounded:
		default:
			w.write(r.chunk.records[r.at:r.position])
			if rec.Type == RecordTracingData {
				w.write(r.chunk.payload)
			}
			if rec.Type >= firstToolRecord {
				r.absorb()
			}
		}
	}
	if r.err != nil || r.header.BigEndian || len(r.header.Events) == 0 {
		return r.err
	}
	// Our own recordings show by their missing end mark that they are not whole.
	if r.incomplete != "" && !r.header.Native {
		notes = append(notes, Note{Topic: "incomplete", Text: "the recording was incomplete when it was packed: " + r.incomplete})
	}
	var eventID uint64
	if ids := r.header.Events[0].IDs; len(ids) > 0 {
		eventID = ids[0]
	}
	for _, note := range notes {
		w.write(appendPrivate(nil, eventID, PrivateNote, note.Encode()))
	}
	return nil
}

// copySample leaves out a sample that cannot be parsed, since it may hold anything.
func (w *rewriter) copySample(rec *Record) error {
	e := rec.Event
	whole := w.reader.chunk.records[w.reader.at:w.reader.position]
	switch {
	case e != nil && e.Attr.SampleType&SampleUserStack == 0:
		w.write(whole)
		return nil
	case e == nil || e.ParseSample(rec, &w.sample) != nil:
		return nil
	case e.Attr.SampleType&SampleCallchain == 0:
		return errors.New("the samples of " + e.Name + " have no call chain that could hold their stacks")
	}
	parts := splitSample(rec, &e.Attr)
	// In code without frame pointers, their chain is any memory at all.
	if n := len(w.sample.FrameChain); n > 0 {
		parts.rest = parts.rest[:len(parts.rest)-8*(n+1)]
	}
	chain := w.sample.Callchain
	var frames []uint64
	if len(w.sample.UserStack) > 0 {
		frames = w.unwound(&w.sample)
	}
	if user := slices.Index(chain, ContextUser); user >= 0 && len(frames) > 0 {
		chain = chain[:user]
	}
	const emptyStack, frameSize = 8, 16
	room := maxRecordSize - (len(whole) - len(parts.stack) + emptyStack)
	frames = frames[:min(len(frames), max(room, 0)/frameSize)]

	b := append(append(w.record[:0], whole[:recordHeaderSize]...), parts.beforeChain...)
	b = w.words(w.words(b, uint64(len(chain)+2*len(frames))), chain...)
	for _, ip := range frames {
		b = w.words(b, ContextUser, ip)
	}
	b = append(b, parts.beforeRegisters...)
	b = append(b, make([]byte, len(parts.registers)+emptyStack)...)
	b = append(b, parts.rest...)
	w.order.PutUint16(b[6:], uint16(len(b)))
	w.write(b)
	w.record = b
	return nil
}

// sampleParts is the body of a sample, less its call chain.
type sampleParts struct {
	beforeChain, beforeRegisters, registers, stack, rest []byte
}

// splitSample divides a sample that has parsed, and that has a call chain and a stack.
func splitSample(rec *Record, a *Attr) (parts sampleParts) {
	c := rec.cursor()
	unclaimed := c.b
	claim := func() []byte {
		part := unclaimed[:len(unclaimed)-len(c.b)]
		unclaimed = c.b
		return part
	}
	var skipped SampleExtras
	t := a.SampleType
	c.bytes(8 * uint64(bits.OnesCount64(uint64(t&basicSampleFields&^SampleCallchain))))
	if t&SampleRead != 0 {
		skipped.parseCounters(&c, a.ReadFormat)
	}
	parts.beforeChain = claim()
	c.bytes(8 * c.u64())
	claim()
	if t&SampleRaw != 0 {
		c.bytes(uint64(c.u32()))
	}
	if t&SampleBranchStack != 0 {
		skipped.parseBranches(&c, a.BranchSampleType)
	}
	hasRegisters := t&SampleUserRegs != 0 && c.u64() != 0
	parts.beforeRegisters = claim()
	if hasRegisters {
		c.bytes(8 * uint64(bits.OnesCount64(a.UserRegs)))
	}
	parts.registers = claim()
	if size := c.u64(); size != 0 {
		c.bytes(size + 8) // and how much of it is filled
	}
	parts.stack = claim()
	parts.rest = c.b
	return parts
}
