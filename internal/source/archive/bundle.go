package archive

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Bundle is a bundle unpacked into a temporary directory.
type Bundle struct {
	Recording string // the path of the recording
	Dir       string // laid out like the build-id cache
	lock      *os.File
}

const tempPrefix = "bpfprof-bundle-"

// IsBundle reports whether path is a regular file that is a tar file or compressed.
func IsBundle(path string) bool {
	file, err := files.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, headSize)
	n, _ := file.ReadAt(head, 0)
	return format(head[:n]) != ""
}

// Open unpacks a bundle. One that holds only symbols, as perf archive makes
// by default, goes with the recording beside it: perf.data for perf.data.tar.bz2.
func Open(path string) (*Bundle, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	b, err := newBundle()
	if err != nil {
		return nil, fmt.Errorf("cannot unpack %s: %w; set TMPDIR to a directory with room", path, err)
	}
	if err := unpack(b.Dir, file, info.Size()); err != nil {
		b.Close()
		if errors.Is(err, unix.ENOSPC) {
			return nil, fmt.Errorf("cannot unpack %s: %w; set TMPDIR to a directory with room", path, err)
		}
		offset, _ := file.Seek(0, io.SeekCurrent) // which is ahead of the fault by what was buffered
		if offset == info.Size() && errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fmt.Errorf("%s is not a usable bundle: it is cut off at offset %d, or damaged before; copy or pack it again", path, offset)
		}
		return nil, fmt.Errorf("%s is not a usable bundle: before offset %d: %w; copy or pack it again", path, offset, err)
	}
	beside := path
	if i := strings.LastIndex(filepath.Base(path), ".tar"); i > 0 {
		beside = filepath.Join(filepath.Dir(path), filepath.Base(path)[:i])
	}
	for _, b.Recording = range []string{filepath.Join(b.Dir, recordingName), beside} {
		if _, err := os.Stat(b.Recording); err == nil && b.Recording != path {
			return b, nil
		}
	}
	b.Close()
	return nil, fmt.Errorf("%s holds no recording: name it after the recording and put it beside it, as perf.data.tar.bz2 beside perf.data", path)
}

// newBundle makes a directory, and locks it for as long as it is in use.
func newBundle() (*Bundle, error) {
	removeAbandoned()
	dir, err := os.MkdirTemp("", tempPrefix)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Dir: dir}
	if b.lock, err = os.Open(dir); err != nil {
		b.Close()
		return nil, err
	}
	_ = unix.Flock(int(b.lock.Fd()), unix.LOCK_EX) // where locks do not work, nothing is removed either
	return b, nil
}

// removeAbandoned removes this user's directories that a killed process left behind.
func removeAbandoned() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), tempPrefix+"*"))
	for _, dir := range dirs {
		lock, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
		if err != nil {
			continue
		}
		// A new directory may be about to be locked.
		info, err := lock.Stat()
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() && time.Since(info.ModTime()) > time.Minute &&
			unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			_ = os.RemoveAll(dir)
		}
		lock.Close()
	}
}

// Close removes the unpacked files. Those that are open or mapped stay usable.
func (b *Bundle) Close() {
	_ = os.RemoveAll(b.Dir) // or else a later run does it
	b.lock.Close()
}
