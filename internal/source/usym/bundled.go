package usym

import (
	"fmt"
	"path"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

const (
	// BundledDir is where a bundle keeps what its recording has no build id
	// for: binaries, and perf maps under their usual path.
	BundledDir = ".files"
	// BundledDebugSuffix makes the name of such a binary that of its debug file.
	BundledDebugSuffix = ".debug"
)

// BundledName returns the name in a bundle of a binary that was recorded without
// a build id. The inode tells apart files that had the same path.
func (ref Ref) BundledName() string {
	return path.Join(BundledDir, path.Clean("/"+ref.Path), fmt.Sprintf("%d-%d", ref.Inode, ref.Generation))
}

// openBundled trusts what it finds, which was checked when it was packed.
func (f *Finder) openBundled(ref Ref, suffix string) *elfobj.File {
	if ref.BuildID.Known() {
		return nil
	}
	for _, dir := range f.opts.BuildIDDirs {
		if file, err := elfobj.Open(filepath.Join(dir, ref.BundledName()+suffix)); err == nil {
			return file
		}
	}
	return nil
}
