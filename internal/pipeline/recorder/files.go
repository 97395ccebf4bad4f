//go:build linux

package recorder

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// A file is a recording in file format.
type file struct {
	*sink
	output  *outputFile
	opening int64 // the bytes that restate what came before
}

// begin writes the header. The file has no name yet.
func (f *format) begin(output *outputFile) (*file, error) {
	s, err := f.newFileSink(output)
	if err != nil {
		output.Close()
		return nil, files.WriteError(output.path, err)
	}
	return &file{sink: s, output: output}, nil
}

// beginAt starts a file that stands alone from the given state on.
func (f *format) beginAt(path string, s *state) (*file, error) {
	output, err := createOutput(path)
	if err != nil {
		return nil, err
	}
	next, err := f.begin(output)
	if err != nil {
		return nil, err
	}
	if err := next.write(s.opening()); err != nil {
		return nil, cmp.Or(err, next.close())
	}
	next.opening = next.writer.Size()
	return next, nil
}

func (f *file) write(b *batch) error {
	if err := f.sink.write(b); err != nil {
		return files.WriteError(f.output.path, err)
	}
	return nil
}

func (f *file) close() error {
	if err := cmp.Or(f.sink.close(), f.output.Close()); err != nil {
		return files.WriteError(f.output.path, err)
	}
	return nil
}

// A series is the recording's file, and the parts of it that are finished.
type series struct {
	Rotation
	current  *file
	parts    []string // only when some will be removed
	last     string
	finished int64 // bytes
}

// due lets a part grow past a small Size rather than consist mostly of its opening.
func (s *series) due() bool {
	f := s.current
	return s.Size > 0 && f.writer.Size() >= max(s.Size, 2*f.opening)
}

func (s *series) size() int64 {
	if s.current == nil {
		return s.finished
	}
	return s.finished + s.current.writer.Size()
}

func (s *series) rotate(f *format, st *state) error {
	path := s.current.output.path
	if err := s.finish(); err != nil {
		return err
	}
	next, err := f.beginAt(path, st)
	if err != nil {
		return err
	}
	s.current = next
	return next.output.commit()
}

// finish closes the current file, and gives it its final name.
func (s *series) finish() error {
	f := s.current
	if f == nil {
		return nil
	}
	err := f.close()
	s.current, s.finished = nil, s.finished+f.writer.Size()
	if err != nil || !s.Enabled {
		return err
	}
	// Names must differ and sort by age, however quickly parts follow each other.
	var part string
	for now := time.Now(); part == "" || exists(part) || part == s.last; now = now.Add(10 * time.Millisecond) {
		part = fmt.Sprintf("%s.%s%02d", f.output.path, now.Format("20060102150405"), now.Nanosecond()/1e7)
	}
	if err := os.Rename(f.output.path, part); err != nil {
		return files.WriteError(part, err)
	}
	if s.last = part; s.MaxFiles > 0 {
		if s.parts = append(s.parts, part); len(s.parts) > s.MaxFiles {
			os.Remove(s.parts[0]) // someone may have taken it away already
			s.parts = s.parts[1:]
		}
	}
	if s.Finished != nil {
		s.Finished(part)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
