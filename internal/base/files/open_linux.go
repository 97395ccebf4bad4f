package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// OpenIn is Open for a path that a process names, whose root directory is seen at
// root. Links resolve as they do for that process, so none leads out of a container.
func OpenIn(root, path string) (*os.File, error) {
	name := filepath.Join(root, path)
	dir, err := os.OpenFile(root, directoryFlags, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(int(dir.Fd()), path, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	found := os.NewFile(uintptr(fd), name)
	defer found.Close()
	if err := checkRegular(name, found.Stat); err != nil {
		return nil, err
	}
	fd, err = unix.Open(descriptorPath(fd), readFlags|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

// directoryFlags open a directory that need not be readable.
const directoryFlags = unix.O_PATH | unix.O_DIRECTORY

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// createNameless makes a file in dir that linkNameless can name later. Some file systems cannot.
func createNameless(dir int, mode fs.FileMode) (fd int, ok bool) {
	if unix.Access(descriptorPath(dir), unix.F_OK) != nil {
		return 0, false
	}
	fd, err := unix.Openat(dir, ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, uint32(mode))
	return fd, err == nil
}

func linkNameless(fd, dir int, name string) error {
	return unix.Linkat(unix.AT_FDCWD, descriptorPath(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
}
