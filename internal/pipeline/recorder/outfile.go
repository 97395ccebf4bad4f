//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const temporaryName = ".bpfprof-*"

// An outputFile is a recording being written. It has a temporary name until
// commit, so that a recording that fails to start harms no earlier one.
type outputFile struct {
	*os.File
	path      string
	committed bool
}

func createOutput(path string) (*outputFile, error) {
	// Through a symbolic link, it is the target that is replaced.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), temporaryName) // mode 0600
	if err != nil {
		return nil, writeError(path, err)
	}
	return &outputFile{File: file, path: path}, nil
}

// commit gives the file its name. An earlier recording of that name becomes ".old".
func (f *outputFile) commit() error {
	if info, err := os.Lstat(f.path); err == nil && info.Size() > 0 {
		if err := os.Rename(f.path, f.path+".old"); err != nil {
			return fmt.Errorf("cannot keep the earlier recording: %w", err)
		}
	}
	if err := os.Rename(f.Name(), f.path); err != nil {
		return writeError(f.path, err)
	}
	f.committed = true
	return nil
}

// Close closes the file, and removes it unless it was committed.
func (f *outputFile) Close() error {
	if !f.committed {
		os.Remove(f.Name())
	}
	return f.File.Close()
}

// writeError names the file as the user knows it, not by its temporary name.
func writeError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
