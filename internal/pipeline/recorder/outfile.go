//go:build linux

package recorder

import "github.com/bpfprof/bpfprof/internal/base/files"

// An outputFile is a recording being written. It has no name until commit, so
// that a recording that fails to start harms no earlier one.
type outputFile struct {
	*files.Pending
	path string
}

func createOutput(path string) (*outputFile, error) {
	pending, err := files.Create(path, files.Options{KeepOld: true})
	if err != nil {
		return nil, err
	}
	return &outputFile{Pending: pending, path: pending.Name()}, nil
}

// commit gives the file its name. An earlier recording of that name becomes ".old".
func (f *outputFile) commit() error { return f.Commit() }
