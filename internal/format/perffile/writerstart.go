package perffile

import (
	"errors"
	"io"
	"maps"
	"slices"
)

// NewWriter starts a recording in pipe format. The Writer keeps h: see Close.
func NewWriter(stream io.Writer, h *Header, opts WriterOptions) (*Writer, error) {
	w := &Writer{stream: stream}
	if err := w.init(h, opts); err != nil {
		return nil, err
	}
	w.out = appendWords(nil, magic, pipeHeaderSize)
	size := h.attrSize()
	var overflow []byte
	for _, e := range h.Events {
		fit := min(len(e.IDs), (maxRecordSize-recordHeaderSize-size)/8)
		b, start := beginRecord(w.out, RecordAttr, 0)
		w.out = endRecord(appendWords(e.Attr.append(b, size), e.IDs[:fit]...), start)
		if fit < len(e.IDs) {
			overflow = w.appendEventIDs(overflow, e, e.IDs[fit:])
		}
	}
	w.out = append(w.out, overflow...)
	return w, w.writePrologue()
}

// NewFileWriter starts a recording in file format at the start of an empty
// file. The Writer keeps h: see Close.
func NewFileWriter(file io.WriterAt, h *Header, opts WriterOptions) (*Writer, error) {
	w := &Writer{file: file}
	if err := w.init(h, opts); err != nil {
		return nil, err
	}
	var ids []byte
	for _, e := range h.Events {
		ids = appendWords(ids, e.IDs...)
	}
	attrs := h.encodeAttrs(fileHeaderSize)
	w.layout.attrSize = uint64(h.attrSize() + sectionSize)
	w.layout.attrs = section{fileHeaderSize + uint64(len(ids)), uint64(len(attrs))}
	formats := h.Features[FeatureTracingData]
	w.formats = section{w.layout.attrs.end(), uint64(len(formats))}
	padding := make([]byte, -len(formats)&7)
	w.layout.data.offset = w.formats.end() + uint64(len(padding))
	w.out = slices.Concat(w.layout.encode(), ids, attrs, formats, padding)
	return w, w.writePrologue()
}

func (w *Writer) init(h *Header, opts WriterOptions) error {
	if len(h.Events) == 0 {
		return errors.New("a recording needs at least one event")
	}
	w.header = h
	for i, e := range h.Events {
		if e.Index != i { // events may be shared with another Writer
			e.Index = i
		}
	}
	if ids := h.Events[0].IDs; len(ids) > 0 {
		w.privateID = ids[0]
	}
	if opts.CompressionLevel == 0 {
		return nil
	}
	var err error
	w.compressor, err = newCompressor(opts.CompressionLevel)
	return err
}

// encodeAttrs returns the attribute section, for ids stored in a row at idOffset.
func (h *Header) encodeAttrs(idOffset uint64) []byte {
	var b []byte
	size := h.attrSize()
	for _, e := range h.Events {
		b = appendWords(e.Attr.append(b, size), idOffset, 8*uint64(len(e.IDs)))
		idOffset += 8 * uint64(len(e.IDs))
	}
	return b
}

func (w *Writer) features() map[Feature][]byte {
	features := w.header.encodeFeatures()
	// These describe how the file that h was read from was stored.
	delete(features, FeatureCompressed)
	delete(features, FeatureDirFormat)
	maps.DeleteFunc(features, func(f Feature, _ []byte) bool { return f == 0 || f >= featureBits })
	if w.compressor != nil {
		features[FeatureCompressed] = w.compressor.feature()
	}
	return features
}

// writePrologue repeats the header's features as records, so that a recording
// that never gets its closing sections has them too.
func (w *Writer) writePrologue() error {
	features := w.features()
	for _, f := range slices.Sorted(maps.Keys(features)) {
		data := features[f]
		switch {
		case f == FeatureBuildID:
			for _, id := range w.header.BuildIDs {
				w.out = id.append(w.out, RecordBuildID)
			}
		case f == FeatureTracingData && w.file == nil:
			padding := -len(data) & 7
			b, start := beginRecord(w.out, RecordTracingData, 0)
			b = endRecord(appendPair(b, int32(len(data)+padding), 0), start)
			w.out = append(append(b, data...), make([]byte, padding)...)
		case f == FeatureTracingData || f >= FeatureCount || !fitsFeatureRecord(data):
			w.out = appendPrivate(w.out, w.privateID, privateFeature, append(appendWords(nil, uint64(f)), data...))
		default:
			w.out = appendFeature(w.out, f, data)
		}
	}
	for _, e := range w.header.Events {
		if len(e.IDs) > 0 && e.Name != "" {
			b, start := beginRecord(w.out, RecordEventUpdate, 0)
			w.out = endRecord(appendPadded(appendWords(b, updateName, e.IDs[0]), e.Name, 8), start)
		}
	}
	w.out = appendPrivate(w.out, w.privateID, privateBegin, appendWords(nil, FormatVersion))
	return w.Flush()
}

func fitsFeatureRecord(data []byte) bool { return recordHeaderSize+8+len(data) <= maxRecordSize }

func appendFeature(b []byte, f Feature, data []byte) []byte {
	b, start := beginRecord(b, RecordFeature, 0)
	b = append(appendWords(b, uint64(f)), data...)
	return endRecord(append(b, make([]byte, -len(data)&7)...), start)
}
