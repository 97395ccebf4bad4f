package usym

import (
	"os"

	"golang.org/x/sys/unix"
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
