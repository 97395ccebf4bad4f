// Package elfobj reads what a profiler needs from an ELF file: build id, code,
// symbols and source lines.
//
// A file is mapped, not read, and holds no descriptor; each table is built when
// it is first asked for, and the mapping goes when the File is collected.
// Damaged files give no answer instead of a panic. Everything is safe for
// concurrent use.
package elfobj

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// errNotELF is the error for a file of some other format.
var errNotELF = errors.New("not an ELF file")

var errOverwritten = errors.New("the file was overwritten while in use")

// headSize covers the headers and notes, which tell one build from another.
const headSize = 4096

var headSeed = maphash.MakeSeed()

// File is an ELF file.
type File struct {
	path    string
	data    []byte // may be a mapping: touch it only inside guard, and let no part escape
	mapped  bool
	head    uint64 // hash of the first headSize bytes
	elf     *elf.File
	buildID BuildID
	damage  atomic.Pointer[error]

	goTable    func() *goTable
	plt        func() []stub
	looseStubs func() []stub
}

// Open opens the regular file at path. A file compressed as a whole with gzip,
// xz or zstd is unpacked in memory.
func Open(path string) (*File, error) {
	if member, stored := files.Stored(path); stored {
		return parseStored(path, member)
	}
	src, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	return Map(src)
}

// Map is Open for a file that is open already. The caller may close src at once.
func Map(src *os.File) (*File, error) {
	info, err := src.Stat()
	if err != nil {
		return nil, err
	}
	var magic [6]byte
	if n, _ := src.ReadAt(magic[:], 0); n < len(magic) || info.Size() > math.MaxInt {
		return nil, errNotELF
	}
	if !bytes.HasPrefix(magic[:], []byte(elf.ELFMAG)) {
		data, err := unpackFile(magic[:], src)
		if err != nil {
			return nil, err
		}
		return Parse(src.Name(), data)
	}
	data, err := unix.Mmap(int(src.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("mapping it: %w", err)
	}
	f := &File{path: src.Name(), data: data, mapped: true}
	runtime.AddCleanup(f, func(data []byte) { _ = unix.Munmap(data) }, data)
	return f.parse()
}

// Parse reads an ELF image in memory, which it keeps. Path returns name.
func Parse(name string, data []byte) (*File, error) {
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return nil, errNotELF
	}
	return (&File{path: name, data: data}).parse()
}

func (f *File) parse() (*File, error) {
	err := f.protect(func() (err error) {
		f.head = f.hashHead()
		if f.elf, err = parseHeaders(bytes.NewReader(f.data)); err != nil {
			return err
		}
		f.buildID = findBuildID(f.elf)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("damaged ELF file: %w", err)
	}
	f.goTable = sync.OnceValue(f.findGoTable)
	f.plt = sync.OnceValue(f.readPLT)
	f.looseStubs = sync.OnceValue(f.findLooseStubs)
	return f, nil
}

func (f *File) hashHead() uint64 {
	return maphash.Bytes(headSeed, f.data[:min(len(f.data), headSize)])
}

// protect turns into an error both a panic over damaged data and the fault of
// reading a mapping whose file has shrunk.
func (f *File) protect(read func() error) (err error) {
	defer runtime.KeepAlive(f)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer recoverAsError(&err)
	return read()
}

// recoverAsError must be deferred.
func recoverAsError(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("malformed data (%v)", r)
	}
}

// guard runs read, which may touch f.data, and keeps the first failure for
// Damage. A mapping shows later writes, so it first checks that the file is
// still the one that was opened.
func (f *File) guard(what string, read func() error) bool {
	err := f.protect(func() error {
		if f.mapped && f.hashHead() != f.head {
			return errOverwritten
		}
		return read()
	})
	if err != nil {
		f.noteDamage(what, err)
	}
	return err == nil
}

func (f *File) noteDamage(what string, err error) {
	wrapped := fmt.Errorf("%s: %w", what, err)
	f.damage.CompareAndSwap(nil, &wrapped)
}

// release gives back the pages that a scan of the file made resident.
func (f *File) release() {
	if f.mapped {
		_ = unix.Madvise(f.data, unix.MADV_DONTNEED)
		runtime.KeepAlive(f)
	}
}

// Size returns the size of the file, unpacked.
func (f *File) Size() int64 { return int64(len(f.data)) }

// ReadAt reads the file, which may have no name any more. It implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	if !f.guard("contents", func() error {
		n, err = bytes.NewReader(f.data).ReadAt(p, offset)
		return nil
	}) {
		return 0, f.Damage()
	}
	return n, err
}

// Damage returns the first fault that kept a lookup from answering, or nil.
func (f *File) Damage() error {
	if err := f.damage.Load(); err != nil {
		return *err
	}
	return nil
}

// Path returns the name that the file was opened by.
func (f *File) Path() string { return f.path }

// Header returns the ELF header: machine, class, byte order and type.
func (f *File) Header() elf.FileHeader { return f.elf.FileHeader }

// BuildID returns the GNU build id, or nil.
func (f *File) BuildID() BuildID { return f.buildID }
