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
func unpackFile(magic []byte, file io.ReaderAt) (_ []byte, err error) {
	defer recoverAsError(&err)
	packed := io.NewSectionReader(file, 0, math.MaxInt64)
	var src io.Reader
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		src, err = gzip.NewReader(packed)
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		src, err = newXZReader(bufio.NewReader(packed))
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		src, err = newZstdReader(packed)
	default:
		return nil, errNotELF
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
