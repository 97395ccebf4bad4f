package elfobj

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	// maxUnpacked bounds one decompressed section or file.
	maxUnpacked = 1 << 30
	// maxRatio is well above what real debug data shrinks by, so that a small
	// file cannot claim much memory.
	maxRatio = 200
)

func unpackLimit(packed uint64) uint64 {
	return min(maxUnpacked, 1<<20+min(packed, maxUnpacked)*maxRatio)
}

// section returns the named section if the file holds its contents.
func (f *File) section(name string) *elf.Section {
	s := f.elf.Section(name)
	if rest, ok := strings.CutPrefix(name, ".debug_"); ok && s == nil {
		s = f.elf.Section(".zdebug_" + rest)
	}
	if s == nil || s.Type == elf.SHT_NOBITS || s.FileSize == 0 {
		return nil
	}
	return s
}

// contents returns a section's bytes, decompressed; nil for a nil section.
func (f *File) contents(s *elf.Section) ([]byte, error) {
	data, rest, err := f.openSection(s)
	if rest != nil {
		data = data[:cap(data)]
		_, err = io.ReadFull(rest, data)
	}
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", s.Name, err)
	}
	return data, nil
}

// openSection returns a section's bytes or, if it is compressed, an empty slice
// with room for exactly those, and a reader that gives them.
func (f *File) openSection(s *elf.Section) (data []byte, rest io.Reader, err error) {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil, nil, nil
	}
	raw := f.bytesIn(s.Offset, s.FileSize)
	if uint64(len(raw)) != s.FileSize {
		return nil, nil, errors.New("it runs past the end of the file")
	}
	const zdebugHeader, zlibHeader = 12, 2
	method, size := elf.COMPRESS_ZLIB, s.Size
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0 && uint64(len(raw)) > 3*f.wordSize()+zlibHeader:
		method, raw = elf.CompressionType(f.elf.ByteOrder.Uint32(raw)), raw[3*f.wordSize():]
	case strings.HasPrefix(s.Name, ".zdebug_") && len(raw) > zdebugHeader+zlibHeader && string(raw[:4]) == "ZLIB":
		size, raw = binary.BigEndian.Uint64(raw[4:]), raw[zdebugHeader:]
	default:
		return raw, nil, nil
	}
	switch limit := unpackLimit(uint64(len(raw))); {
	case size > limit:
		err = fmt.Errorf("it claims to unpack to %d bytes, over the limit of %d", size, limit)
	case method == elf.COMPRESS_ZLIB: // without the checksum, since most readers stop early
		rest = flate.NewReader(bytes.NewReader(raw[zlibHeader:]))
	case method == elf.COMPRESS_ZSTD:
		rest, err = newZstdReader(bytes.NewReader(raw))
	default:
		err = fmt.Errorf("its compression is of the unknown kind %d", method)
	}
	if err != nil {
		return nil, nil, err
	}
	return make([]byte, 0, size), rest, nil
}

// newZstdReader decodes on the caller's goroutine, where guard catches faults. It needs no closing.
func newZstdReader(src io.Reader) (io.Reader, error) {
	const maxWindow = 128 << 20
	return zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
}

// newXZReader refuses a dictionary above 256 MiB, which the decoder would allocate
// on the word of the block header. xz -9 uses a quarter of that.
func newXZReader(src *bufio.Reader) (io.Reader, error) {
	const streamHeader, lzma2Filter, maxDictionaryCode = 12, "\x21\x01", 32
	if head, _ := src.Peek(64); len(head) > streamHeader {
		block := head[streamHeader:min(len(head), streamHeader+4*int(head[streamHeader]))]
		if i := bytes.LastIndex(block, []byte(lzma2Filter)); i >= 0 && i+2 < len(block) && block[i+2] > maxDictionaryCode {
			return nil, errors.New("its xz dictionary is over the limit of 256 MiB")
		}
	}
	return xz.NewReader(src)
}

// unpackFile decompresses a whole file that starts with magic.
func unpackFile(magic []byte, file io.ReaderAt) ([]byte, error) {
	packed := io.NewSectionReader(file, 0, math.MaxInt64)
	var src io.Reader
	var err error
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		src, err = gzip.NewReader(packed)
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		src, err = newXZReader(bufio.NewReader(packed))
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		src, err = newZstdReader(packed)
	default:
		return nil, ErrNotELF
	}
	if err != nil {
		return nil, fmt.Errorf("unpacking it: %w", err)
	}
	var data bytes.Buffer
	for {
		_, err := io.CopyN(&data, src, 1<<20)
		consumed, _ := packed.Seek(0, io.SeekCurrent)
		switch limit := unpackLimit(uint64(consumed)); {
		case !bytes.HasPrefix(data.Bytes(), []byte(elf.ELFMAG)) && (err == nil || errors.Is(err, io.EOF)):
			return nil, ErrNotELF
		case errors.Is(err, io.EOF):
			return data.Bytes(), nil
		case err != nil:
			return nil, fmt.Errorf("unpacking it: %w", err)
		case uint64(data.Len()) > limit:
			return nil, fmt.Errorf("it unpacks to more than the limit of %d bytes", limit)
		}
	}
}

// cString returns the string that starts at offset in a string table.
func cString(table []byte, offset uint64) string {
	if offset >= uint64(len(table)) {
		return ""
	}
	s, _, _ := bytes.Cut(table[offset:], []byte{0})
	return string(s)
}
