package buildcache

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

const (
	// KeptLimit bounds what a cache holds of files without a build id, for all recordings together.
	KeptLimit = 1 << 30
	// leastCharge is what a small file counts for, which bounds the number of files too.
	leastCharge = 64 << 10
	// sharedDir has one copy of each binary, to which recordings have hard links.
	sharedDir = "binaries"
)

// ErrTooLarge is the error for a file that would take more than half of the limit.
var ErrTooLarge = errors.New("it is larger than half of the room for such files")

// A Keeper adds files to one recording's Kept, and removes the oldest files of
// any recording to stay within a limit. It touches the disk only once it is used.
type Keeper struct {
	cache     Dir
	recording string
	limit     int64
	root      *os.Root
	used      int64
}

// NewKeeper returns the Keeper of a recording that is just beginning.
func (d Dir) NewKeeper(r Recording, limit int64) *Keeper {
	return &Keeper{cache: d, recording: filepath.Join(r.dir(), strconv.FormatUint(r.written, 10)), limit: limit}
}

// Close frees the Keeper.
func (k *Keeper) Close() {
	if k.root != nil {
		k.root.Close()
	}
}

func (k *Keeper) open() (err error) {
	if k.root != nil {
		return nil
	}
	// The cache is made first, since only the part below it is private.
	cache, err := files.OpenDir(string(k.cache), 0o755)
	if err != nil {
		return err
	}
	defer cache.Close()
	if err := cache.MkdirAll(keptDir, 0o700); err != nil {
		return err
	}
	k.root, err = cache.OpenRoot(keptDir)
	if err == nil {
		k.trimTo(k.limit)
	}
	return err
}

// Add keeps the first size bytes of src under a name.
func (k *Keeper) Add(name string, src io.ReaderAt, size int64) error {
	if err := k.open(); err != nil {
		return err
	}
	return k.write(filepath.Join(k.recording, name), src, size)
}

// AddBinary is Add for a file that many recordings may need. They share one copy.
func (k *Keeper) AddBinary(name string, src *os.File) error {
	info, err := src.Stat()
	if err != nil {
		return err
	}
	if err := k.open(); err != nil {
		return err
	}
	own := filepath.Join(k.recording, name)
	shared := filepath.Join(sharedDir, fmt.Sprintf("%s-%d-%d", name, info.Size(), info.ModTime().UnixNano()))
	if k.hasCopy(shared, src, info.Size()) {
		if now := time.Now(); k.root.Chtimes(shared, now, now) == nil && k.link(shared, own) == nil {
			return nil
		}
	}
	if err := k.write(own, src, info.Size()); err != nil {
		return err
	}
	_ = k.link(own, shared) // without hard links, each recording has a copy
	return nil
}

// hasCopy compares contents, because build systems set a fixed time on what they write.
func (k *Keeper) hasCopy(name string, src io.ReaderAt, size int64) bool {
	copied, err := k.root.Open(name)
	if err != nil {
		return false
	}
	defer copied.Close()
	return files.SameStart(copied, src, size)
}

func (k *Keeper) link(existing, name string) error {
	_ = k.root.Remove(name) // mostly there is none
	if err := k.root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return k.root.Link(existing, name)
}

// Remove takes back a file.
func (k *Keeper) Remove(name string) {
	if k.root != nil {
		_ = k.root.Remove(filepath.Join(k.recording, name)) // it may have been trimmed
	}
}

func (k *Keeper) write(name string, src io.ReaderAt, size int64) error {
	charge := max(size, leastCharge)
	if charge > k.limit/2 {
		return ErrTooLarge
	}
	if k.used+charge > k.limit {
		k.trimTo(min(k.limit-charge, k.limit/4*3)) // further than needed, so that it is rare
	}
	if err := k.root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	out, err := files.CreateIn(k.root, name)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out.File, io.NewSectionReader(src, 0, size)); err != nil {
		return err
	}
	k.used += charge
	return out.Commit()
}

// trimTo measures what is kept, and removes the oldest files until the rest fits in size.
func (k *Keeper) trimTo(size int64) {
	type keptFile struct {
		name    string
		written time.Time
		charge  int64
	}
	var all []keptFile
	k.used = 0
	// Another recorder may be trimming too, so what vanishes is passed over.
	_ = fs.WalkDir(k.root.FS(), ".", func(name string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			links := max(1, int64(info.Sys().(*syscall.Stat_t).Nlink))
			charge := max(info.Size()/links, leastCharge)
			all = append(all, keptFile{name, info.ModTime(), charge})
			k.used += charge
		}
		return nil
	})
	slices.SortFunc(all, func(a, b keptFile) int { return a.written.Compare(b.written) })
	var removed time.Time
	for _, file := range all {
		// The links to one file have one time, and free its room only together.
		if k.used <= size && !file.written.Equal(removed) {
			break
		}
		removed = file.written
		k.used -= file.charge
		// Directories go as they become empty.
		for name := file.name; name != "." && k.root.Remove(name) == nil; {
			name = filepath.Dir(name)
		}
	}
}

// AddFile is Add for a binary that is open already. It fails with ErrGone if src is another build.
func (d Dir) AddFile(path string, id elfobj.BuildID, src *os.File) error {
	if !id.Matches(elfobj.ReadBuildID(src)) {
		return fmt.Errorf("%s: %w", path, ErrGone)
	}
	if d.holds(id) {
		return nil
	}
	return d.store(path, id, BinaryName, src)
}
