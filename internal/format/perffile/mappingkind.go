package perffile

import (
	"path"
	"slices"
	"strings"
)

var anonymousPaths = []string{"//anon", "/dev/zero", "/anon_hugepage", "[stack", "/SYSV", "[heap]", "[anon:", "[anon_shmem:"}

// IsAnonymous reports whether no file says what the mapped memory holds.
func (m *Mmap) IsAnonymous() bool {
	// Runtimes such as .NET write their code through a memfd. A program run from one has a build id.
	if strings.HasPrefix(m.Path, "/memfd:") {
		return len(m.BuildID) == 0
	}
	return slices.ContainsFunc(anonymousPaths, func(prefix string) bool { return strings.HasPrefix(m.Path, prefix) })
}

// IsJITDump reports whether the file is a jit-PID.dump, which a runtime maps only to make itself known.
func (m *Mmap) IsJITDump() bool {
	name, isDump := strings.CutSuffix(strings.TrimSuffix(m.Path, " (deleted)"), ".dump")
	return isDump && strings.HasPrefix(path.Base(name), "jit-")
}
