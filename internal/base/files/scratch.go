package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Scratch returns an empty file in $TMPDIR that has no name. Its Name is label.
func Scratch(label string) (*os.File, error) {
	dir, err := os.OpenFile(os.TempDir(), directoryFlags, 0)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, cureForScratch)
	}
	p, err := newPending(dir, label, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot make a file in %s: %w; %s", os.TempDir(), errors.Unwrap(err), cureForScratch)
	}
	if p.temporary != "" {
		_ = unix.Unlinkat(int(dir.Fd()), p.temporary, 0) // whoever made it may remove it
	}
	dir.Close()
	return p.File, nil
}

const cureForScratch = "set TMPDIR to a directory with room"

// Spool copies src to a Scratch file, which it returns at its start.
func Spool(label string, src io.Reader) (*os.File, error) {
	f, err := Scratch(label)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(f, src); err != nil {
		f.Close()
		return nil, ScratchError(err)
	}
	_, err = f.Seek(0, io.SeekStart)
	return f, err
}

// ScratchError adds the cure to an error that says that a Scratch file found no room.
func ScratchError(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("%w; %s", err, cureForScratch)
	}
	return err
}

// Whole returns a reader of its own for all of src, if that is a regular file or in memory, and otherwise nil.
func Whole(src io.Reader) *io.SectionReader {
	switch f := src.(type) {
	case *os.File:
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(f, 0, info.Size())
		}
	case interface {
		io.ReaderAt
		Size() int64
	}:
		return io.NewSectionReader(f, 0, f.Size())
	}
	return nil
}
