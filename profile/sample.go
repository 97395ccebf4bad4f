// Package profile reads a recording as samples with names: process, BPF
// program, and a stack of functions and source lines. It is what bpfprof's own
// views are built on, and works on any system, on files and on live streams.
package profile

import (
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/ksym"
)

// A Sample is one observation of a thread. It and its Stack are valid until the
// next is yielded; its strings, its Program and copies of its Frames may be kept.
type Sample struct {
	Event  string // such as "cpu-clock"
	Time   uint64 // in nanoseconds on the recording's clock
	Period uint64 // the events that the sample stands for; nanoseconds for a timer
	Unit   string // of Period: "nanoseconds" or "count"
	// PID, TID and CPU are -1 where they were not recorded.
	PID, TID, CPU int
	Comm          string
	// Cgroup is the path of the thread's control group, or "" without record --all-cgroups.
	Cgroup string
	// Program is the BPF program that was running or had called the code that
	// was, as far as it was known at the time, or nil. An interrupt belongs to
	// no program that it merely landed on.
	Program *ksym.Program
	// Stack is the call stack, innermost first. It is never empty.
	Stack []Frame
}

// A Frame is one function of a call stack.
type Frame struct {
	IP uint64
	// Function is the name in the source, demangled, or "" if it is unknown.
	Function string
	// Object is a binary's path, a module, "[kernel.kallsyms]", "[bpf]" or "[unknown]".
	Object string
	Kind   Kind
	// Inlined marks a function that was compiled into the next frame's. See Options.Inline.
	Inlined bool

	location *resolve.Location
}

// A Kind tells whose code a frame is.
type Kind int

// The kinds of Frame.
const (
	Unknown    Kind = iota // nothing is known to have been at its address
	User                   // a binary, or code generated in a process
	Kernel                 // the kernel or a module
	BPF                    // a function of a BPF program
	Trampoline             // code that the kernel generated to call BPF programs
)

var kinds = [...]Kind{
	resolve.KindUnknown: Unknown, resolve.KindUser: User, resolve.KindKernel: Kernel,
	resolve.KindBPF: BPF, resolve.KindTrampoline: Trampoline,
}

// Line returns the position of the instruction or call that was running. It is
// a method because it may have to read DWARF. Call it on the goroutine that
// loops over the samples, before the Reader is closed.
func (f Frame) Line() (ksym.Line, bool) {
	if f.location == nil {
		return ksym.Line{}, false
	}
	line, ok := f.location.Line()
	return ksym.Line{File: line.File, Number: line.Number, Text: line.Text}, ok
}

// BuildID returns the GNU build id of the binary, kernel or module in
// hexadecimal, or "" if it is unknown or the code has no file.
func (f Frame) BuildID() string {
	if f.location == nil || !f.location.Object.BuildID.Known() {
		return ""
	}
	return f.location.Object.BuildID.String()
}

// FileOffset returns where IP lies in the file that Object names. Only user code from a file has one.
func (f Frame) FileOffset() (offset uint64, ok bool) {
	if f.Kind != User || f.location == nil || !f.location.Object.IsFile() {
		return 0, false
	}
	return f.location.Offset(), true
}

func (s *Sample) set(from *resolve.Sample, session *resolve.Session) {
	*s = Sample{
		Event: from.Event.Name, Time: from.Time, Period: from.Period, Comm: from.Thread.Comm,
		Unit: resolve.UnitOf(from.Event).String(), Cgroup: session.Cgroup(from.Cgroup),
		PID: int(from.PID), TID: int(from.TID), CPU: int(from.CPU), Program: programOf(from.Load, s.Program), Stack: s.Stack[:0],
	}
	for _, frame := range from.Frames() {
		f := Frame{IP: frame.IP, Object: frame.Object.Path, Kind: kinds[frame.Object.Kind], location: frame.Location}
		if frame.Function != nil {
			f.Function = frame.Function.ShortName()
			f.Inlined = frame.Function.Inlined
		}
		s.Stack = append(s.Stack, f)
	}
}

// programOf reuses the last sample's Program where that says the same.
func programOf(load *resolve.Load, last *ksym.Program) *ksym.Program {
	if load == nil {
		return nil
	}
	p := ksym.Program{
		ID: load.ID, Name: load.Name(), Tag: load.Tag, Type: load.Type(), Attach: load.Attach(),
		LoadedAt: load.LoadedAt, UnloadedAt: load.UnloadedAt,
	}
	if last != nil && *last == p {
		return last
	}
	return new(p)
}
