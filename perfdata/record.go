package perfdata

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// A Record is one entry of a recording.
type Record struct {
	// Event is the event that made the record. It is nil where a Reader cannot
	// tell, and a Writer then takes the first.
	Event *Event
	// Time is in nanoseconds on the recording's clock. It is 0 for what was so
	// before the recording began, and in recordings without times.
	Time uint64
	// PID, TID and CPU are -1 where they were not recorded.
	PID, TID, CPU int
	Body          Body

	read *perffile.Record
}

// A Body is the content of a [Record]: a pointer to a [Sample], [Mmap], [Comm],
// [Fork], [Exit], [Ksymbol], [BPFEvent], [Lost] or [Other]. Later versions may
// decode more, so give a type switch a default.
type Body interface{ isBody() }

// A Sample says what the thread was running.
type Sample struct {
	IP     uint64
	Kernel bool   // IP is an address of the kernel, or of BPF code
	Period uint64 // the events that the sample stands for; nanoseconds for a timer
	// KernelStack and UserStack are the recorded call chain, innermost first.
	KernelStack, UserStack []uint64
}

// An Mmap is a new mapping of the process or, with PID -1, of the kernel.
type Mmap struct {
	Addr, Len, Offset uint64
	Path              string
	BuildID           []byte // nil if unknown; at most 20 bytes
	Executable        bool
}

// A Comm is the thread's new name.
type Comm struct {
	Name string
	Exec bool // the process ran exec, so its mappings are gone
}

// A Fork is the start of the thread, which is a new process unless PID is ParentPID.
type Fork struct{ ParentPID, ParentTID int }

// An Exit is the end of the thread.
type Exit struct{}

// A Ksymbol is kernel code that appeared or went away, such as one function of a BPF program.
type Ksymbol struct {
	Addr       uint64
	Len        uint32
	Name       string
	BPF        bool // false for kprobe pages and ftrace trampolines
	Unregister bool
}

// A BPFEvent is the load or unload of a BPF program. A load follows the Ksymbols of its functions.
type BPFEvent struct {
	ID     uint32
	Tag    [8]byte
	Unload bool
}

// Lost counts records that the kernel had to drop.
type Lost struct{ Count uint64 }

// Other is a record that this package does not decode. It can be read and copied, but not written.
type Other struct {
	// Type is a PERF_RECORD_* number, or 1<<32-1 for data of bpfprof's own,
	// such as the code and lines of a BPF program.
	Type uint32
	Data []byte // what follows the record's header, in the recording's byte order
}

func (*Sample) isBody()   {}
func (*Mmap) isBody()     {}
func (*Comm) isBody()     {}
func (*Fork) isBody()     {}
func (*Exit) isBody()     {}
func (*Ksymbol) isBody()  {}
func (*BPFEvent) isBody() {}
func (*Lost) isBody()     {}
func (*Other) isBody()    {}
