package keys

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"path"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Options are the flags that shape the values of keys.
type Options struct {
	FullPaths bool           // keep the directories of source files
	Parent    *regexp.Regexp // the callers that the key parent looks for; nil for perf's default
	Quantum   time.Duration  // of the key time; 0 for perf's default
}

// Reader finds the values of keys in one session. It remembers the functions and
// programs that it has seen, so that it can tell namesakes apart.
type Reader struct {
	Options
	Session   *resolve.Session
	Functions ident.FunctionLabels

	programs      map[ident.Program]*ident.Program
	programLabels map[ident.Program]string // nil until asked for
	parents       intmap.Map[parentMatch]  // by location
	mainThreads   map[int]*resolve.Thread  // by pid
	seed          maphash.Seed
	trace         []byte
}

// NewReader returns a Reader of a session.
func NewReader(session *resolve.Session, opts Options) *Reader {
	return &Reader{
		Options: opts, Session: session, seed: maphash.MakeSeed(),
		programs: map[ident.Program]*ident.Program{}, mainThreads: map[int]*resolve.Thread{},
	}
}

// SourceLine returns "file.c:NN" or, where that is unknown, the function and a
// decimal offset, as perf does.
func (o *Options) SourceLine(l *resolve.Location) string {
	if line, ok := l.Line(); ok {
		return o.fileName(line.File) + ":" + strconv.Itoa(line.Number)
	}
	if f := l.Function; f != nil {
		return fmt.Sprintf("%s+%d", f.Name, l.Addr-f.Start)
	}
	return fmt.Sprintf("%s[%x]", l.Object.Name, l.Addr)
}

func (o *Options) fileName(file string) string {
	if o.FullPaths {
		return file
	}
	return path.Base(file)
}

// FunctionName returns the name of a location's function as rows and call graphs show it.
func (r *Reader) FunctionName(l *resolve.Location) string {
	return r.Functions.Label(l, l.Name()) + l.InlinedSuffix()
}

// FunctionID identifies a location's function or, without one, its address.
func (r *Reader) FunctionID(l *resolve.Location) ID {
	if l.Function == nil {
		return ID{Name: l.Name()}
	}
	r.Functions.Add(l)
	return ID{Name: l.Function.Name, Function: ident.FunctionOf(l)}
}

// runner returns the load that a sample is a part of running, or nil.
func runner(s *resolve.Sample) *resolve.Load {
	if s.Part == resolve.PartLoad {
		return nil
	}
	return s.Payer
}

func runnerSerial(_ *Reader, s *resolve.Sample) uint64 {
	if load := runner(s); load != nil {
		return uint64(load.Serial)
	}
	return 0
}

func (r *Reader) programID(load *resolve.Load) ID {
	if load == nil {
		return ID{}
	}
	program := ident.ProgramOf(load)
	if r.programs[program] == nil {
		r.programs[program] = &program
		r.programLabels = nil
	}
	return ID{Name: program.Name, Program: r.programs[program]}
}

func (r *Reader) programLabel(p *ident.Program) string {
	if r.programLabels == nil {
		var all []ident.Program
		for program := range r.programs {
			all = append(all, program)
		}
		r.programLabels = ident.ProgramLabels(all)
	}
	return r.programLabels[*p]
}

// traceHash numbers the text of a tracepoint's fields.
func (r *Reader) traceHash(s *resolve.Sample) uint64 {
	r.trace = r.Session.AppendTrace(r.trace[:0], s)
	return maphash.Bytes(r.seed, r.trace)
}

func (r *Reader) quantum() uint64 {
	if r.Quantum > 0 {
		return uint64(r.Quantum)
	}
	return uint64(100 * time.Millisecond)
}

var usualParent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^sys_|^do_page_fault`) })

// ParentPattern returns Parent, or perf's default.
func (o *Options) ParentPattern() *regexp.Regexp {
	if o.Parent == nil {
		return usualParent()
	}
	return o.Parent
}

type parentMatch uint8

const (
	notParent parentMatch = iota + 1
	isParent
)

// parent returns the innermost frame whose function matches Parent, or nil.
func (r *Reader) parent(s *resolve.Sample) *resolve.Location {
	for _, frame := range s.Frames() {
		id := uint64(frame.LocationID())
		if r.parents.Get(id) == 0 {
			r.parents.Put(id, r.matchParent(frame.Function))
		}
		if r.parents.Get(id) == isParent {
			return frame.Location
		}
	}
	return nil
}

func (r *Reader) matchParent(f *resolve.Function) parentMatch {
	if f != nil && r.ParentPattern().MatchString(f.Name) {
		return isParent
	}
	return notParent
}

// mapOf returns the map that a sample worked on. It reports true with a nil map
// for an operation whose map cannot be known.
func mapOf(s *resolve.Sample) (m *bpfprog.Map, isOperation bool) {
	if s.Caller == nil {
		return nil, false
	}
	if use, ok := s.Caller.MapUse(); ok {
		return use.Map, true
	}
	callee := s.Callee()
	return nil, callee != nil && callee.Function != nil && bpfprog.IsMapFunction(callee.Function.Name)
}

// ownerID identifies who answers for a sample: the owner of the program that it is
// a part of running, or else its own process.
func (r *Reader) ownerID(s *resolve.Sample) ID {
	owner := bpfprog.Owner{PID: int(s.Thread.PID), Comm: s.Thread.Comm}
	if load := runner(s); load != nil {
		owner, _ = load.Owner()
	} else if r.mainThreads[owner.PID] == nil {
		r.mainThreads[owner.PID] = r.Session.Thread(s.Thread.PID, s.Thread.PID)
	}
	if owner.PID <= 0 {
		return ID{Name: cmp.Or(owner.Comm, UnknownOwner)}
	}
	return ID{Number: int64(owner.PID)} // the threads of a process have many names
}

func (v *Value) owner() bpfprog.Owner {
	if v.Number == 0 {
		return bpfprog.Owner{Comm: v.Name}
	}
	owner := bpfprog.Owner{PID: int(v.Number)}
	if v.Payer != nil {
		owner, _ = v.Payer.Owner()
	} else {
		owner.Comm = v.Reader.mainThreads[owner.PID].LatestComm()
	}
	return owner
}

// usedMap returns the map of a row of the key map, or nil.
func (v *Value) usedMap() *bpfprog.Map {
	if v.Caller == nil {
		return nil
	}
	use, _ := v.Caller.MapUse()
	return use.Map
}
