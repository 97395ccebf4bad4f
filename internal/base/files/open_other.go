//go:build !linux

package files

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// OpenIn fails, since only Linux shows the root directory of another process.
func OpenIn(root, path string) (*os.File, error) {
	return nil, &fs.PathError{Op: "open", Path: filepath.Join(root, path), Err: fs.ErrNotExist}
}

const directoryFlags = os.O_RDONLY | syscall.O_DIRECTORY

func createNameless(int, fs.FileMode) (fd int, ok bool) { return 0, false }

func linkNameless(int, int, string) error { return errors.ErrUnsupported }
