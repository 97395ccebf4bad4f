// Package input opens a recording or a bundle, for the commands and the public packages alike.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/archive"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// An Input is an open recording.
type Input struct {
	*perffile.Reader
	// Reopen returns a further Reader from the start. It is nil for a pipe.
	Reopen func() (*perffile.Reader, error)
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
		if in.Size() > 0 {
			in.Reopen = func() (*perffile.Reader, error) { return perffile.Open(recording) }
		}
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

// Session prepares to resolve the recording. It looks in its bundle before anywhere but the files that opts names.
func (in *Input) Session(opts resolve.Options) (*resolve.Session, error) {
	if in.bundle != nil {
		dir, kernel := in.bundle.Dir, &opts.Kernel
		opts.User.BuildIDDirs, kernel.CacheDirs = []string{dir}, append([]string{dir}, kernel.CacheDirs...)
		kernel.Kallsyms, kernel.Vmlinux = cmp.Or(kernel.Kallsyms, archive.Kallsyms.In(dir)), cmp.Or(kernel.Vmlinux, archive.Vmlinux.In(dir))
	}
	return resolve.NewSession(in.Reader, opts)
}

// LibrarySession is Session with the build-id cache. A library must not surprise its user, so it downloads nothing.
func (in *Input) LibrarySession(opts resolve.Options) (*resolve.Session, error) {
	opts.User.NoDebuginfod, opts.Kernel.CacheDirs = true, []string{string(buildcache.DefaultDir())}
	return in.Session(opts)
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
