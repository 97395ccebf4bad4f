package buildcache

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Entry is a build that a cache has.
type Entry struct {
	ID   elfobj.BuildID
	Path string // of the original, or a name such as [vdso]

	dir string // below the cache's root; "" if the link leads elsewhere
}

// Entries lists the builds by id, those whose files are gone or spoilt included.
func (d Dir) Entries() ([]Entry, error) {
	if _, err := os.Stat(string(d)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	root, err := d.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	links, err := fs.Glob(root.FS(), ".build-id/??/*")
	var entries []Entry
	for _, link := range links {
		name := filepath.Base(filepath.Dir(link)) + filepath.Base(link)
		id, err := hex.DecodeString(name)
		if err != nil {
			continue
		}
		e := Entry{ID: id}
		target, _ := root.Readlink(link) // what is no link has no original
		if dir := filepath.Join(filepath.Dir(link), target); filepath.IsLocal(dir) && filepath.Base(dir) == name {
			e.dir = dir
			e.Path = filepath.Dir(dir)
			if !strings.HasPrefix(e.Path, "[") {
				e.Path = "/" + e.Path
			}
		}
		entries = append(entries, e)
	}
	return entries, err
}

// Has reports whether d has a usable file of a build: its binary, its debug file or a kernel's symbols.
func (d Dir) Has(id elfobj.BuildID) bool {
	entry, ok := d.entry(id)
	return ok && files.Exists(filepath.Join(entry, KallsymsName)) ||
		elfobj.OpenBuild(id, slices.Concat(d.Binaries(id), d.DebugFiles(id))...) != nil
}

// Remove deletes an entry, and the directories that it leaves empty.
func (d Dir) Remove(e Entry) error {
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range []string{Dir(".").Link(e.ID), e.dir} {
		if name == "" {
			continue
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		for parent := filepath.Dir(name); parent != "." && root.Remove(parent) == nil; {
			parent = filepath.Dir(parent)
		}
	}
	return nil
}

// RemoveKept deletes the files that recordings kept without a build id.
func (d Dir) RemoveKept() error {
	if !files.Exists(string(d)) {
		return nil
	}
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	return root.RemoveAll(keptDir)
}

// Binary is a file that the user names, to add it or to remove its build.
type Binary struct {
	*elfobj.File
	Original string // its absolute path without links, as recordings have it
}

// OpenBinary opens a file that has a build id. root is that of a process in a container, or "".
func OpenBinary(root, path string) (*Binary, error) {
	var src *os.File
	var err error
	if root == "" {
		src, err = files.Open(path)
	} else {
		src, err = files.OpenIn(root, path)
	}
	if err != nil {
		return nil, err
	}
	defer src.Close()
	file, err := elfobj.Map(src)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !file.BuildID().Known() {
		return nil, fmt.Errorf("%s has no build id; link it with -Wl,--build-id", path)
	}
	return &Binary{file, OriginalPath(root, path)}, nil
}

// OriginalPath returns the Entry.Path of a file, which need not exist any more.
func OriginalPath(root, path string) string {
	if root != "" {
		return filepath.Join("/", path)
	}
	if strings.HasPrefix(path, "[") {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// Import saves a binary or a debug file, and the debug file that the system has for it.
// It reports whether it did: a copy that d has already stays, unless replace is set.
func (d Dir) Import(b *Binary, replace bool) (bool, error) {
	id := b.BuildID()
	name := BinaryName
	held := d.holds(id)
	if !b.HasCode() {
		name = DebugName
		held = elfobj.OpenBuild(id, d.DebugFiles(id)...) != nil
	}
	if held && !replace {
		return false, nil
	}
	if err := d.storeInEntry(b.Original, name, b.File); err != nil || name == DebugName {
		return true, err
	}
	if debug := elfobj.OpenBuild(id, Dir(SystemDebugDir).DebugFiles(id)...); debug != nil {
		return true, d.storeInEntry(b.Original, DebugName, debug)
	}
	return true, nil
}

// storeInEntry keeps the files of a build together, under the path of the one that came first.
func (d Dir) storeInEntry(path, name string, file *elfobj.File) error {
	entries, err := d.Entries()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.dir != "" && e.ID.Matches(file.BuildID()) }); i >= 0 {
		path = entries[i].Path
	}
	return d.store(path, file.BuildID(), name, io.NewSectionReader(file, 0, file.Size()))
}
