package perffile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// A recording that is compressed as a whole is never unpacked to disk. In file
// format it is read twice: first for what lies around the records, and then for them.

const errCutOff = damage("its compressed data is cut off")

// unpackFrom returns the content of input from an offset on.
func unpackFrom(input io.Reader, offset int64) (io.Reader, error) {
	content, err := files.Unpack(input)
	if err != nil {
		return nil, err
	}
	content = unpacking{content}
	_, err = io.CopyN(io.Discard, content, offset)
	return content, err
}

// unpacking tells a stream that is cut off, whose start is good, from one that is damaged.
type unpacking struct{ io.Reader }

func (u unpacking) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	_, ofFile := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return n, errCutOff
	case err != nil && !errors.Is(err, io.EOF) && !ofFile:
		return n, fmt.Errorf("it cannot be unpacked: %w", err)
	}
	return n, err
}

// endAtCut makes a stream that is cut off read like a file that is.
type endAtCut struct{ io.Reader }

func (e endAtCut) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if errors.Is(err, errCutOff) {
		return n, io.EOF
	}
	return n, err
}

// ends is a file without its records.
type ends struct {
	head, tail       []byte
	tailOffset, size int64
}

func readEnds(packed io.Reader, big bool) (*ends, error) {
	content, err := unpackFrom(packed, 0)
	if err != nil {
		return nil, err
	}
	content = endAtCut{content}
	e := &ends{}
	// These go on to an offset, unless there was an error.
	keep := func(end uint64) (part []byte) {
		if err == nil && end > uint64(e.size) {
			part, err = io.ReadAll(io.LimitReader(content, int64(min(end-uint64(e.size), maxSectionSize))))
			e.size += int64(len(part))
		}
		return part
	}
	skip := func(end uint64) {
		if err == nil && end > uint64(e.size) {
			var n int64
			n, err = io.Copy(io.Discard, io.LimitReader(content, int64(min(end-uint64(e.size), math.MaxInt64))))
			e.size += n
		}
	}
	e.head = keep(fileHeaderSize)
	if len(e.head) < pipeHeaderSize {
		return e, err
	}
	fh := decodeFileHeader(e.head, big)
	e.head = append(e.head, keep(fh.data.offset)...)
	if fh.data.size > 0 && !fh.unfinished() {
		skip(fh.data.end())
		e.tailOffset = e.size
		e.tail = keep(math.MaxUint64)
	}
	skip(math.MaxUint64)
	return e, err
}

func (e *ends) ReadAt(p []byte, offset int64) (int, error) {
	switch end := offset + int64(len(p)); {
	case end <= int64(len(e.head)):
		return copy(p, e.head[offset:]), nil
	case offset >= e.tailOffset && end <= e.tailOffset+int64(len(e.tail)):
		return copy(p, e.tail[offset-e.tailOffset:]), nil
	}
	return 0, errors.New("a section lies among the records")
}
