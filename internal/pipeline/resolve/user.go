package resolve

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// userSpace holds the objects that processes have mapped.
type userSpace struct {
	finder  *usym.Finder
	local   func() bool
	exits   func() map[int32]uint64
	objects map[fileKey]*Object
	stacks  stackTally

	mu       sync.Mutex // files are also opened while stacks are unwound side by side
	missing  []*usym.MissingError
	warnings []string
}

type fileKey struct {
	path, buildID     string
	inode, generation uint64
	isCode            bool
}

// maxUserNotes bounds what an endless session remembers of unusable files.
const maxUserNotes = 1000

func (s *Session) initUser() {
	u := &s.user
	opts := s.opts.User
	opts.Warn = u.warn
	u.finder = usym.NewFinder(opts)
	u.objects = map[fileKey]*Object{}
	u.local = sync.OnceValue(func() bool { return kernelsym.IsThisMachine(s.header.Hostname, s.header.OSRelease) })
	u.exits = sync.OnceValue(s.readExits)
}

func (u *userSpace) warn(message string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.warnings) < maxUserNotes && !slices.Contains(u.warnings, message) {
		u.warnings = append(u.warnings, message)
	}
}

func (s *Session) addUserMapping(m perffile.Mmap) {
	p := s.Thread(m.PID, m.TID).process
	if p.started == 0 && p.execed {
		p.started = s.now
	}
	if text, moved := s.movedText(p, &m); moved {
		p.mappings.add(text)
		return
	}
	placed := mapping{start: m.Addr, size: m.Len}
	isCode := m.Prot&perffile.ProtExec != 0
	switch anonymous := m.IsAnonymous(); {
	case anonymous && isCode:
		placed.object = s.generatedObject(p)
	case anonymous:
		placed.object = s.unknownObject(perffile.ModeUser)
	case m.IsJITDump():
		s.followDump(p, &m)
		placed.object = s.unknownObject(perffile.ModeUser)
	default:
		if m.Path == procfile.VDSO {
			m.Offset = 0
		}
		placed.object = s.fileObject(m)
		placed.bias = m.Addr - m.Offset
		if isCode {
			p.program = cmp.Or(p.program, placed.object)
			p.claimTextBelow(&placed)
		}
	}
	p.mappings.add(placed)
}

// generatedName is what perf calls the generated code of a process.
func generatedName(pid int) string { return fmt.Sprintf("[JIT] tid %d", pid) }

func (s *Session) generatedObject(p *process) *Object {
	if p.generated == nil {
		o := &Object{Name: generatedName(int(p.pid)), Path: usym.PerfMapPath(int(p.pid)), Kind: KindUser, Mode: perffile.ModeUser}
		o.source = &perfMapSource{session: s, object: o, process: p}
		p.generated = o
	}
	return p.generated
}

func (s *Session) fileObject(m perffile.Mmap) *Object {
	key := fileKey{m.Path, string(m.BuildID), m.Inode, m.Generation, m.Prot&perffile.ProtExec != 0}
	o := s.user.objects[key]
	// A file that was gone with one process may be found through the next.
	if o == nil || s.opts.Live && o.source.(*fileSource).worthRetrying(int(m.PID)) {
		o = &Object{Name: path.Base(m.Path), Path: m.Path, BuildID: m.BuildID, Kind: KindUser, Mode: perffile.ModeUser}
		ref := usym.Ref{Path: m.Path, Inode: m.Inode, Generation: m.Generation, Major: m.Major, Minor: m.Minor}
		o.source = &fileSource{session: s, object: o, isCode: key.isCode, ref: ref}
		s.user.objects[key] = o
	}
	source := o.source.(*fileSource)
	source.ref.PID = int(m.PID) // the newest is the likeliest to be still running
	source.is32Bit = m.Addr < 1<<32
	return o
}

// forgetUserObjects drops the objects that no process maps any more, and the
// names of generated code that has changed.
func (s *Session) forgetUserObjects() {
	mapped := map[*Object]bool{}
	for _, p := range s.tasks.processes {
		for _, d := range p.dumps {
			clear(d.objects) // they only let code that moves stay one function
		}
		for m := range p.mappings.mapped.all {
			mapped[m.object] = true
		}
	}
	maps.DeleteFunc(s.user.objects, func(_ fileKey, o *Object) bool { return !mapped[o] })
	for o := range mapped {
		if generated, ok := o.source.(*perfMapSource); ok {
			generated.dropStaleNames()
		}
	}
}

// noteOutcome keeps why the file at path has no symbols, or forgets it if err is nil.
func (u *userSpace) noteOutcome(path string, id elfobj.BuildID, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	same := func(e *usym.MissingError) bool { return e.Path == path && bytes.Equal(e.BuildID, id) }
	missing, failed := errors.AsType[*usym.MissingError](err)
	switch {
	case failed && len(u.missing) < maxUserNotes && !slices.ContainsFunc(u.missing, same):
		u.missing = append(u.missing, missing)
	case !failed:
		// Without a build id, another file of that name may be the one that is missing.
		u.missing = slices.DeleteFunc(u.missing, func(e *usym.MissingError) bool {
			return same(e) && (id.Known() && e.Cause != usym.Stripped || e.Cause == usym.NoPerfMap)
		})
	}
}

func (u *userSpace) notes() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Concat(usym.Summarize(u.missing), u.warnings, u.stacks.notes())
}
