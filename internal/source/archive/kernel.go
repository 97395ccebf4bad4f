package archive

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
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
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// AddKernelFile adds the file at path.
func (w *Writer) AddKernelFile(f KernelFile, path string) {
	if f == Vmlinux {
		w.addFile(string(f), path)
		return
	}
	text, err := os.ReadFile(path) // /proc/kallsyms does not tell its size
	w.err = cmp.Or(w.err, err)
	w.add(string(f), bytes.NewReader(text), int64(len(text)))
}
