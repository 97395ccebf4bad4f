package files

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// errNotRegular reports a directory, FIFO, socket or device.
var errNotRegular = errors.New("not a regular file")

const readFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

// Open opens a path that may name anything, if it is a regular file or a member
// of a Store. Opening a FIFO would block, and opening a device can act on it.
func Open(path string) (*os.File, error) {
	if member, stored := Stored(path); stored {
		return member.copyOut(path)
	}
	if err := checkRegular(path, func() (fs.FileInfo, error) { return os.Stat(path) }); err != nil {
		return nil, err
	}
	// The path may have been swapped since the check: do not block, and check again.
	f, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return nil, err
	}
	if err := checkRegular(path, f.Stat); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Exists reports whether path is a file or a directory, on disk or in a Store.
func Exists(path string) bool {
	if store, name := storeOf(path); store != nil {
		return store.has(name)
	}
	_, err := os.Stat(path)
	return err == nil
}

func checkRegular(path string, stat func() (fs.FileInfo, error)) error {
	info, err := stat()
	if err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "open", Path: path, Err: errNotRegular}
	}
	return err
}
