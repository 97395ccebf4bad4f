package usym

import (
	"os"

	"golang.org/x/sys/unix"
)

// getVersion is FS_IOC_GETVERSION.
const getVersion = 0x80087601

// isInode reports whether src is the inode that the kernel recorded. File systems
// reuse a number at once, and tell its uses apart by the generation.
func isInode(src *os.File, inode, generation uint64) bool {
	var stat unix.Stat_t
	// overlayfs may put a layer's number in the upper bits.
	if unix.Fstat(int(src.Fd()), &stat) != nil || uint32(stat.Ino) != uint32(inode) {
		return false
	}
	current, err := unix.IoctlGetUint32(int(src.Fd()), getVersion)
	return err != nil || generation == 0 || current == uint32(generation)
}
