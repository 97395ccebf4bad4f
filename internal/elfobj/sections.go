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

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/bpfprof/bpfprof/internal/inflate"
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
	data, err := f.openSection(s)(math.MaxUint64)
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", s.Name, err)
	}
	return data, nil
}

// prefixReader gives a section from its start up to at least size bytes, or all of it.
type prefixReader func(size uint64) ([]byte, error)

func ready(data []byte, err error) prefixReader {
	return func(uint64) ([]byte, error) { return data, err }
}

// openSection unpacks a compressed section only as far as it is read.
func (f *File) openSection(s *elf.Section) prefixReader {
	if s == nil || s.Type == elf.SHT_NOBITS {
		return ready(nil, nil)
	}
	raw := f.bytesIn(s.Offset, s.FileSize)
	if uint64(len(raw)) != s.FileSize {
		return ready(nil, errors.New("it runs past the end of the file"))
	}
	const zdebugHeader, zlibHeader = 12, 2
	method, size := elf.COMPRESS_ZLIB, s.Size
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0 && uint64(len(raw)) > 3*f.wordSize()+zlibHeader:
		method, raw = elf.CompressionType(f.elf.ByteOrder.Uint32(raw)), raw[3*f.wordSize():]
	case strings.HasPrefix(s.Name, ".zdebug_") && len(raw) > zdebugHeader+zlibHeader && string(raw[:4]) == "ZLIB":
		size, raw = binary.BigEndian.Uint64(raw[4:]), raw[zdebugHeader:]
	default:
		return ready(raw, nil)
	}
	switch limit := unpackLimit(uint64(len(raw))); {
	case size > limit:
		return ready(nil, fmt.Errorf("it claims to unpack to %d bytes, over the limit of %d", size, limit))
	case method == elf.COMPRESS_ZLIB:
		return inflate.New(raw[zlibHeader:], int(size)).Prefix
	case method == elf.COMPRESS_ZSTD:
		return zstdPrefixes(raw, size)
	}
	return ready(nil, fmt.Errorf("its compression is of the unknown kind %d", method))
}

func zstdPrefixes(packed []byte, total uint64) prefixReader {
	data := make([]byte, 0, total)
	src, err := newZstdReader(bytes.NewReader(packed))
	return func(size uint64) ([]byte, error) {
		if have, want := uint64(len(data)), min(size, total); err == nil && have < want {
			var n int
			n, err = io.ReadFull(src, data[have:want])
			data = data[:len(data)+n]
		}
		return data, err
	}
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
