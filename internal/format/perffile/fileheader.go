package perffile

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
)

const (
	magic       = 0x32454c4946524550 // "PERFILE2"
	legacyMagic = 0x454c494646524550 // "PERFFILE", spelled the same in both byte orders

	pipeHeaderSize = 16
	fileHeaderSize = 104
	// shortHeaderSize is the header of files from before features existed.
	shortHeaderSize = 72
	sectionSize     = 16
)

// ErrNotPerfData reports input that does not start like a recording.
var ErrNotPerfData = errors.New("not a perf.data recording")

type section struct{ offset, size uint64 }

func (s section) end() uint64 { return s.offset + s.size }

func (s section) within(size int64) bool {
	return s.offset <= uint64(size) && s.size <= uint64(size)-s.offset
}

func (c *cursor) section() section { return section{c.u64(), c.u64()} }

type fileHeader struct {
	attrSize    uint64 // of an attribute and the section of its ids
	attrs, data section
	eventTypes  section
	features    [featureBits / 64]uint64
}

func (fh *fileHeader) encode() []byte {
	b := appendWords(nil, magic, fileHeaderSize, fh.attrSize, fh.attrs.offset, fh.attrs.size, fh.data.offset, fh.data.size, 0, 0)
	return appendWords(b, fh.features[:]...)
}

func (fh *fileHeader) has(f Feature) bool { return fh.features[f/64]>>(f%64)&1 != 0 }

// sniff reads the byte order and the header's size from the first 16 bytes.
func sniff(start []byte) (big bool, headerSize uint64, err error) {
	switch size := le.Uint64(start[8:]); le.Uint64(start) {
	case magic:
	case bits.ReverseBytes64(magic), bits.ReverseBytes64(legacyMagic):
		big = true
	case legacyMagic:
		big = size > 1<<32
	default:
		return false, 0, fmt.Errorf("%w: it starts with %q", ErrNotPerfData, start[:8])
	}
	c := cursor{b: start[8:], big: big}
	return big, c.u64(), nil
}

func decodeFileHeader(b []byte, big bool) fileHeader {
	c := cursor{b: b[pipeHeaderSize:], big: big}
	fh := fileHeader{attrSize: c.u64(), attrs: c.section(), data: c.section(), eventTypes: c.section()}
	for i := range fh.features {
		fh.features[i] = c.u64()
	}
	// The bitmap is an array of longs, whose size a big-endian writer does not
	// state. Every writer stores the host name, which shows the right reading.
	if big && !fh.has(FeatureHostname) {
		narrow := fh
		for i, word := range fh.features {
			narrow.features[i] = bits.RotateLeft64(word, 32)
		}
		if narrow.has(FeatureHostname) {
			return narrow
		}
	}
	return fh
}

// sectionReader reads the parts of a file that its header points to.
type sectionReader struct {
	file   io.ReaderAt
	size   int64
	budget uint64 // of bytes still allowed, so that overlapping sections cannot add up
}

func (sr *sectionReader) read(s section) ([]byte, error) {
	if !s.within(sr.size) {
		return nil, fmt.Errorf("%d bytes at offset %d lie past the end of the file", s.size, s.offset)
	}
	if s.size > sr.budget {
		return nil, fmt.Errorf("%d bytes at offset %d take the header past its limit of %d bytes", s.size, s.offset, maxSectionSize)
	}
	sr.budget -= s.size
	b := make([]byte, s.size)
	if n, err := sr.file.ReadAt(b, int64(s.offset)); n < len(b) {
		return nil, fmt.Errorf("at offset %d: %w", s.offset, err)
	}
	return b, nil
}

// readFileHeader fills in the header from a file, and returns the part of the
// file that holds records.
func (r *Reader) readFileHeader(sr *sectionReader, headerSize uint64) (section, error) {
	if headerSize != shortHeaderSize && headerSize < fileHeaderSize {
		return section{}, fmt.Errorf("the header at offset 8 has the impossible size %d", headerSize)
	}
	b, err := sr.read(section{0, min(headerSize, fileHeaderSize)})
	if err != nil {
		return section{}, fmt.Errorf("the file is cut off in its header: %w", err)
	}
	fh := decodeFileHeader(b, r.header.BigEndian)
	r.header.DataOffset, r.header.DataSize = fh.data.offset, fh.data.size
	if err := r.readAttrs(sr, &fh); err != nil {
		return section{}, fmt.Errorf("cannot read the list of events: %w", err)
	}
	if fh.data.offset < shortHeaderSize || fh.data.offset > uint64(sr.size) {
		return section{}, fmt.Errorf("the records should start at offset %d, but the file has %d bytes", fh.data.offset, sr.size)
	}
	if names, err := sr.read(fh.eventTypes); err == nil {
		r.header.nameByConfig(cursor{b: names, big: r.header.BigEndian})
	}
	toEnd := section{fh.data.offset, uint64(sr.size) - fh.data.offset}
	switch {
	case fh.data.size == 0 && (!fh.has(FeatureDirFormat) || r.directory == ""):
		r.markIncomplete("its recorder did not finish it")
		return toEnd, nil
	case !fh.data.within(sr.size):
		r.markIncomplete(fmt.Sprintf("it is cut off at offset %d, and its records ran to %d", sr.size, fh.data.end()))
		return toEnd, nil
	case fh.unfinished():
		// A recorder that was killed may have appended records after it last
		// updated the size.
		return toEnd, nil
	}
	r.readFeatures(sr, &fh)
	return fh.data, nil
}

func (r *Reader) readAttrs(sr *sectionReader, fh *fileHeader) error {
	if fh.attrSize < attrSizeFirst+sectionSize || fh.attrSize > maxAttrSize {
		return fmt.Errorf("an entry's size, at offset 16, is %d", fh.attrSize)
	}
	b, err := sr.read(fh.attrs)
	if err != nil {
		return err
	}
	if uint64(len(b)) < fh.attrSize {
		return fmt.Errorf("it is empty, at offset %d", fh.attrs.offset)
	}
	big := r.header.BigEndian
	for ; uint64(len(b)) >= fh.attrSize; b = b[fh.attrSize:] {
		split := fh.attrSize - sectionSize
		where := cursor{b: b[split:], big: big}
		ids, err := sr.read(where.section())
		if err != nil {
			return err
		}
		list := cursor{b: ids, big: big}
		if err := r.addEvent(decodeAttr(b[:split], big), list.ids(uint64(len(ids)/8))); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) readFeatures(sr *sectionReader, fh *fileHeader) {
	entry := section{fh.data.end(), sectionSize}
	for f := range Feature(featureBits) {
		if !fh.has(f) {
			continue
		}
		b, err := sr.read(entry)
		if err == nil {
			c := cursor{b: b, big: r.header.BigEndian}
			b, err = sr.read(c.section())
		}
		if err != nil {
			r.markIncomplete(fmt.Sprintf("its closing section %v is missing: %v", f, err))
		} else {
			r.setFeature(f, b, int64(entry.offset))
		}
		entry.offset += sectionSize
	}
}
