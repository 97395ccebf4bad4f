package perffile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Open opens a recording: a file, a named pipe, or perf's directory format.
func Open(path string) (*Reader, error) {
	r := newReader()
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		r.directory, path = path, filepath.Join(path, "data")
	} else if filepath.Base(path) == "data" {
		r.directory = filepath.Dir(path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r.owned = append(r.owned, f)
	return r.start(f)
}

// NewReader reads a recording from input, which it does not close. It waits
// for the recording's header.
func NewReader(input io.Reader) (*Reader, error) { return newReader().start(input) }

func (r *Reader) start(input io.Reader) (*Reader, error) {
	err := r.openStreams(input)
	if err == nil {
		err = r.readPrologue()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) openStreams(input io.Reader) error {
	file, size := randomAccess(input)
	r.size = size
	start := make([]byte, pipeHeaderSize)
	switch n, err := io.ReadFull(input, start); {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("%w: it is empty", ErrNotPerfData)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: it ends at offset %d, inside the header", ErrNotPerfData, n)
	case err != nil:
		return err
	}
	big, headerSize, err := sniff(start)
	if err != nil {
		return err
	}
	r.header.BigEndian = big
	if headerSize == pipeHeaderSize {
		r.header.Pipe = true
		r.addStream(input, pipeHeaderSize)
		return nil
	}
	if file == nil {
		if file, r.size, err = r.spool(io.MultiReader(bytes.NewReader(start), input)); err != nil {
			return fmt.Errorf("a recording in file format must be copied out of a pipe to be read: %w", err)
		}
	}
	data, err := r.readFileHeader(&sectionReader{file, r.size, maxSectionSize}, headerSize)
	if err != nil {
		return err
	}
	r.addStream(io.NewSectionReader(file, int64(data.offset), int64(data.size)), int64(data.offset))
	if _, split := r.header.Features[FeatureDirFormat]; split {
		return r.openDataFiles()
	}
	return nil
}

// randomAccess returns input as a file, if it is one.
func randomAccess(input io.Reader) (io.ReaderAt, int64) {
	switch f := input.(type) {
	case *os.File:
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f, info.Size()
		}
	case interface {
		io.ReaderAt
		Size() int64
	}:
		return f, f.Size()
	}
	return nil, 0
}

// spool copies input to a nameless file, because the features come last.
func (r *Reader) spool(input io.Reader) (io.ReaderAt, int64, error) {
	f, err := os.CreateTemp("", "bpfprof-")
	if err != nil {
		return nil, 0, err
	}
	r.owned = append(r.owned, f)
	if err := os.Remove(f.Name()); err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(f, input)
	return f, size, err
}

// openDataFiles adds the files that perf record --threads writes beside the header.
func (r *Reader) openDataFiles() error {
	if r.directory == "" {
		return errors.New("this is the header of a recording in directory format: give its directory instead")
	}
	names, err := fs.Glob(os.DirFS(r.directory), "data.[0-9]*")
	if err != nil {
		return err
	}
	if len(names) > maxDataFiles {
		return fmt.Errorf("the directory has %d data files, and the limit is %d", len(names), maxDataFiles)
	}
	for _, name := range names {
		f, err := files.Open(filepath.Join(r.directory, name))
		if err != nil {
			return err
		}
		r.owned = append(r.owned, f)
		_, size := randomAccess(f)
		r.size += size
		r.addStream(f, 0)
	}
	r.unrounded = len(names) > 0
	return nil
}

func (r *Reader) addStream(source io.Reader, offset int64) {
	const readAhead = 4
	chunks := make(chan *chunk, readAhead)
	f := &framer{big: r.header.BigEndian, out: chunks, closed: r.closed, layout: &r.digestLayout, outer: window{source: source, offset: offset}}
	r.streams = append(r.streams, &stream{chunks: chunks})
	go f.run()
}
