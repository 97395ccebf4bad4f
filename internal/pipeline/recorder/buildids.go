//go:build linux

package recorder

import (
	"math"
	"strings"
	"sync"
	"syscall"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A buildIDFinder supplies the build ids that the kernel did not: for processes
// that ran already, on kernels that are not asked, and for notes that were not in memory.
// A nil finder supplies none.
type buildIDFinder struct {
	known map[fileVersion]elfobj.BuildID
	held  *holder // has the files of processes that have ended; or nil
}

// A fileVersion changes when a file is replaced or rewritten.
type fileVersion struct {
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

const maxKnownFiles = 4096

// complete gives m its build id if it lacks one, and reports whether it did.
func (f *buildIDFinder) complete(m *perffile.Mmap) bool {
	if f == nil || len(m.BuildID) > 0 {
		return false
	}
	var id elfobj.BuildID
	switch {
	case m.Path == procfile.VDSO && m.Addr > math.MaxUint32: // a 32-bit process has another
		id = vdsoBuildID()
	case strings.HasPrefix(m.Path, "/") && m.Inode != 0:
		id = f.find(m)
	}
	if !id.Known() {
		return false
	}
	m.BuildID, m.Major, m.Minor, m.Inode, m.Generation = id.Recorded(), 0, 0, 0, 0
	return true
}

func (f *buildIDFinder) find(m *perffile.Mmap) elfobj.BuildID {
	path, deleted := procfile.CutDeleted(m.Path)
	if !deleted {
		for _, name := range []string{procfile.Root(int(m.PID)) + path, path} {
			if id, ok := f.read(name, m.Inode); ok {
				return id
			}
		}
	}
	for name := range procfile.Mapped(int(m.PID), path) {
		if id, ok := f.read(name, m.Inode); ok {
			return id
		}
	}
	return f.held.buildIDOf(m)
}

// read returns the build id of a file, if that has the given inode. Devices are
// not compared: overlayfs and btrfs report other ones to stat than to mappings.
func (f *buildIDFinder) read(name string, inode uint64) (id elfobj.BuildID, ok bool) {
	var stat syscall.Stat_t
	if syscall.Stat(name, &stat) != nil || stat.Ino != inode {
		return nil, false
	}
	version := fileVersion{stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	if id, ok := f.known[version]; ok {
		return id, true
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	id = elfobj.ReadBuildID(file)
	if f.known == nil || len(f.known) >= maxKnownFiles {
		f.known = map[fileVersion]elfobj.BuildID{}
	}
	f.known[version] = id
	return id, true
}

var vdsoBuildID = sync.OnceValue(func() elfobj.BuildID {
	image, err := procfile.ReadVDSO()
	if err != nil {
		return nil
	}
	object, err := elfobj.Parse(procfile.VDSO, image)
	if err != nil {
		return nil
	}
	return object.BuildID()
})
