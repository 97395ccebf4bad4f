package perffile

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Open opens a recording: a file, a named pipe, or perf's directory format.
func Open(path string) (*Reader, error) {
	r := newReader()
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		pipe, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		r.owned = append(r.owned, pipe)
		return r.start(r.openStream(pipe))
	}
	stored, err := OpenStored(path)
	if err != nil {
		return nil, err
	}
	r.owned = append(r.owned, stored)
	return r.start(r.openStored(stored))
}

// NewReader reads a recording from input, which may be compressed, and which it
// does not close. It waits for the recording's header.
func NewReader(input io.Reader) (*Reader, error) {
	if file := files.Whole(input); file != nil {
		return (&Stored{Main: file}).NewReader()
	}
	r := newReader()
	return r.start(r.openStream(input))
}

// start follows the opening of the streams, which gave err.
func (r *Reader) start(err error) (*Reader, error) {
	if err == nil {
		err = r.readPrologue()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// readMagic returns the size of the header, and input from its start again.
func (r *Reader) readMagic(input io.Reader) (headerSize uint64, again io.Reader, err error) {
	start, again, err := files.Sniff(input, pipeHeaderSize)
	switch {
	case len(start) == pipeHeaderSize:
	case errors.Is(err, io.ErrUnexpectedEOF):
		return 0, nil, errors.New("its compressed data is cut off before anything can be unpacked")
	case err != nil:
		return 0, nil, err
	case len(start) == 0:
		return 0, nil, fmt.Errorf("%w: it is empty", ErrNotPerfData)
	default:
		return 0, nil, fmt.Errorf("%w: it ends at offset %d, inside the header", ErrNotPerfData, len(start))
	}
	r.header.BigEndian, headerSize, err = sniff(start)
	return headerSize, again, err
}

// openStream takes input that can be read only once.
func (r *Reader) openStream(input io.Reader) error {
	headerSize, input, err := r.readMagic(input)
	if err != nil {
		return err
	}
	if headerSize == pipeHeaderSize {
		return r.openPipeFormat(input)
	}
	// The features come last. What is compressed stays so in the copy.
	copied, err := files.Spool("a temporary file", input)
	if err != nil {
		return fmt.Errorf("a recording in file format must be copied out of a pipe to be read: %w", err)
	}
	r.owned = append(r.owned, copied)
	return r.openStored(&Stored{Main: files.Whole(copied)})
}

func (r *Reader) openPipeFormat(input io.Reader) error {
	records, err := unpackFrom(input, pipeHeaderSize)
	if err != nil {
		return err
	}
	r.header.Pipe = true
	r.addStream(records, pipeHeaderSize)
	return nil
}

func (r *Reader) openStored(s *Stored) error {
	r.owned = append(r.owned, origin{s})
	if s.Directory {
		r.directory = "."
	}
	headerSize, again, err := r.readMagic(fromStart(s.Main))
	if err != nil {
		return err
	}
	if headerSize == pipeHeaderSize {
		if !s.isPacked() {
			r.size = s.Main.Size()
		}
		return r.openPipeFormat(again)
	}
	sections, err := s.sections(r.header.BigEndian)
	if err != nil {
		return err
	}
	r.size = sections.size
	data, err := r.readFileHeader(sections, headerSize)
	if err != nil {
		return err
	}
	records, err := s.records(data)
	if err != nil {
		return err
	}
	r.addStream(records, int64(data.offset))
	if _, split := r.header.Features[FeatureDirFormat]; !split {
		return nil
	}
	if !s.Directory {
		return errors.New("this is the header of a recording in directory format: give its directory instead")
	}
	for _, file := range s.Data {
		r.size += file.Size()
		r.addStream(fromStart(file), 0)
	}
	r.unrounded = len(s.Data) > 0
	return nil
}

// origin marks what a Reader reads, among the things that it closes, but leaves it open.
type origin struct{ stored *Stored }

func (origin) Close() error { return nil }

// Stored returns the files that r reads, or nil for a pipe.
func (r *Reader) Stored() *Stored {
	for _, owned := range r.owned {
		if from, ok := owned.(origin); ok {
			return from.stored
		}
	}
	return nil
}

// Reread returns a further Reader from the start, which works until r is closed. A pipe gives none.
func (r *Reader) Reread() (*Reader, bool) {
	if r.Stored() == nil {
		return nil, false
	}
	again, err := r.Stored().NewReader()
	return again, err == nil
}

func (r *Reader) addStream(source io.Reader, offset int64) {
	const readAhead = 4
	chunks := make(chan *chunk, readAhead)
	f := &framer{big: r.header.BigEndian, out: chunks, closed: r.closed, layout: &r.digestLayout, outer: window{source: source, offset: offset}}
	r.streams = append(r.streams, &stream{chunks: chunks})
	go f.run()
}
