package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Store is a directory tree that only this process sees, for what a bundle unpacks
// to. All its files lie in one Scratch file, so however the process ends, it leaves nothing.
//
// Add the files, and then Mount the store. Open, Exists and Stored then find them by path.
type Store struct {
	spool   *os.File // nil once mounted
	size    int64
	members map[string]extent
	dirs    map[string]bool
	mapping *mapping
	root    string
}

type extent struct{ offset, size int64 }

// mapping is unmapped when it is collected.
type mapping struct{ data []byte }

var (
	mounted    sync.Map // of *Store, by root
	mountCount atomic.Int64
)

// NewStore returns an empty Store.
func NewStore() (*Store, error) {
	spool, err := Scratch("a temporary file")
	if err != nil {
		return nil, err
	}
	return &Store{spool: spool, members: map[string]extent{}, dirs: map[string]bool{}}, nil
}

// Add stores a file of the given size under a clean, relative name. Of two with one name, the later stays.
func (s *Store) Add(name string, content io.Reader, size int64) error {
	// A large file starts a page, so that its reader can give pages back.
	alignment := int64(8)
	if page := int64(os.Getpagesize()); size > 16*page {
		alignment = page
	}
	offset := (s.size + alignment - 1) &^ (alignment - 1)
	if size > 0 {
		if _, err := io.CopyN(io.NewOffsetWriter(s.spool, offset), content, size); err != nil {
			return ScratchError(err)
		}
		s.size = offset + size
	}
	s.put(name, extent{s.size - size, size})
	return nil
}

// Link gives a stored file a further name.
func (s *Store) Link(existing, name string) {
	if member, ok := s.members[existing]; ok {
		s.put(name, member)
	}
}

func (s *Store) put(name string, member extent) {
	s.members[name] = member
	s.dirs[path.Dir(name)] = true
}

// has knows only the directories that hold a file themselves.
func (s *Store) has(name string) bool {
	_, isFile := s.members[name]
	return isFile || s.dirs[name]
}

// Mount ends the adding, and returns the directory under which the files are found.
// Messages show it, so it has label in it. From here on the store holds no descriptor.
func (s *Store) Mount(label string) (dir string, err error) {
	s.mapping = &mapping{}
	if s.size > 0 {
		s.mapping.data, err = unix.Mmap(int(s.spool.Fd()), 0, int(s.size), unix.PROT_READ, unix.MAP_PRIVATE)
		if err != nil {
			return "", err
		}
		runtime.AddCleanup(s.mapping, func(data []byte) { _ = unix.Munmap(data) }, s.mapping.data)
	}
	s.spool.Close()
	s.spool = nil
	s.root = fmt.Sprintf("[%s #%d]", path.Base(label), mountCount.Add(1))
	mounted.Store(s.root, s)
	return s.root, nil
}

// Close takes the files away. Those that are open or in use stay readable.
func (s *Store) Close() {
	mounted.Delete(s.root)
	if s.spool != nil {
		s.spool.Close()
	}
}

func storeOf(path string) (_ *Store, name string) {
	root, name, _ := strings.Cut(path, "/")
	if store, ok := mounted.Load(root); ok {
		return store.(*Store), name
	}
	return nil, ""
}

// Member is a file of a Store.
type Member struct {
	// Data is read-only, and valid for as long as the Member is reachable.
	Data    []byte
	mapping *mapping
}

// Stored returns the file at path if that is in a Store. Unlike Open, it copies nothing.
func Stored(path string) (*Member, bool) {
	store, name := storeOf(path)
	if store == nil {
		return nil, false
	}
	at, ok := store.members[name]
	if !ok {
		return nil, false
	}
	end := at.offset + at.size
	return &Member{store.mapping.data[at.offset:end:end], store.mapping}, true
}

func (m *Member) copyOut(path string) (*os.File, error) {
	defer runtime.KeepAlive(m)
	return Spool(path, bytes.NewReader(m.Data))
}
