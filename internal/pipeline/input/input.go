// Package input opens a recording or a bundle, for the commands and the public packages alike.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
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
	open   []io.Closer     // what the Reader reads
}

// Open opens a file, a named pipe, perf's directory format or a bundle. Any file may be compressed.
func Open(path string) (*Input, error) {
	in := &Input{}
	err := in.openPath(path)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return in.finish(err)
}

// New reads a recording or a bundle from r, which it never closes.
func New(r io.Reader) (*Input, error) {
	in := &Input{}
	return in.finish(in.read(r, ""))
}

// NewStored is New with a copy of what only a pipe has, so that it can be read again.
func NewStored(r io.Reader) (*Input, error) {
	in := &Input{}
	whole, err := in.whole(r)
	if err == nil {
		err = in.read(whole, "")
	}
	return in.finish(err)
}

func (in *Input) finish(err error) (*Input, error) {
	if err != nil {
		in.Close()
		return nil, err
	}
	if stored := in.Stored(); stored != nil {
		in.Reopen = stored.NewReader
	}
	return in, nil
}

func (in *Input) openPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() || filepath.Base(path) == perffile.MainName {
		if content, _ := archive.IdentifyFile(path); content != archive.BundleContent {
			in.Reader, err = perffile.Open(path)
			return err
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	in.open = append(in.open, file)
	return in.read(file, path)
}

// read takes a single file or a stream. Its path may be "".
func (in *Input) read(src io.Reader, path string) (err error) {
	var content archive.Content
	if whole := files.Whole(src); whole != nil {
		content, _ = archive.Identify(whole)
	} else {
		content, src = archive.Identify(src)
	}
	if content != archive.BundleContent {
		in.Reader, err = perffile.NewReader(src)
		return err
	}
	packed, err := in.whole(src) // a bundle's limits follow from its size
	if err != nil {
		return err
	}
	in.bundle, err = archive.Unpack(cmp.Or(path, "bundle"), packed)
	if err != nil {
		return err
	}
	if in.bundle.Recording == nil {
		return in.openBeside(path)
	}
	in.open = append(in.open, in.bundle.Recording)
	in.Reader, err = in.bundle.Recording.NewReader()
	return err
}

// whole copies src if it is a stream.
func (in *Input) whole(src io.Reader) (*io.SectionReader, error) {
	if whole := files.Whole(src); whole != nil {
		return whole, nil
	}
	copied, err := files.Spool("a temporary file", src)
	if err != nil {
		return nil, err
	}
	in.open = append(in.open, copied)
	return files.Whole(copied), nil
}

// openBeside opens the recording of a bundle that holds only symbols: perf.data for perf.data.tar.bz2.
func (in *Input) openBeside(bundle string) error {
	dir, name := filepath.Split(bundle)
	beside := dir + name[:max(strings.LastIndex(name, ".tar"), 0)]
	info, err := os.Stat(beside)
	if err != nil || beside == dir {
		return errors.New("this bundle holds no recording: name it after the recording and put it beside it, as perf.data.tar.bz2 beside perf.data")
	}
	// Whoever trusts the bundle trusts its owner, but nobody else who can write beside it.
	if named, err := os.Stat(bundle); files.IsForeign(info) && (err != nil || files.Owner(named) != files.Owner(info)) {
		return fmt.Errorf("its recording %s %w than the bundle does", beside, files.ErrForeign)
	}
	in.Reader, err = perffile.Open(beside)
	return err
}

// IsBundle reports whether the recording came with files, which Close takes away.
func (in *Input) IsBundle() bool { return in.bundle != nil }

// WithBundle returns opts with the recording's bundle, which comes before anything but the files that opts names.
func (in *Input) WithBundle(opts resolve.Options) resolve.Options {
	if in.bundle == nil {
		return opts
	}
	dir := in.bundle.Dir
	opts.User.BuildIDDirs = []string{dir}
	opts.Kernel.CacheDirs = append([]string{dir}, opts.Kernel.CacheDirs...)
	opts.Kernel.Kallsyms = cmp.Or(opts.Kernel.Kallsyms, archive.Kallsyms.In(dir))
	opts.Kernel.Vmlinux = cmp.Or(opts.Kernel.Vmlinux, archive.Vmlinux.In(dir))
	return opts
}

// Session prepares to resolve the recording, WithBundle.
func (in *Input) Session(opts resolve.Options) (*resolve.Session, error) {
	return resolve.NewSession(in.Reader, in.WithBundle(opts))
}

// LibrarySession is Session with the build-id cache. A library must not surprise its user, so it downloads nothing.
func (in *Input) LibrarySession(opts resolve.Options) (*resolve.Session, error) {
	opts.User.NoDebuginfod, opts.Kernel.CacheDirs = true, []string{string(buildcache.DefaultDir())}
	return in.Session(opts)
}

// CloseRecording gives up every descriptor. Names and source lines can still be
// looked up, also in a bundle. Another goroutine may be reading the recording.
func (in *Input) CloseRecording() {
	if in.Reader != nil {
		in.Reader.Close()
	}
	for _, file := range in.open {
		file.Close()
	}
}

// Close is CloseRecording, and also takes away the files of a bundle.
func (in *Input) Close() {
	in.CloseRecording()
	if in.bundle != nil {
		in.bundle.Close()
	}
}
