package elfobj

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"

	"github.com/bpfprof/bpfprof/internal/base/files"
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

// unpackedPrefixes unpacks a section of total bytes as far as it is asked for.
// Once its checksum has failed, it gives nothing.
func unpackedPrefixes(method files.Compression, packed []byte, total uint64) prefixReader {
	const readAhead = 32 << 10 // lookups ask for a few bytes more at a time
	data := make([]byte, 0, total)
	src, err := method.NewReader(bytes.NewReader(packed))
	return func(size uint64) ([]byte, error) {
		have := uint64(len(data))
		if err != nil || have >= min(size, total) {
			return data, err
		}
		var n int
		n, err = io.ReadFull(src, data[have:min(max(size, have+readAhead), total)])
		data = data[:len(data)+n]
		if err == nil && uint64(len(data)) == total {
			err = checkEnd(src)
		}
		if err != nil {
			data = nil
			err = fmt.Errorf("its compressed data is damaged: %w", err)
		}
		return data, err
	}
}

// checkEnd reads past the last byte, which is when the checksum is tested.
func checkEnd(src io.Reader) error {
	extra, err := io.CopyN(io.Discard, src, 1)
	switch {
	case extra > 0:
		return errors.New("it is longer than its header says")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// parseStored reads a file of a bundle where it lies.
func parseStored(path string, member *files.Member) (*File, error) {
	if !bytes.HasPrefix(member.Data, []byte(elf.ELFMAG)) {
		defer runtime.KeepAlive(member)
		data, err := unpackFile(member.Data, bytes.NewReader(member.Data))
		if err != nil {
			return nil, err
		}
		return Parse(path, data)
	}
	f := &File{path: path, data: member.Data, mapped: true}
	runtime.AddCleanup(f, func(*files.Member) {}, member) // keeps the member for as long as f
	return f.parse()
}

// unpackFile decompresses a whole file that starts with magic.
func unpackFile(magic []byte, file io.ReaderAt) (_ []byte, err error) {
	defer recoverAsError(&err)
	if files.CompressionOf(magic) == files.Plain {
		return nil, errNotELF
	}
	packed := io.NewSectionReader(file, 0, math.MaxInt64)
	src, err := files.Unpack(packed)
	if err != nil {
		return nil, fmt.Errorf("unpacking it: %w", err)
	}
	var data bytes.Buffer
	for {
		_, err := io.CopyN(&data, src, 1<<20)
		consumed, _ := packed.Seek(0, io.SeekCurrent)
		switch limit := unpackLimit(uint64(consumed)); {
		case !bytes.HasPrefix(data.Bytes(), []byte(elf.ELFMAG)) && (err == nil || errors.Is(err, io.EOF)):
			return nil, errNotELF
		case errors.Is(err, io.EOF):
			return data.Bytes(), nil
		case err != nil:
			return nil, fmt.Errorf("unpacking it: %w", err)
		case uint64(data.Len()) > limit:
			return nil, fmt.Errorf("it unpacks to more than the limit of %d bytes", limit)
		}
	}
}
