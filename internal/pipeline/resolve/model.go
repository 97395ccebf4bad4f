package resolve

import (
	"fmt"
	"path"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Sample is a sample with its addresses resolved. It and its Stack are valid
// during the call that receives them; the threads, locations and loads that
// they point to may be kept.
type Sample struct {
	perffile.Sample
	Thread *Thread
	Leaf   *Location // of IP
	// Stack is the call stack, innermost first, usually starting at Leaf. It is
	// empty if none was recorded or Options.NoStacks is set.
	Stack []Frame
	// Load is the BPF program that was running or had called the code that
	// was, and nil if there is none. An interrupt belongs to no program that
	// it merely landed on.
	Load *Load
	// Part is what the sample is to the bill of Payer, which is nil exactly for
	// PartNone and may be a stand-in. Programs on one hook take its samples in turn.
	Part  Part
	Payer *Load
	// Caller is the innermost frame in Load's code, and nil without a Load.
	Caller *Location
	// InLock marks a sample of PartHelpers that was taking or releasing a lock.
	InLock bool
	// Repeats is the number of further samples that this one stands for, where
	// summed samples are replayed. Period covers them all.
	Repeats uint64

	inVerifier bool   // of a sample of PartLoad
	userLeafID uint32 // the ID of Leaf if that is known to be user code, or 0
}

// LeafID returns the ID of Leaf, and whether it is the kernel's or BPF code. For
// user code it mostly does without fetching Leaf from memory.
func (s *Sample) LeafID() (id uint32, inKernel bool) {
	if s.userLeafID != 0 {
		return s.userLeafID, false
	}
	return s.Leaf.ID, s.Leaf.Object.Mode == perffile.ModeKernel
}

// Frames returns Stack or, without one, Leaf alone.
func (s *Sample) Frames() []Frame {
	if len(s.Stack) == 0 {
		return append(s.Stack, Frame{IP: s.IP, Location: s.Leaf})
	}
	return s.Stack
}

// Frame is one entry of a call stack.
type Frame struct {
	IP uint64 // as recorded
	*Location

	id     uint32 // of Location, or 0
	offset uint32
}

// OffsetInWhole returns how far into its function the frame is, if its Location
// stands for all of that under Options.Whole. Otherwise it returns 0.
func (f *Frame) OffsetInWhole() uint32 { return f.offset }

// LocationID returns the ID of the Location, mostly without fetching that from memory.
func (f *Frame) LocationID() uint32 {
	if f.id != 0 {
		return f.id
	}
	return f.ID
}

// Thread is a thread under one name: a rename makes a new Thread.
type Thread struct {
	PID, TID int32
	Comm     string
	// Serial tells the Threads of a Session apart. It is never 0.
	Serial uint32

	process *process
	past    *threadHistory
	named   bool
	exited  uint64
	latest  *string // the name that the thread has now
}

// threadHistory is what a thread's earlier records and samples say about its later ones.
type threadHistory struct {
	lastLoad   *Load
	uprobes    uprobeHistory
	lastFilter filterSighting
}

func (t *Thread) history() *threadHistory {
	if t.past == nil {
		t.past = &threadHistory{}
	}
	return t.past
}

// KnownComm returns Comm, or "" where that only stands in for a name that was not recorded.
func (t *Thread) KnownComm() string {
	if !t.named {
		return ""
	}
	return t.Comm
}

// LatestComm returns the name that the thread was last seen with.
func (t *Thread) LatestComm() string {
	if t.latest == nil {
		return t.Comm
	}
	return *t.latest
}

// Kind tells what sort of code an Object holds.
type Kind uint8

// The kinds of Object.
const (
	KindUnknown    Kind = iota // nothing is known to be mapped there
	KindUser                   // a binary, or code generated in a process
	KindKernel                 // the kernel, a module, or code that they generate
	KindBPF                    // one function of one load of a BPF program
	KindTrampoline             // a trampoline, dispatcher or stub that calls BPF programs
)

// Object is a piece of code with its own addresses: file offsets for a user
// binary, and otherwise the addresses that were recorded.
type Object struct {
	Name    string // short, as in report: libc.so.6, [kernel.kallsyms], [bpf]
	Path    string // long, as in script
	BuildID elfobj.BuildID
	Kind    Kind
	Mode    perffile.CPUMode
	Load    *Load // of KindBPF

	base      uint64 // where the kernel or a module starts, if that was recorded
	source    source
	locations [2]locationTable // exact and return addresses
	whole     wholeFunctions
	functions intmap.Map[*Function] // by start
}

// source knows the content of an Object.
type source interface {
	// symbol returns the function at addr, and with isReturn the one that made the call.
	symbol(addr uint64, isReturn bool) (name string, start, size uint64, ok bool)
	lines(addr uint64) []Line
	code(addr, size uint64) ([]byte, error)
}

// Code returns up to size bytes of machine code. The error names cause and cure.
func (o *Object) Code(addr, size uint64) ([]byte, error) {
	if o.source == nil {
		return nil, fmt.Errorf("there is no code for %s", o.Path)
	}
	return o.source.code(addr, size)
}

// Lines returns the source position of an address and of each call that it was
// inlined through, innermost first; nil if unknown.
func (o *Object) Lines(addr uint64) []Line {
	if o.source == nil {
		return nil
	}
	return o.source.lines(addr)
}

// FunctionAt returns the function that holds an address, or nil.
func (o *Object) FunctionAt(addr uint64) *Function { return o.function(addr, false) }

func (o *Object) function(addr uint64, isReturn bool) *Function {
	if o.source == nil {
		return nil
	}
	name, start, size, ok := o.source.symbol(addr, isReturn)
	if !ok {
		return nil
	}
	f := o.functions.Get(start)
	if f == nil || f.Name != name {
		f = &Function{Name: name, Object: o, Start: start, Size: size}
		o.functions.Put(start, f)
	}
	return f
}

// Function is a named range of an Object.
type Function struct {
	Name        string // the kernel's name for BPF code: bpf_prog_<tag>_<name>
	Object      *Object
	Start, Size uint64
	// Inlined marks a function that exists only inside another, whose range it has.
	Inlined bool

	// rule, trap and interrupt are set for kernel code, along with its first Location.
	rule            *rule
	trap, interrupt bool

	considered bool // for Options.Whole
	inlinees   map[string]*Function
}

// Line is a position in source code.
type Line struct {
	Function string // where known: it differs from the Location's in inlined code
	File     string
	Number   int
	Text     string // BPF code carries it
}

// String returns "file.c:NN".
func (l Line) String() string { return path.Base(l.File) + ":" + strconv.Itoa(l.Number) }

// Location is a place in an Object. Within a Session, equal places share one
// Location for as long as their Object is mapped.
type Location struct {
	// ID tells the Locations of a Session apart. IDs count up from 1.
	ID uint32
	// Return marks a return address, which lies just after the call that was running.
	Return bool
	// Interrupt marks kernel code that runs whatever the frames above it were doing.
	Interrupt bool
	// Excluded marks a location that the Filter's Objects, Symbols or SymbolPart reject.
	Excluded bool
	trap     bool // the next frame is where a trap struck, and no return address
	special  bool // kernel or BPF code that may make a sample BPF's
	searched bool // a sample here has been searched for BPF

	Function *Function // nil if unknown
	Object   *Object
	Addr     uint64

	detail *locationDetail
}

// locationDetail is filled in when first asked for.
type locationDetail struct {
	lines    []Line
	expanded []*Location // a location for each of lines
}

// Name returns the function's name or, without one, the address as perf shows it.
func (l *Location) Name() string {
	if l.Function == nil {
		return fmt.Sprintf("0x%016x", l.Addr)
	}
	return l.Function.Name
}

// Offset returns the address in a form that does not give away where the
// kernel lies: from the start of the kernel or module, or else of the function.
func (l *Location) Offset() uint64 {
	const upperHalf = 1 << 63
	o := l.Object
	switch {
	case o.Kind == KindUser:
		return l.Addr
	case o.base != 0 && l.Addr >= o.base:
		return l.Addr - o.base
	case l.Function != nil:
		return l.Addr - l.Function.Start
	case o.Kind == KindUnknown && o.Mode != perffile.ModeKernel && l.Addr < upperHalf:
		return l.Addr
	}
	return 0
}

// Lines is Object.Lines for the instruction that was running. It must not be
// called while the Session runs on another goroutine.
func (l *Location) Lines() []Line {
	if l.detail == nil {
		addr := l.Addr
		if l.Return {
			addr--
		}
		l.detail = &locationDetail{lines: l.Object.Lines(addr)}
	}
	return l.detail.lines
}

// Line returns the innermost of Lines, if it has a number.
func (l *Location) Line() (Line, bool) {
	if lines := l.Lines(); len(lines) > 0 && lines[0].Number > 0 {
		return lines[0], true
	}
	return Line{}, false
}

func linesOf(frames []elfobj.Frame) []Line {
	var lines []Line
	for _, f := range frames {
		lines = append(lines, Line{Function: f.Function, File: f.File, Number: f.Line})
	}
	return lines
}
