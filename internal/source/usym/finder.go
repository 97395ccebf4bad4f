// Package usym names addresses in user code. It finds the binary that a
// recording means, and never another build of it, then its debug files, and
// answers with symbols and source lines. Everything is safe for concurrent use.
package usym

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// Options says where a Finder looks. The zero value gives perf's defaults.
type Options struct {
	// Symfs is a directory that stands for the root of the recorded machine.
	// Files in it are trusted where the recording has no build id for them.
	Symfs string
	// CacheDir is the build-id cache; by default ~/.debug, or Symfs/.debug as well.
	CacheDir string
	// BuildIDDirs are further caches. They are laid out like the cache, as an
	// unpacked bundle is, and may hold other files under BundledDir.
	BuildIDDirs []string
	// NoDemangle leaves C++, Rust and OCaml names as they are stored.
	NoDemangle bool
	// NoDebuginfod ignores DEBUGINFOD_URLS, for callers that must not wait on a network.
	NoDebuginfod bool
	// Pool, if set, is shared with Finders that have the same options.
	Pool *Pool
	// Warn, if set, is told in one line of a fault found after Open or PerfMap
	// returned: damaged data, rejected lines, a failing server. Any goroutine may call it.
	Warn func(message string)
}

// Ref is what a recording knows of a mapped file.
type Ref struct {
	Path    string         // as mapped, so perhaps "[vdso]" or ending in " (deleted)"
	BuildID elfobj.BuildID // nil if unknown
	// PID is a process that mapped the file, or 0.
	PID int
	// Inode and Generation tell a replaced file where there is no build id; 0 if unknown.
	Inode, Generation uint64
	Major, Minor      uint32 // of the inode's device
	// InUseAt is a time at which the file was mapped, if known. It tells a file
	// without a build id that was overwritten later.
	InUseAt time.Time
	// Local says that the recording was made on this machine's running kernel,
	// so that PID and Inode mean something here.
	Local bool
	// Recording finds the files without a build id that the cache has kept.
	Recording buildcache.Recording
}

// Finder opens objects.
type Finder struct {
	opts   Options
	caches []buildcache.Dir
	server *debuginfod // nil if there is none
}

// NewFinder returns a Finder. It touches no file yet.
func NewFinder(opts Options) *Finder {
	f := &Finder{opts: opts}
	if opts.Pool == nil || len(opts.BuildIDDirs) > 0 { // a bundle has debug files that others lack
		f.opts.Pool = &Pool{}
	}
	if opts.Warn == nil {
		f.opts.Warn = func(string) {}
	}
	for _, dir := range opts.BuildIDDirs {
		f.caches = append(f.caches, buildcache.Dir(dir))
	}
	if opts.Symfs != "" {
		f.caches = append(f.caches, buildcache.Dir(filepath.Join(opts.Symfs, ".debug")))
	}
	f.caches = append(f.caches, cmp.Or(buildcache.Dir(opts.CacheDir), buildcache.DefaultDir()))
	if !opts.NoDebuginfod {
		f.server = debuginfodFromEnv(f.opts.Warn)
	}
	return f
}

// Open finds the file that ref means. Its error is a *MissingError. It reads
// only headers, and refs with one build id share one Object.
func (f *Finder) Open(ref Ref) (*Object, error) {
	if ref.Local && ref.Inode != 0 && f.opts.Symfs == "" && isSuccessorsID(ref, f.caches[len(f.caches)-1]) {
		ref.BuildID = nil
	}
	if o := f.opts.Pool.find(ref.BuildID); o != nil {
		return o, nil
	}
	file, err := f.findBinary(ref)
	if err != nil {
		return nil, err
	}
	if o := f.opts.Pool.find(file.BuildID()); o != nil {
		return o, nil
	}
	o := newObject(f, ref, file)
	f.opts.Pool.add(o)
	return o, nil
}

func (f *Finder) findBinary(ref Ref) (*elfobj.File, error) {
	if file := f.openBundled(ref, ""); file != nil {
		return file, nil
	}
	missing := &MissingError{Path: ref.Path, BuildID: ref.BuildID, Cause: NotFound}
	for name := range f.places(ref) {
		file, cause, err := f.tryBinary(name, ref)
		if file != nil {
			return file, nil
		}
		if missing.Cause == NotFound {
			missing.Cause, missing.Err = cause, err
		}
	}
	if !ref.BuildID.Known() {
		kept := f.kept(ref.Recording).Find(buildcache.KeptBinary(ref.Major, ref.Minor, ref.Inode, ref.Generation))
		if file, err := elfobj.Open(kept); err == nil {
			return file, nil
		}
	}
	if ref.Path == procfile.VDSO && (ref.Local || ref.BuildID.Known()) {
		if image, err := procfile.ReadVDSO(); err == nil {
			file, err := elfobj.Parse(ref.Path, image)
			if err == nil && (!ref.BuildID.Known() || ref.BuildID.Matches(file.BuildID())) {
				return file, nil
			}
		}
	}
	for _, cache := range f.caches {
		if file := elfobj.OpenBuild(ref.BuildID, cache.Binaries(ref.BuildID)...); file != nil {
			return file, nil
		}
	}
	if file := f.server.fetch(ref.BuildID, "executable"); file != nil {
		return file, nil
	}
	// A debug file alone will not do: it does not say where in the binary its segments lay.
	return nil, missing
}

// places yields the names under which the file of ref itself may be found.
func (f *Finder) places(ref Ref) iter.Seq[string] {
	path, _ := procfile.CutDeleted(ref.Path)
	if f.opts.Symfs == "" || !filepath.IsAbs(path) {
		return ref.ownPlaces()
	}
	names := []string{filepath.Join(f.opts.Symfs, filepath.Clean(path))}
	if ref.BuildID.Known() { // files are often gathered into one directory
		names = append(names, filepath.Join(f.opts.Symfs, filepath.Base(path)))
	}
	return slices.Values(names)
}

// ownPlaces yields the file's path, and the ways to it through its process.
func (ref Ref) ownPlaces() iter.Seq[string] {
	path, deleted := procfile.CutDeleted(ref.Path)
	verifiable := ref.BuildID.Known() || ref.Local && ref.Inode != 0
	return func(yield func(string) bool) {
		if !filepath.IsAbs(path) {
			return
		}
		if (verifiable || !deleted) && !yield(path) {
			return
		}
		if !ref.Local || ref.PID <= 0 || verifiable && !yield(procfile.Root(ref.PID)+path) {
			return
		}
		procfile.Mapped(ref.PID, path)(yield)
	}
}

// tryBinary opens name if it is the file of ref, or says why it is not.
func (f *Finder) tryBinary(name string, ref Ref) (*elfobj.File, Cause, error) {
	src, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) || err != nil && strings.HasPrefix(name, "/proc/") {
		return nil, NotFound, nil
	}
	if err != nil {
		return nil, Unreadable, withoutPath(err)
	}
	defer src.Close()
	file, err := elfobj.Map(src)
	if err != nil {
		return nil, Unreadable, err
	}
	switch {
	case !file.HasCode():
		return nil, Unreadable, errors.New("it is a debug file, not the binary")
	case ref.BuildID.Known():
		if !ref.BuildID.Matches(file.BuildID()) {
			return nil, OtherBuild, nil
		}
	case f.opts.Symfs != "":
	case ref.Local:
		if !isUnchanged(src, ref) {
			return nil, Replaced, nil
		}
	case file.BuildID().Known():
		return nil, Unverified, nil
	}
	return file, 0, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
