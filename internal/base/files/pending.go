package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Options says how a file is replaced. The zero value gives a file of mode 0600.
type Options struct {
	// Shared gives the mode of the file that is replaced, or else 0666 less the umask.
	Shared bool
	// KeepOld renames the file that is replaced to its name and OldSuffix, unless it is empty.
	KeepOld bool
}

// OldSuffix ends the name of a file that Options.KeepOld kept.
const OldSuffix = ".old"

// Pending is a file that replaces another at Commit, and may be written on after that.
// Until then it has no name, or a hidden one where the file system needs one.
type Pending struct {
	*os.File
	dir       *os.File
	temporary string // its name in dir, if it has one and is not committed
	keepOld   bool
	// openDestination gives the directory that the file goes to, if that is not dir.
	openDestination func() (*os.File, error)
}

// Create starts a regular file for path, or for where a link there leads. Name returns that place.
func Create(path string, opts Options) (*Pending, error) {
	target, err := Resolve(path)
	if err != nil {
		return nil, WriteError(path, err)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("cannot write %s: it is %w", path, errNotRegular)
	}
	parent, _ := filepath.Split(target)
	dir, err := os.OpenFile(parent+".", directoryFlags, 0)
	if err != nil {
		return nil, WriteError(path, err)
	}
	mode := fs.FileMode(0o600)
	if opts.Shared {
		mode = 0o666
	}
	p, err := newPending(dir, target, mode)
	if err != nil {
		return nil, err
	}
	p.keepOld = opts.KeepOld
	if old, err := os.Lstat(target); err == nil && opts.Shared && !IsForeign(old) {
		_ = p.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	return p, nil
}

// CreateIn starts a file of mode 0600 below root, which must stay open. Commit makes
// its directories, and replaces a link of that name.
func CreateIn(root *os.Root, name string) (*Pending, error) {
	path := filepath.Join(root.Name(), name)
	dir, err := root.Open(".")
	if err != nil {
		return nil, WriteError(path, err)
	}
	p, err := newPending(dir, path, 0o600)
	if err != nil {
		return nil, err
	}
	p.openDestination = func() (*os.File, error) {
		if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return nil, err
		}
		return root.Open(filepath.Dir(name))
	}
	return p, nil
}

func newPending(dir *os.File, path string, mode fs.FileMode) (*Pending, error) {
	p := &Pending{dir: dir}
	fd, nameless := createNameless(int(dir.Fd()), mode)
	if !nameless {
		var err error
		p.temporary = temporaryName()
		fd, err = unix.Openat(int(dir.Fd()), p.temporary, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, uint32(mode))
		if err != nil {
			dir.Close()
			return nil, WriteError(path, err)
		}
	}
	p.File = os.NewFile(uintptr(fd), path)
	return p, nil
}

func temporaryName() string { return ".bpfprof-" + rand.Text() }

// Commit gives the file its name. Call it at most once.
func (p *Pending) Commit() error {
	dir := int(p.dir.Fd())
	to := dir
	if p.openDestination != nil {
		destination, err := p.openDestination()
		if err != nil {
			return WriteError(p.Name(), err)
		}
		defer destination.Close()
		to = int(destination.Fd())
	}
	name := filepath.Base(p.Name())
	if p.temporary == "" {
		p.temporary = temporaryName() // a link cannot replace a file
		if err := linkNameless(int(p.Fd()), dir, p.temporary); err != nil {
			return WriteError(p.Name(), err)
		}
	}
	var old unix.Stat_t
	if p.keepOld && unix.Fstatat(to, name, &old, unix.AT_SYMLINK_NOFOLLOW) == nil && old.Size > 0 {
		if err := unix.Renameat(to, name, to, name+OldSuffix); err != nil {
			return fmt.Errorf("cannot keep the earlier %s as %[1]s%s: %w", p.Name(), OldSuffix, err)
		}
	}
	if err := unix.Renameat(dir, p.temporary, to, name); err != nil {
		return WriteError(p.Name(), err)
	}
	p.temporary = ""
	return nil
}

// Close closes the file, which is gone unless it was committed.
func (p *Pending) Close() error {
	if p.temporary != "" {
		_ = unix.Unlinkat(int(p.dir.Fd()), p.temporary, 0) // nothing more can be done
	}
	p.dir.Close()
	return p.File.Close()
}

// OpenStream opens path for writing if it is a pipe or a device, and otherwise returns nil.
func OpenStream(path string) (*os.File, error) {
	if _, err := Resolve(path); err != nil {
		return nil, WriteError(path, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) == 0 {
		return nil, nil
	}
	return os.OpenFile(path, os.O_WRONLY, 0)
}

// Replace puts what write produces at path, whole or not at all. A pipe or a device is written in place.
func Replace(path string, opts Options, write func(io.Writer) error) error {
	stream, err := OpenStream(path)
	if err != nil {
		return err
	}
	if stream != nil {
		return cmp.Or(write(stream), stream.Close())
	}
	p, err := Create(path, opts)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := write(p.File); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if err := p.Sync(); err != nil { // a full disk may show only now
		return WriteError(path, err)
	}
	return p.Commit()
}

// WriteError says that path cannot be written, without the name of the system call.
func WriteError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, ErrForeign) {
		err = pathErr.Err
	} else if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		err = linkErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
