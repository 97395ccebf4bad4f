package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Owner returns the user id of a file.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// IsForeign reports whether a file belongs to neither this user nor root.
func IsForeign(info fs.FileInfo) bool {
	return Owner(info) != 0 && Owner(info) != os.Geteuid()
}

// ErrForeign reports a link or a pipe with which another user could steer what we write.
var ErrForeign = errors.New("belongs to another user")

const writableByAll = 0o002

// Resolve returns where writing to path leads once links are followed. The file need not exist.
//
// To replace a file is to rename another over it, which the kernel's guards for
// open(2) never see. So Resolve applies fs.protected_symlinks and fs.protected_fifos
// itself, however they are set. It also follows another user's link only to where that user may write.
func Resolve(path string) (string, error) {
	const maxLinks = 40
	var foreignLinks []fs.FileInfo
	for range maxLinks {
		// Dir would clean the path, which is wrong for ".." after a link.
		parent, _ := filepath.Split(path)
		dir, err := os.Stat(parent + ".")
		if err != nil {
			return "", err
		}
		entry, err := os.Lstat(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if entry != nil && isPlanted(entry, dir) {
			return "", fmt.Errorf("%s %w, in a directory that all share: %w", path, ErrForeign, fs.ErrPermission)
		}
		if entry == nil || entry.Mode()&fs.ModeSymlink == 0 {
			for _, link := range foreignLinks {
				if !mayReplace(Owner(link), entry, dir) {
					return "", fmt.Errorf("the link %s %w, and leads to %s, which is not theirs: %w", link.Name(), ErrForeign, path, fs.ErrPermission)
				}
			}
			return path, nil
		}
		if IsForeign(entry) {
			foreignLinks = append(foreignLinks, entry)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", err
		}
		path = target
		if !filepath.IsAbs(target) {
			path = parent + target
		}
	}
	return "", syscall.ELOOP
}

// isPlanted reports whether entry is another user's link or pipe in a directory such as /tmp.
func isPlanted(entry, dir fs.FileInfo) bool {
	shared := dir.Mode()&fs.ModeSticky != 0 && dir.Mode()&writableByAll != 0
	leadsElsewhere := entry.Mode()&(fs.ModeSymlink|fs.ModeNamedPipe) != 0
	return shared && leadsElsewhere && IsForeign(entry) && Owner(entry) != Owner(dir)
}

// mayReplace reports whether a user could write entry, which is nil if it does not exist.
func mayReplace(user int, entry, dir fs.FileInfo) bool {
	if entry == nil {
		return Owner(dir) == user || dir.Mode()&writableByAll != 0
	}
	return Owner(dir) == user || Owner(entry) == user || entry.Mode()&writableByAll != 0
}

// OpenDir makes and opens a directory to write below, such as a cache. Under sudo it
// may lie in another user's home. Links there are followed only within what that user owns.
func OpenDir(path string, mode fs.FileMode) (*os.Root, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	top, owned := outermostForeign(path)
	// Others than root often live below a directory of some administrator, which they may not even list.
	if owned == nil || os.Geteuid() != 0 && owned.IsDir() {
		if err := os.MkdirAll(path, mode); err != nil {
			return nil, err
		}
		return os.OpenRoot(path)
	}
	theirs, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if opened, err := theirs.Stat("."); err != nil || !os.SameFile(opened, owned) {
		return nil, fmt.Errorf("the link %s %w: %w", top, ErrForeign, fs.ErrPermission)
	}
	below, err := filepath.Rel(top, path)
	if err != nil {
		return nil, err
	}
	if err := theirs.MkdirAll(below, mode); err != nil {
		return nil, fmt.Errorf("%s %w: %w", top, ErrForeign, err)
	}
	return theirs.OpenRoot(below)
}

// outermostForeign returns the first part of an absolute path that belongs to another user.
func outermostForeign(path string) (top string, owned fs.FileInfo) {
	for ; path != "/"; path = filepath.Dir(path) {
		if info, err := os.Lstat(path); err == nil && IsForeign(info) {
			top = path
			owned = info
		}
	}
	return top, owned
}
