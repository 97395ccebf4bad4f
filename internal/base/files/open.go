// Package files opens paths that come from recordings, which may name anything.
package files

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// errNotRegular reports a directory, FIFO, socket or device.
var errNotRegular = errors.New("not a regular file")

// Open opens path for reading if it is a regular file. Opening a FIFO would
// block, and opening a device can act on it.
func Open(path string) (*os.File, error) {
	if err := check(path, func() (fs.FileInfo, error) { return os.Stat(path) }); err != nil {
		return nil, err
	}
	// The path may have been swapped since the check: do not block, and check again.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if err := check(path, f.Stat); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func check(path string, stat func() (fs.FileInfo, error)) error {
	info, err := stat()
	if err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	return err
}
