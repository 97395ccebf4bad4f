package perffile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// ErrTooLarge reports a feature that does not fit into one record.
var ErrTooLarge = errors.New("too large for a record")

// WriterOptions configures a Writer.
type WriterOptions struct {
	// CompressionLevel is zstd's level, from 1 to 22, or 0 for no compression.
	CompressionLevel int
}

// Writer writes a recording that is valid, for bpfprof and for perf, after
// every Flush. After an error all its methods return that error.
type Writer struct {
	header     *Header
	stream     io.Writer   // in pipe format
	file       io.WriterAt // in file format
	layout     fileHeader
	formats    section // of tracepoints, while flushes end in a signpost to them
	compressor *compressor
	pending    []byte // whole records, not yet compressed
	out        []byte // whole records, ready to be written
	size       int64
	privateID  uint64
	err        error
}

// flushSize bounds the memory that records wait in.
const flushSize = 256 << 10

// Write adds whole, encoded records.
func (w *Writer) Write(records []byte) (int, error) {
	if w.compressor == nil && len(records) >= flushSize/4 {
		w.drain() // and spare a large batch the copy
		w.emit(records)
		return len(records), w.err
	}
	w.pending = append(w.pending, records...)
	return len(records), w.drainIfFull()
}

// WritePrivate adds a payload of any size that perf skips.
func (w *Writer) WritePrivate(kind PrivateKind, payload []byte) error {
	if len(payload) > maxSectionSize {
		return fmt.Errorf("private payload of %d bytes: the limit is %d", len(payload), maxSectionSize)
	}
	w.pending = appendPrivate(w.pending, w.privateID, kind, payload)
	return w.drainIfFull()
}

// WriteFeature adds a feature record; those for BPF programs and BTF add up.
// ErrTooLarge leaves the Writer usable.
func (w *Writer) WriteFeature(f Feature, data []byte) error {
	if !fitsFeatureRecord(data) {
		return ErrTooLarge
	}
	w.pending = appendFeature(w.pending, f, data)
	return w.drainIfFull()
}

// WriteEventIDs announces descriptors of e that were opened after the start.
// perf learns of them only at Close, from e.IDs, so add them there as well.
func (w *Writer) WriteEventIDs(e *Event, ids []uint64) error {
	w.pending = w.appendEventIDs(w.pending, e, ids)
	return w.drainIfFull()
}

func (w *Writer) appendEventIDs(b []byte, e *Event, ids []uint64) []byte {
	return appendPrivate(b, w.privateID, privateEventIDs, appendWords(appendWords(nil, uint64(e.Index)), ids...))
}

// FinishRound marks that every ring buffer has been read once more, which
// lets readers release older records, and flushes.
func (w *Writer) FinishRound() error {
	w.encodePending()
	w.out = endRecord(beginRecord(w.out, RecordFinishedRound, 0))
	return w.Flush()
}

// Flush writes all records so far and makes the header cover them.
func (w *Writer) Flush() error {
	var uncovered uint64
	if w.formats.size > 0 {
		w.encodePending()
		w.out, w.layout.features, uncovered = appendSignpost(w.out, w.formats), signpostFeatures, signpostSize
	}
	w.drain()
	if w.file != nil && w.err == nil {
		w.layout.data.size = uint64(w.size) - uncovered - w.layout.data.offset
		w.writeAt(w.layout.encode(), 0)
	}
	return w.err
}

// Size returns the number of bytes written.
func (w *Writer) Size() int64 { return w.size }

// Close finishes the recording, and leaves the file or stream open. A file gets
// perf's closing sections from the Header as it is now, so add the build ids,
// FeatureBPFProgInfo and FeatureBPFBTF to it first.
func (w *Writer) Close() error {
	w.encodePending()
	w.out = appendPrivate(w.out, w.privateID, privateEnd, nil)
	if err := w.Flush(); err != nil || w.file == nil {
		return err
	}
	w.layout.data.size = uint64(w.size) - w.layout.data.offset
	clear(w.layout.features[:])
	features := w.features()
	order := slices.Sorted(maps.Keys(features))
	offset := uint64(w.size) + sectionSize*uint64(len(order))
	var table []byte
	for _, f := range order {
		table = appendWords(table, offset, uint64(len(features[f])))
		offset += uint64(len(features[f]))
		w.layout.features[f/64] |= 1 << (f % 64)
	}
	w.emit(table)
	for _, f := range order {
		w.emit(features[f])
	}
	w.storeLateIDs()
	w.writeAt(w.layout.encode(), 0) // last, since until now the sections were not there
	return w.err
}

// storeLateIDs moves the id lists to the end of the file if they have grown.
func (w *Writer) storeLateIDs() {
	var ids []byte
	for _, e := range w.header.Events {
		ids = appendWords(ids, e.IDs...)
	}
	if fileHeaderSize+uint64(len(ids)) != w.layout.attrs.offset {
		attrs := w.header.encodeAttrs(uint64(w.size))
		w.emit(ids)
		w.writeAt(attrs, int64(w.layout.attrs.offset))
	}
}

func (w *Writer) drainIfFull() error {
	if len(w.pending) >= flushSize {
		w.drain()
	}
	return w.err
}

func (w *Writer) encodePending() {
	switch {
	case w.compressor != nil && w.err == nil:
		w.out, w.err = w.compressor.append(w.out, w.pending)
	case len(w.out) == 0:
		w.out, w.pending = w.pending, w.out
	default:
		w.out = append(w.out, w.pending...)
	}
	w.pending = w.pending[:0]
}

func (w *Writer) drain() {
	w.encodePending()
	w.emit(w.out)
	if w.out = w.out[:0]; cap(w.out) > 4*flushSize {
		w.out = nil // one large payload must not pin its memory
	}
}

func (w *Writer) emit(b []byte) {
	if w.err != nil || len(b) == 0 {
		return
	}
	if w.file != nil {
		w.writeAt(b, w.size)
	} else {
		_, w.err = w.stream.Write(b)
	}
	if w.err == nil {
		w.size += int64(len(b))
	}
}

func (w *Writer) writeAt(b []byte, offset int64) {
	if w.err == nil {
		_, w.err = w.file.WriteAt(b, offset)
	}
}
