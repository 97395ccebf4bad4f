package usym

import (
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// roots returns the directories that may stand for the root of ref's process.
func (f *Finder) roots(ref Ref) []string {
	switch {
	case f.opts.Symfs != "":
		return []string{f.opts.Symfs, "/"}
	case ref.Local && ref.PID > 0:
		return []string{"/", procfile.Root(ref.PID)}
	}
	return []string{"/"}
}

// withPacked adds the names that each file would have if compressed as a whole.
func withPacked(names []string) []string {
	all := names
	for _, name := range names {
		all = append(all, name+".xz", name+".zst", name+".gz")
	}
	return all
}

// debugFilesByID returns the names under which the debug file with a build id may be installed.
func (f *Finder) debugFilesByID(ref Ref, id elfobj.BuildID) (names []string) {
	for _, cache := range f.caches {
		names = append(names, cache.DebugFiles(id)...)
	}
	for _, root := range f.roots(ref) {
		names = append(names, buildcache.Dir(filepath.Join(root, buildcache.SystemDebugDir)).DebugFiles(id)...)
	}
	return names
}

// findDebugFile returns the separate debug file of binary, if this machine has
// it. Build ids must agree, or where there are none, the debug link's checksum.
func (f *Finder) findDebugFile(ref Ref, binary *elfobj.File) *elfobj.File {
	id := binary.BuildID()
	path, _ := procfile.CutDeleted(ref.Path)
	link, crc, linked := binary.DebugLink()
	if file := f.openBundled(ref, BundledDebugSuffix); file != nil || !id.Known() && !linked {
		return file
	}
	names := f.debugFilesByID(ref, id)
	for _, root := range f.roots(ref) {
		if !filepath.IsAbs(path) {
			break
		}
		path = filepath.Clean(path)
		system := filepath.Join(root, buildcache.SystemDebugDir)
		if dir, link := filepath.Dir(path), filepath.Base(link); linked {
			names = append(names, filepath.Join(root, dir, link), filepath.Join(root, dir, ".debug", link),
				filepath.Join(system, dir, link))
		}
		names = append(names, filepath.Join(system, path+".debug"), filepath.Join(system, path))
	}
	// The cache may hold the binary as it was before it was stripped.
	for _, cache := range f.caches {
		names = append(names, cache.Binaries(id)...)
	}
	for _, name := range withPacked(names) {
		file, err := elfobj.Open(name)
		if err != nil || name == binary.Path() || !file.HasDWARF() && (!file.HasSymtab() || binary.HasSymtab()) {
			continue
		}
		if file.BuildID().Matches(id) || linked && !file.BuildID().Known() && file.HasChecksum(crc) {
			return file
		}
	}
	return nil
}

// findSharedDebugFile returns the file that dwz moved part of debug's DWARF into, or nil.
func (f *Finder) findSharedDebugFile(ref Ref, debug *elfobj.File) *elfobj.File {
	path, id, ok := debug.SharedDebugLink()
	if !ok {
		return nil
	}
	names := f.debugFilesByID(ref, id)
	if filepath.IsAbs(path) {
		for _, root := range f.roots(ref) {
			names = append(names, filepath.Join(root, path))
		}
	} else if resolved, err := filepath.EvalSymlinks(debug.Path()); err == nil {
		names = append(names, filepath.Join(filepath.Dir(resolved), path))
	}
	if file := elfobj.OpenBuild(id, names...); file != nil {
		return file
	}
	return f.server.fetch(id, "debuginfo")
}

// splitFiles returns the places of the split DWARF that the compiler wrote to
// the file name. debug is the file that refers to it.
func (f *Finder) splitFiles(ref Ref, debug *elfobj.File, name string) []string {
	path, _ := procfile.CutDeleted(ref.Path)
	var names []string
	for _, dir := range f.opts.BuildIDDirs {
		names = append(names, filepath.Join(dir, ref.bundledSplit("")), filepath.Join(dir, ref.bundledSplit(name)))
	}
	names = append(names, debug.Path()+".dwp")
	for _, root := range f.roots(ref) {
		names = append(names, filepath.Join(root, path+".dwp"), filepath.Join(root, buildcache.SystemDebugDir, path+".dwp"),
			filepath.Join(root, name), filepath.Join(root, filepath.Dir(path), filepath.Base(name)))
	}
	if !filepath.IsAbs(name) { // the build hid its directory
		names = append(names, name, filepath.Join(filepath.Dir(path), name))
	}
	return append(names, filepath.Join(filepath.Dir(debug.Path()), filepath.Base(name)))
}
