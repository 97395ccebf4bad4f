package usym

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/jitdump"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// JITDump is the file in which a process describes the code that it generates.
// It holds no descriptor. It is not safe for concurrent use.
type JITDump struct {
	finder *Finder
	path   string
	reader jitdump.Reader
	size   int64 // when it was last read
	failed bool
}

// JITDump finds the dump that ref means. The error is a *MissingError.
func (f *Finder) JITDump(ref Ref) (*JITDump, error) {
	name, err := f.findJITDump(ref)
	if err != nil {
		return nil, err
	}
	d := &JITDump{finder: f, path: name}
	// LLVM leaves no mark in the file, but names the directory.
	d.reader.LinesAreShifted = strings.Contains(ref.Path, "/llvm-IR-jit-")
	return d, nil
}

func (f *Finder) findJITDump(ref Ref) (string, error) {
	var given []string
	for _, dir := range f.opts.BuildIDDirs {
		given = append(given, filepath.Join(dir, ref.BundledJITDump()))
	}
	if f.opts.Symfs != "" {
		given = append(given, filepath.Join(f.opts.Symfs, filepath.Clean("/"+ref.Path)), filepath.Join(f.opts.Symfs, filepath.Base(ref.Path)))
	}
	for _, name := range given {
		if files.Exists(name) {
			return name, nil
		}
	}
	kept := f.kept(ref.Recording).Find(buildcache.KeptJITDump(ref.PID, ref.Inode))
	missing := &MissingError{Path: ref.Path, Cause: NotFound}
	for name := range ref.ownPlaces() {
		src, err := files.Open(name)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(name, "/proc/") {
				missing.Cause = Unreadable
				missing.Err = withoutPath(err)
			}
			continue
		}
		// A dump grows, so only its inode says that it is the one.
		same := !ref.Local || isUnchanged(src, Ref{Inode: ref.Inode, Generation: ref.Generation})
		src.Close()
		if !same {
			missing.Cause = OtherProcess
		} else if kept == "" || continues(name, kept) {
			return name, nil
		}
	}
	if kept != "" {
		return kept, nil
	}
	return "", missing
}

// Path returns the name of the file that was found.
func (d *JITDump) Path() string { return d.path }

// CountsCycles reports whether the times in the dump are on no clock of the kernel.
func (d *JITDump) CountsCycles() bool { return d.reader.CountsCycles }

// with calls use on the file.
func (d *JITDump) with(use func(file io.ReaderAt, size int64) error) error {
	if member, stored := files.Stored(d.path); stored {
		defer runtime.KeepAlive(member)
		return use(bytes.NewReader(member.Data), int64(len(member.Data)))
	}
	file, err := files.Open(d.path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(file, info.Size())
}

// News returns the loads and moves that were written since the last call. Without any it costs one system call.
func (d *JITDump) News() (placements []jitdump.Placement) {
	if d.failed {
		return nil
	}
	if d.size > 0 {
		if info, err := os.Stat(d.path); err != nil || info.Size() <= d.size {
			return nil
		}
	}
	err := d.with(func(file io.ReaderAt, size int64) (err error) {
		d.size = size
		placements, err = d.reader.Read(file, size)
		return err
	})
	if err != nil {
		d.failed = true
		d.finder.opts.Warn(fmt.Sprintf("generated code lacks names, since %s cannot be read to its end: %v", d.path, withoutPath(err)))
	}
	return placements
}

// Name returns the name of a piece of code as it is shown.
func (d *JITDump) Name(code *jitdump.Code) string {
	if d.finder.opts.NoDemangle {
		return code.Name
	}
	return Demangle(code.Name)
}

// Instructions returns the machine code of a piece of code.
func (d *JITDump) Instructions(code *jitdump.Code) (instructions []byte, err error) {
	err = d.with(func(file io.ReaderAt, _ int64) (err error) {
		instructions, err = code.Instructions(file)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the code of %s from %s: %w", code.Name, d.path, withoutPath(err))
	}
	return instructions, nil
}

// Lines returns the source positions of a piece of code, or nil.
func (d *JITDump) Lines(code *jitdump.Code) (lines []jitdump.Line) {
	_ = d.with(func(file io.ReaderAt, _ int64) (err error) { // a dump that has gone gives no lines
		lines, err = d.reader.Lines(file, code)
		return err
	})
	return lines
}
