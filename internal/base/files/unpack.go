package files

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// Compression is a way to pack a stream.
type Compression uint8

// The compressions.
const (
	Plain Compression = iota
	Gzip
	Zstd
	XZ
	Bzip2
	Zlib // has no magic, so only a header around it can announce it
)

// MagicSize is how much of a stream CompressionOf needs.
const MagicSize = 6

// CompressionOf tells how a stream that starts with head is packed.
func CompressionOf(head []byte) Compression {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	// pzstd starts with one of the sixteen kinds of frame that decoders skip.
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
	switch {
	case starts("\x1f\x8b"):
		return Gzip
	case starts("\x28\xb5\x2f\xfd") || skippable:
		return Zstd
	case starts("\xfd7zXZ\x00"):
		return XZ
	case starts("BZh"):
		return Bzip2
	}
	return Plain
}

// Unpack returns the content of src, whether or not that is compressed.
func Unpack(src io.Reader) (io.Reader, error) {
	packed := bufio.NewReaderSize(src, 64<<10)
	head, err := packed.Peek(MagicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return CompressionOf(head).NewReader(packed)
}

// NewReader unpacks src on the goroutine that reads, and needs no closing. A checksum
// is tested only by the read that returns io.EOF. A stream that is cut short ends in io.ErrUnexpectedEOF.
func (c Compression) NewReader(src io.Reader) (io.Reader, error) {
	const maxZstdWindow = 128 << 20 // as the zstd command allows
	switch c {
	case Gzip:
		return gzip.NewReader(src)
	case Zstd:
		return zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	case XZ:
		return newXZReader(bufio.NewReader(src))
	case Bzip2:
		return bzip2.NewReader(src), nil
	case Zlib:
		return zlib.NewReader(src)
	}
	return src, nil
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

// Sniff returns the first size bytes that src unpacks to, or fewer with the reason,
// and a reader that gives src again from its start.
func Sniff(src io.Reader, size int) (head []byte, again io.Reader, err error) {
	const maxPacked = 4 << 20 // a few times the largest block of any compression
	var consumed bytes.Buffer
	again = io.MultiReader(&consumed, src)
	unpacked, err := Unpack(io.TeeReader(io.LimitReader(src, maxPacked), &consumed))
	if err != nil {
		return nil, again, err
	}
	head, err = io.ReadAll(io.LimitReader(unpacked, int64(size)))
	return head, again, err
}
