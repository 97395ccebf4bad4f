package usym

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// getVersion is FS_IOC_GETVERSION.
const getVersion = 0x80087601

// isUnchanged reports whether src can be the file of ref, going by its inode.
func isUnchanged(src *os.File, ref Ref) bool {
	var stat unix.Stat_t
	// overlayfs may put a layer's number in the upper bits.
	if unix.Fstat(int(src.Fd()), &stat) != nil || ref.Inode != 0 && uint32(stat.Ino) != uint32(ref.Inode) {
		return false
	}
	// Anyone can set the first of these times, and a chmod moves the second.
	if !ref.InUseAt.IsZero() && min(stat.Mtim.Nano(), stat.Ctim.Nano()) > ref.InUseAt.UnixNano() {
		return false
	}
	// File systems reuse a number at once, and tell its uses apart by the generation.
	current, err := unix.IoctlGetUint32(int(src.Fd()), getVersion)
	return err != nil || ref.Generation == 0 || current == uint32(ref.Generation)
}

// isSuccessorsID reports whether the recorded build id is that of a file which
// took the mapped one's place. perf reads ids by path when a recording ends,
// and leaves a trace of the file that it read: a hard link in its cache.
func isSuccessorsID(ref Ref, cache buildcache.Dir) bool {
	var current, cached unix.Stat_t
	if unix.Stat(ref.Path, &current) != nil || current.Ino == ref.Inode || current.Dev != unix.Mkdev(ref.Major, ref.Minor) {
		return false
	}
	return slices.ContainsFunc(cache.Binaries(ref.BuildID), func(name string) bool {
		return unix.Stat(name, &cached) == nil && cached.Dev == current.Dev && cached.Ino == current.Ino
	})
}
