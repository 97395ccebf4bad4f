package elfobj

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/zlib"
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
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	raw := f.bytesIn(s.Offset, s.FileSize)
	if uint64(len(raw)) != s.FileSize {
		return nil, fmt.Errorf("section %s runs past the end of the file", s.Name)
	}
	method, size := elf.COMPRESS_ZLIB, s.Size
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0:
		method, raw = elf.CompressionType(f.elf.ByteOrder.Uint32(raw)), raw[3*f.wordSize():]
	case strings.HasPrefix(s.Name, ".zdebug_") && len(raw) > 12 && string(raw[:4]) == "ZLIB":
		size = 0
		for _, b := range raw[4:12] {
			size = size<<8 | uint64(b)
		}
		raw = raw[12:]
	default:
		return raw, nil
	}
	data, err := unpackSection(method, raw, size)
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", s.Name, err)
	}
	return data, nil
}

func unpackSection(method elf.CompressionType, packed []byte, size uint64) ([]byte, error) {
	if limit := unpackLimit(uint64(len(packed))); size > limit {
		return nil, fmt.Errorf("it claims to unpack to %d bytes, over the limit of %d", size, limit)
	}
	var src io.ReadCloser
	var err error
	switch method {
	case elf.COMPRESS_ZLIB:
		src, err = zlib.NewReader(bytes.NewReader(packed))
	case elf.COMPRESS_ZSTD:
		src, err = newZstdReader(bytes.NewReader(packed))
	default:
		err = fmt.Errorf("unknown compression %d", method)
	}
	if err != nil {
		return nil, err
	}
	defer src.Close()
	data := make([]byte, size)
	_, err = io.ReadFull(src, data)
	return data, err
}

// newZstdReader decodes on the caller's goroutine, where guard catches faults.
func newZstdReader(src io.Reader) (io.ReadCloser, error) {
	d, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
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
