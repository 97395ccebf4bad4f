package resolve

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"sync"

	"github.com/bpfprof/bpfprof/internal/kernelsym"
	"github.com/bpfprof/bpfprof/internal/perffile"
	"github.com/bpfprof/bpfprof/internal/usym"
)

// userSpace holds the objects that processes have mapped.
type userSpace struct {
	finder  *usym.Finder
	local   func() bool
	objects map[fileKey]*Object
	missing []*usym.MissingError

	mu       sync.Mutex
	warnings []string
}

type fileKey struct {
	path, buildID     string
	inode, generation uint64
}

// maxUserNotes bounds what an endless session remembers of unusable files.
const maxUserNotes = 1000

func (s *Session) initUser() {
	u := &s.user
	opts := s.opts.User
	opts.Warn = func(message string) {
		u.mu.Lock()
		defer u.mu.Unlock()
		if len(u.warnings) < maxUserNotes {
			u.warnings = append(u.warnings, message)
		}
	}
	u.finder, u.objects = usym.NewFinder(opts), map[fileKey]*Object{}
	u.local = sync.OnceValue(func() bool { return kernelsym.IsThisMachine(s.header.Hostname, s.header.OSRelease) })
}

func (s *Session) addUserMapping(m perffile.Mmap) {
	p := s.Thread(m.PID, m.TID).process
	placed := mapping{start: m.Addr, size: m.Len}
	switch anonymous := isAnonymous(m.Path); {
	case anonymous && m.Prot&perffile.ProtExec != 0:
		placed.object = s.generatedObject(p)
	case anonymous:
		placed.object = s.unknownObject(perffile.ModeUser)
	default:
		if m.Path == "[vdso]" {
			m.Offset = 0
		}
		placed.object, placed.bias = s.fileObject(m), m.Addr-m.Offset
	}
	p.mappings.add(placed)
}

func isAnonymous(mapped string) bool {
	return hasAnyPrefix(mapped, []string{"//anon", "/dev/zero", "/anon_hugepage", "[stack", "/SYSV", "[heap]", "[anon:"})
}

func (s *Session) generatedObject(p *process) *Object {
	if p.generated == nil {
		p.generated = &Object{
			Name: fmt.Sprintf("[JIT] tid %d", p.pid), Path: usym.PerfMapPath(int(p.pid)), Kind: KindUser, Mode: perffile.ModeUser,
			source: &perfMapSource{session: s, pid: int(p.pid)},
		}
	}
	return p.generated
}

func (s *Session) fileObject(m perffile.Mmap) *Object {
	key := fileKey{m.Path, string(m.BuildID), m.Inode, m.Generation}
	o := s.user.objects[key]
	if o == nil {
		o = &Object{Name: path.Base(m.Path), Path: m.Path, BuildID: m.BuildID, Kind: KindUser, Mode: perffile.ModeUser}
		o.source = &fileSource{session: s, object: o, ref: usym.Ref{Path: m.Path, Inode: m.Inode, Generation: m.Generation}}
		s.user.objects[key] = o
	}
	o.source.(*fileSource).ref.PID = int(m.PID) // the newest is the likeliest to be still running
	return o
}

// forgetUserObjects drops the objects that no process maps any more.
func (s *Session) forgetUserObjects() {
	mapped := map[*Object]bool{}
	for _, p := range s.tasks.processes {
		for _, m := range p.mappings.list {
			mapped[m.object] = true
		}
	}
	maps.DeleteFunc(s.user.objects, func(_ fileKey, o *Object) bool { return !mapped[o] })
}

func (u *userSpace) noteMissing(err error) {
	if missing := (*usym.MissingError)(nil); errors.As(err, &missing) && len(u.missing) < maxUserNotes {
		u.missing = append(u.missing, missing)
	}
}

func (u *userSpace) notes() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return append(usym.Summarize(u.missing), u.warnings...)
}

// Binary returns the file behind a user object, or nil.
func (o *Object) Binary() *usym.Object {
	if f, ok := o.source.(*fileSource); ok {
		return f.open()
	}
	return nil
}

// fileSource is the content of a mapped file, which is opened when first needed.
type fileSource struct {
	session *Session
	object  *Object
	ref     usym.Ref
	file    *usym.Object
	err     error
}

func (f *fileSource) open() *usym.Object {
	if f.file != nil || f.err != nil {
		return f.file
	}
	s, o := f.session, f.object
	if strings.HasPrefix(o.Path, "[") && !strings.HasPrefix(o.Path, "[vdso") {
		f.err = fmt.Errorf("%s is not a file", o.Path)
		return nil
	}
	if !o.BuildID.Known() {
		o.BuildID = s.buildIDOf(o.Path)
	}
	f.ref.BuildID, f.ref.Local = o.BuildID, s.user.local()
	if f.file, f.err = s.user.finder.Open(f.ref); f.err != nil {
		s.user.noteMissing(f.err)
	} else if !o.BuildID.Known() {
		o.BuildID = f.file.BuildID()
	}
	return f.file
}

// symbol looks before a return address: a call that never returns may be the
// last instruction of its function.
func (f *fileSource) symbol(addr uint64, isReturn bool) (name string, start, size uint64, ok bool) {
	if f.open() == nil {
		return "", 0, 0, false
	}
	var sym usym.Symbol
	if isReturn {
		sym, ok = f.file.Symbol(addr - 1)
	}
	if !ok {
		sym, ok = f.file.Symbol(addr)
	}
	return sym.Name, sym.Start, sym.Size, ok
}

func (f *fileSource) lines(addr uint64) []Line {
	if f.open() == nil {
		return nil
	}
	return linesOf(f.file.Lines(addr))
}

func (f *fileSource) code(addr, size uint64) ([]byte, error) {
	if f.open() == nil {
		return nil, f.err
	}
	return f.file.Code(addr, size)
}

// perfMapSource is the code that a process generated, named by its perf map.
type perfMapSource struct {
	session *Session
	pid     int
	symbols *usym.PerfMap
	err     error
}

func (p *perfMapSource) symbol(addr uint64, _ bool) (name string, start, size uint64, ok bool) {
	if u := &p.session.user; p.symbols == nil && p.err == nil {
		p.symbols, p.err = u.finder.PerfMap(p.pid, u.local())
		u.noteMissing(p.err)
	}
	if p.symbols == nil {
		return "", 0, 0, false
	}
	sym, ok := p.symbols.Symbol(addr)
	return sym.Name, sym.Start, sym.Size, ok
}

func (p *perfMapSource) lines(uint64) []Line { return nil }

func (p *perfMapSource) code(uint64, uint64) ([]byte, error) {
	return nil, errors.New("code that a process generates is not saved in a recording")
}
