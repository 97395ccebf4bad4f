// Package input opens a recording or a bundle for the public packages.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/bpfprof/bpfprof/internal/archive"
	"github.com/bpfprof/bpfprof/internal/buildcache"
	"github.com/bpfprof/bpfprof/internal/perffile"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

// An Input is an open recording.
type Input struct {
	*perffile.Reader
	bundle *archive.Bundle // nil for a bare recording
}

// Open opens a file, a named pipe, perf's directory format or a bundle.
func Open(path string) (_ *Input, err error) {
	in, recording := &Input{}, path
	if archive.IsBundle(path) {
		if in.bundle, err = archive.Open(path); err != nil {
			return nil, err
		}
		recording = in.bundle.Recording
	}
	if in.Reader, err = perffile.Open(recording); err == nil {
		return in, nil
	}
	in.Close()
	if _, named := errors.AsType[*fs.PathError](err); !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return nil, err
}

// New reads a recording from r, which it never closes.
func New(r io.Reader) (*Input, error) {
	reader, err := perffile.NewReader(r)
	if err != nil {
		return nil, err
	}
	return &Input{Reader: reader}, nil
}

// IsBundle reports whether the recording came with files, which Close removes.
func (in *Input) IsBundle() bool { return in.bundle != nil }

// Session prepares to resolve the recording, with the files of its bundle and of the
// build-id cache. A library must not surprise its user, so it downloads nothing.
func (in *Input) Session(opts resolve.Options) (*resolve.Session, error) {
	opts.User.NoDebuginfod = true
	if in.bundle != nil {
		dirs, kernel := []string{in.bundle.Dir}, &opts.Kernel
		opts.User.BuildIDDirs, kernel.CacheDirs = dirs, dirs
		kernel.Kallsyms, kernel.Vmlinux = cmp.Or(kernel.Kallsyms, archive.Kallsyms.In(dirs)), archive.Vmlinux.In(dirs)
	}
	opts.Kernel.CacheDirs = append(opts.Kernel.CacheDirs, string(buildcache.DefaultDir()))
	return resolve.NewSession(in.Reader, opts)
}

// Close releases the recording. Another goroutine may be reading it.
func (in *Input) Close() {
	if in.Reader != nil {
		in.Reader.Close()
	}
	if in.bundle != nil {
		in.bundle.Close()
	}
}
