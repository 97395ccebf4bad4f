package usym

import (
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"strings"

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

// BundledPerfMap returns the name in a bundle of a process's perf map.
func BundledPerfMap(pid int) string { return path.Join(BundledDir, PerfMapPath(pid)) }

// BundledJITDump returns the name in a bundle of the dump that ref.PID mapped.
func (ref Ref) BundledJITDump() string { return fmt.Sprintf("%s-%d", ref.BundledName(), ref.PID) }

// bundledSplit returns the name in a bundle of the split DWARF that the compiler
// wrote to the file name, or for "", of the package that has all of it.
func (ref Ref) bundledSplit(name string) string {
	dir := ref.BundledName() + ".split"
	if ref.BuildID.Known() {
		dir = path.Join(BundledDir, ".split", ref.BuildID.Recorded().String())
	}
	if name == "" {
		return path.Join(dir, "package.dwp")
	}
	return path.Join(dir, fmt.Sprintf("%x.dwo", sha256.Sum256([]byte(name))))
}

// SplitFiles returns the paths of the .dwo and .dwp files that Lines has used so
// far, by their names in a bundle. ref is what the Object was opened with.
func (o *Object) SplitFiles(ref Ref) map[string]string {
	found := map[string]string{}
	if o.lines() == nil {
		return found
	}
	for name, file := range o.lines().UsedSplitFiles() {
		if strings.HasSuffix(file, ".dwp") {
			name = ""
		}
		found[ref.bundledSplit(name)] = file
	}
	return found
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
