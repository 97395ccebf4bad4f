package resolve

import (
	"fmt"
	"strings"
	"sync"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/unwind"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// Binary returns the file behind a user object, or nil.
func (o *Object) Binary() *usym.Object {
	if f, ok := o.source.(*fileSource); ok {
		return f.open()
	}
	return nil
}

// BinaryRef returns what the recording says of the file that Binary returns.
func (o *Object) BinaryRef() usym.Ref {
	if o.Binary() == nil {
		return usym.Ref{}
	}
	return o.source.(*fileSource).ref
}

// fileSource is the content of a mapped file, which is opened when first needed.
type fileSource struct {
	session *Session
	object  *Object
	ref     usym.Ref
	isCode  bool
	is32Bit bool // it lies low enough to be a 32-bit process's

	opened  sync.Once
	file    *usym.Object
	err     error
	unnamed int // addresses without a symbol

	described sync.Once
	frames    *unwind.Table
}

func (f *fileSource) open() *usym.Object {
	f.opened.Do(f.find)
	return f.file
}

func (f *fileSource) find() {
	s, o := f.session, f.object
	if strings.HasPrefix(o.Path, "[") && !strings.HasPrefix(o.Path, "[vdso") {
		f.err = fmt.Errorf("%s is not a file", o.Path)
		return
	}
	// 32-bit processes have a vDSO of their own, under the same name.
	otherVDSO := o.Path == procfile.VDSO && f.is32Bit && strings.Contains(s.header.Arch, "64")
	if !o.BuildID.Known() && otherVDSO {
		o.BuildID = s.listedBuildID("[vdso32]")
	} else if !o.BuildID.Known() {
		o.BuildID = s.listedBuildID(o.Path)
	}
	f.ref.BuildID, f.ref.Local = o.BuildID, s.user.local() && !otherVDSO
	f.ref.InUseAt = s.wallTime(s.now)
	f.ref.Recording = buildcache.RecordingOf(s.header)
	f.file, f.err = s.user.finder.Open(f.ref)
	s.user.noteOutcome(o.Path, o.BuildID, f.err)
	if f.file != nil && !o.BuildID.Known() {
		o.BuildID = f.file.BuildID()
	}
}

// listedBuildID returns the header's build id for a path. Where it lists several,
// as for the same path in two containers, nothing tells which one is meant.
func (s *Session) listedBuildID(path string) (id elfobj.BuildID) {
	for _, listed := range s.header.BuildIDs {
		if listed.Path != path || listed.Mode == perffile.ModeGuestUser || listed.Mode == perffile.ModeGuestKernel {
			continue
		}
		if id.Known() && !id.Matches(listed.ID) {
			return nil
		}
		id = listed.ID
	}
	return id
}

func (f *fileSource) worthRetrying(pid int) bool { return f.err != nil && f.ref.PID != pid }

// frameTable returns the call frame information, or nil without the file.
func (f *fileSource) frameTable() *unwind.Table {
	f.described.Do(func() {
		if file := f.open(); file != nil {
			f.frames = unwind.NewTable(file.Binary(), file.DebugFile)
		}
	})
	return f.frames
}

func (f *fileSource) symbol(addr uint64, isReturn bool) (name string, start, size uint64, ok bool) {
	if f.open() == nil {
		return "", 0, 0, false
	}
	var sym usym.Symbol
	if isReturn {
		sym, ok = f.file.Caller(addr)
	} else {
		sym, ok = f.file.Symbol(addr)
	}
	if !ok && !isReturn {
		f.noteUnnamed()
	}
	return sym.Name, sym.Start, sym.Size, ok
}

// noteUnnamed explains unnamed code once there is more of it than start-up touches.
func (f *fileSource) noteUnnamed() {
	const worthSaying = 20 // addresses
	if f.unnamed++; f.unnamed == worthSaying && f.object.Path != procfile.VDSO && f.file.IsStripped() {
		f.session.user.noteOutcome(f.object.Path, f.ref.BuildID, &usym.MissingError{Path: f.object.Path, BuildID: f.ref.BuildID, Cause: usym.Stripped})
	}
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
