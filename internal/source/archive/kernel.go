package archive

import (
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// KernelFile is where a bundle keeps a file that its maker gave for the kernel.
// Unlike those filed by build id, these also serve a recording that has none.
type KernelFile string

// The files of --kallsyms and --vmlinux.
const (
	Kallsyms KernelFile = ".kernel/kallsyms"
	Vmlinux  KernelFile = ".kernel/vmlinux"
)

// In returns the file's path in an unpacked bundle, or "" if that lacks it.
func (f KernelFile) In(bundleDir string) string {
	path := filepath.Join(bundleDir, string(f))
	if !files.Exists(path) {
		return ""
	}
	return path
}
