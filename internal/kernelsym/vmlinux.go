package kernelsym

import (
	"fmt"
	"path/filepath"
	"sync"

	"github.com/bpfprof/bpfprof/internal/elfobj"
)

// image is a vmlinux, with the shift from its addresses to a recording's.
// A nil image knows nothing.
type image struct {
	file      *elfobj.File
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
		if file = findVmlinux(k, r.opts); file == nil || k.AnchorAddr == 0 {
			return nil
		}
	case k.BuildID.Known() && !k.BuildID.Matches(file.BuildID()):
		r.problem(fmt.Sprintf("%s is not used: its build id is %q, and the recorded kernel's is %v", file.Path(), file.BuildID(), k.BuildID))
		return nil
	}
	img := &image{file: file, symbols: elfobj.NewSymbols(nil, file)}
	img.lineTable = sync.OnceValue(func() *elfobj.LineTable { return elfobj.NewLineTable(nil, file, nil) })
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

// findVmlinux searches the places where distributions install it. Only a
// build id can tell that a file is the right one.
func findVmlinux(k Kernel, opts Options) *elfobj.File {
	paths := cachePaths(k, opts.CacheDirs, "elf")
	if !k.BuildID.Known() {
		return nil
	}
	id, release := k.BuildID.String(), filepath.Base(k.Release)
	for _, path := range []string{
		"/boot/vmlinux", "/boot/vmlinux-" + release, "/usr/lib/debug/boot/vmlinux-" + release,
		"/usr/lib/debug/boot/vmlinux-" + release + ".debug", "/lib/modules/" + release + "/build/vmlinux",
		"/usr/lib/debug/lib/modules/" + release + "/vmlinux", "/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug",
	} {
		paths = append(paths, filepath.Join(opts.Symfs, path))
	}
	for _, path := range append(paths, "vmlinux") {
		if file, err := elfobj.Open(path); err == nil && k.BuildID.Matches(file.BuildID()) {
			return file
		}
	}
	return nil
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
