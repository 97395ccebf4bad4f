package buildcache

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// ErrGone is the error for a binary that can no longer be found with its build id.
var ErrGone = errors.New("the file is gone or has been replaced")

// Add saves the binary that the process pid has mapped as path, and which has
// the build id id. pid may be 0; it helps to find a file that is in a container,
// deleted or replaced. An entry that exists already costs only a check.
func (d Dir) Add(path string, pid int, id elfobj.BuildID) error {
	if !id.Known() {
		return fmt.Errorf("%s has no build id", path)
	}
	if d.holds(id) {
		return nil
	}
	path, _ = procfile.CutDeleted(path)
	names := []string{path}
	if pid > 0 {
		names = slices.AppendSeq(append(names, procfile.Root(pid)+path), procfile.Mapped(pid, path))
	}
	for _, name := range names {
		src, ok := openBuild(name, id)
		if !ok {
			continue
		}
		defer src.Close()
		if err := d.store(path, id, BinaryName, src); err != nil || pid <= 0 {
			return err
		}
		return d.addContainerDebugFile(path, pid, id)
	}
	return fmt.Errorf("%s: %w", path, ErrGone)
}

// addContainerDebugFile saves a debug file that would go away with its container.
func (d Dir) addContainerDebugFile(path string, pid int, id elfobj.BuildID) error {
	name := Dir(SystemDebugDir).Link(id) + ".debug"
	if _, err := os.Stat(name); err == nil {
		return nil
	}
	src, ok := openBuild(procfile.Root(pid)+name, id)
	if !ok {
		return nil
	}
	defer src.Close()
	return d.store(path, id, DebugName, src)
}

// SystemDebugDir is where distributions install debug files.
const SystemDebugDir = "/usr/lib/debug"

// AddVDSO saves the running kernel's vDSO. It returns the build id even if saving fails.
func (d Dir) AddVDSO() (elfobj.BuildID, error) {
	image, err := procfile.ReadVDSO()
	if err != nil {
		return nil, err
	}
	file, err := elfobj.Parse(procfile.VDSO, image)
	if err != nil {
		return nil, err
	}
	id := file.BuildID()
	if !id.Known() || d.holds(id) {
		return id, nil
	}
	return id, d.store(procfile.VDSO, id, VDSOName, bytes.NewReader(image))
}

// holds reports whether d has the binary as a copy of its own. A hard link, as
// perf makes, would be spoilt by a write to the original.
func (d Dir) holds(id elfobj.BuildID) bool {
	return slices.ContainsFunc(d.Binaries(id), func(name string) bool {
		src, ok := openBuild(name, id)
		if !ok {
			return false
		}
		defer src.Close()
		var stat unix.Stat_t
		return unix.Fstat(int(src.Fd()), &stat) == nil && stat.Nlink == 1
	})
}

// openBuild opens name if it is the build id.
func openBuild(name string, id elfobj.BuildID) (*os.File, bool) {
	src, err := files.Open(name)
	if err != nil {
		return nil, false
	}
	if file, err := elfobj.Map(src); err != nil || !file.BuildID().Matches(id) {
		src.Close()
		return nil, false
	}
	return src, true
}

// EntryDir returns where, below the root of a cache, the entry for a binary belongs.
func EntryDir(path string, id elfobj.BuildID) string {
	return filepath.Join(filepath.Clean("/" + path)[1:], id.Recorded().String())
}

// store makes the file, and then the link to its directory, appear whole or not at all.
func (d Dir) store(path string, id elfobj.BuildID, name string, src io.Reader) error {
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	entry := EntryDir(path, id)
	link := Dir(".").Link(id.Recorded())
	if info, err := root.Lstat(entry); err == nil && info.Mode().IsRegular() {
		if err := root.Remove(entry); err != nil { // an entry of the old kind
			return err
		}
	}
	if err := cmp.Or(root.MkdirAll(entry, 0o755), root.MkdirAll(filepath.Dir(link), 0o755)); err != nil {
		return err
	}
	copied, err := files.CreateIn(root, filepath.Join(entry, name)) // private, as the original may be
	if err != nil {
		return err
	}
	defer copied.Close()
	if _, err := io.Copy(copied.File, src); err != nil {
		return err
	}
	if err := copied.Commit(); err != nil {
		return err
	}
	target := filepath.Join("../..", entry)
	if old, _ := root.Readlink(link); old == target {
		return nil
	}
	return renameio.SymlinkRoot(root, target, link)
}

// open makes the cache if need be. Links that another user made lead nowhere outside it.
func (d Dir) open() (*os.Root, error) {
	if d == "" {
		return nil, errors.New("there is no build-id cache: set HOME or PERF_BUILDID_DIR")
	}
	return files.OpenDir(string(d), 0o755)
}
