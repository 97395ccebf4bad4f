package kernelsym

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// image is a vmlinux, with the shift from its addresses to a recording's.
// A nil image knows nothing.
type image struct {
	codeFile  func() *elfobj.File
	symbols   *elfobj.Symbols
	lineTable func() *elfobj.LineTable
	slide     uint64
}

func (r *Resolver) openVmlinux() *image {
	k, file := r.kernel, r.givenImage
	switch {
	case r.opts.IgnoreVmlinux:
		return nil
	case file == nil:
		if file = r.findVmlinux((*elfobj.File).HasSymtab); file == nil || k.AnchorAddr == 0 {
			return nil
		}
	case k.BuildID.Known() && !k.BuildID.Matches(file.BuildID()):
		r.problem(fmt.Sprintf("%s is not used: its build id is %q, and the recorded kernel's is %v", file.Path(), file.BuildID(), k.BuildID))
		return nil
	}
	img := &image{symbols: elfobj.NewSymbols(nil, file)}
	img.codeFile = sync.OnceValue(func() *elfobj.File { return r.fileWith((*elfobj.File).HasCode, file) })
	img.lineTable = sync.OnceValue(func() *elfobj.LineTable {
		return elfobj.NewLineTable(nil, r.fileWith((*elfobj.File).HasDWARF, file), nil)
	})
	anchor, ok := img.symbols.AddressOf(k.Anchor)
	switch {
	case k.Anchor == "": // the recording makes no claim, so the user's word stands
	case k.AnchorAddr == 0:
		r.problem(fmt.Sprintf("%s is not used: the recording does not say where KASLR put the kernel; record as root", file.Path()))
		return nil
	case !ok:
		r.problem(fmt.Sprintf("%s is not used: it lacks the symbol %s; give a vmlinux that is not stripped", file.Path(), k.Anchor))
		return nil
	default:
		img.slide = k.AnchorAddr - anchor
	}
	return img
}

// findVmlinux returns a file that has a part of the recorded kernel, from the
// places where distributions install it. Some keep code and DWARF apart.
func (r *Resolver) findVmlinux(hasPart func(*elfobj.File) bool) *elfobj.File {
	paths, release := r.pathsByID(r.kernel.BuildID), filepath.Base(r.kernel.Release)
	for _, path := range []string{
		"/boot/vmlinux", "/boot/vmlinux-" + release, "/usr/lib/debug/boot/vmlinux-" + release,
		"/usr/lib/debug/boot/vmlinux-" + release + ".debug", "/lib/modules/" + release + "/build/vmlinux",
		"/usr/lib/debug/lib/modules/" + release + "/vmlinux", "/boot/vmlinux-" + release + ".gz",
		"/lib/modules/" + release + "/vmlinux.xz",
	} {
		paths = append(paths, filepath.Join(r.opts.Symfs, path))
	}
	return elfobj.OpenBuildWith(hasPart, r.kernel.BuildID, append(paths, "vmlinux")...)
}

// pathsByID returns where caches and debug packages keep the files with a build id.
func (r *Resolver) pathsByID(id elfobj.BuildID) (paths []string) {
	for _, dir := range r.opts.CacheDirs {
		paths = slices.Concat(paths, buildcache.Dir(dir).Binaries(id), buildcache.Dir(dir).DebugFiles(id))
	}
	return append(paths, buildcache.Dir(filepath.Join(r.opts.Symfs, buildcache.SystemDebugDir)).DebugFiles(id)...)
}

// fileWith returns file if it has a part, or else another of its build that has, or else file.
func (r *Resolver) fileWith(hasPart func(*elfobj.File) bool, file *elfobj.File) *elfobj.File {
	if hasPart(file) {
		return file
	}
	return cmp.Or(r.findVmlinux(hasPart), file)
}

// openGivenVmlinux opens the file that --vmlinux names.
func openGivenVmlinux(path string) (*elfobj.File, error) {
	file, err := elfobj.Open(path)
	if _, namesPath := errors.AsType[*fs.PathError](err); namesPath {
		return nil, fmt.Errorf("cannot use --vmlinux: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot use --vmlinux: %s: %w; give the vmlinux of the kernel's build or debug package, as a boot image (vmlinuz) has no symbols", path, err)
	}
	return file, nil
}

func (img *image) lookup(addr uint64) (Symbol, bool) {
	if img == nil {
		return Symbol{}, false
	}
	s, ok := img.symbols.Lookup(addr - img.slide)
	return Symbol{Name: s.Name, Addr: s.Addr + img.slide, Size: s.Size}, ok
}

func (img *image) lines(addr uint64) []elfobj.Frame {
	if img == nil {
		return nil
	}
	return img.lineTable().Lookup(addr - img.slide)
}
