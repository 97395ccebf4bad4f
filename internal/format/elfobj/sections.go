package elfobj

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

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
		return unpackedPrefixes(files.Zlib, raw, size)
	case method == elf.COMPRESS_ZSTD:
		return unpackedPrefixes(files.Zstd, raw, size)
	}
	return ready(nil, fmt.Errorf("its compression is of the unknown kind %d", method))
}

// cString returns the string that starts at offset in a string table.
func cString(table []byte, offset uint64) string {
	if offset >= uint64(len(table)) {
		return ""
	}
	s, _, _ := bytes.Cut(table[offset:], []byte{0})
	return string(s)
}
