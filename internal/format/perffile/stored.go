package perffile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Stored is a recording in open files, which can be read any number of times.
type Stored struct {
	Main *io.SectionReader // may be compressed as a whole
	// Directory says that Main is the file "data" of perf's directory format.
	Directory bool
	Data      []*io.SectionReader // what perf record --threads writes beside that

	open []*os.File
}

// MainName is the name of Stored.Main in a directory.
const MainName = "data"

// OpenStored opens a regular file or perf's directory format.
func OpenStored(path string) (*Stored, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, MainName)
	}
	main, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Stored{Directory: filepath.Base(path) == MainName}
	s.AdoptMain(main)
	if !s.Directory {
		return s, nil
	}
	if err := s.openData(filepath.Dir(path)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stored) openData(dir string) error {
	names, err := fs.Glob(os.DirFS(dir), MainName+".[0-9]*")
	if err != nil {
		return err
	}
	for _, name := range names {
		file, err := files.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if err := s.AdoptData(file); err != nil {
			return err
		}
	}
	return nil
}

// AdoptMain makes a regular file Main. Close closes it.
func (s *Stored) AdoptMain(file *os.File) {
	s.open = append(s.open, file)
	s.Main = files.Whole(file)
}

// AdoptData adds a regular file to Data. Close closes it, also after an error.
func (s *Stored) AdoptData(file *os.File) error {
	s.open = append(s.open, file)
	if len(s.Data) == maxDataFiles {
		return fmt.Errorf("the recording has more than %d data files, which is the limit", maxDataFiles)
	}
	s.Data = append(s.Data, files.Whole(file))
	return nil
}

// Close closes the files that s opened or adopted.
func (s *Stored) Close() error {
	for _, file := range s.open {
		file.Close()
	}
	return nil
}

// NewReader reads the recording from its start. Closing the Reader leaves s open.
func (s *Stored) NewReader() (*Reader, error) {
	r := newReader()
	return r.start(r.openStored(s))
}

func fromStart(file *io.SectionReader) io.Reader { return io.NewSectionReader(file, 0, file.Size()) }

func (s *Stored) isPacked() bool {
	head := make([]byte, files.MagicSize)
	n, _ := s.Main.ReadAt(head, 0) // an error shows again when the header is read
	return files.CompressionOf(head[:n]) != files.Plain
}

// sections gives what lies around the records of a recording in file format.
func (s *Stored) sections(big bool) (*sectionReader, error) {
	if !s.isPacked() {
		return &sectionReader{s.Main, s.Main.Size(), maxSectionSize}, nil
	}
	around, err := readEnds(fromStart(s.Main), big)
	if err != nil {
		return nil, err
	}
	return &sectionReader{around, around.size, maxSectionSize}, nil
}

func (s *Stored) records(data section) (io.Reader, error) {
	if !s.isPacked() {
		return io.NewSectionReader(s.Main, int64(data.offset), int64(data.size)), nil
	}
	records, err := unpackFrom(fromStart(s.Main), int64(data.offset))
	return io.LimitReader(records, int64(data.size)), err
}

// Unpacked returns the content of Main, and its size.
func (s *Stored) Unpacked() (io.Reader, int64, error) {
	if !s.isPacked() {
		return fromStart(s.Main), s.Main.Size(), nil
	}
	content, err := unpackFrom(fromStart(s.Main), 0)
	if err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(io.Discard, endAtCut{content})
	if err != nil {
		return nil, 0, err
	}
	content, err = unpackFrom(fromStart(s.Main), 0)
	return content, size, err
}
