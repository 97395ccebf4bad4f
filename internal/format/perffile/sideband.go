package perffile

import "slices"

// Bits of Record.Misc, whose meaning depends on the record's type.
const (
	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscForkExec    = 1 << 13
	miscMmapBuildID = 1 << 14

	// MiscSwitchOut and MiscSwitchPreempted describe a context switch.
	MiscSwitchOut       = 1 << 13
	MiscSwitchPreempted = 1 << 14
)

// Bits of Mmap.Prot and Mmap.Flags, as in mmap(2) on Linux.
const (
	ProtRead   = 1
	ProtWrite  = 2
	ProtExec   = 4
	MapShared  = 1
	MapPrivate = 2
)

// Mmap is a RecordMmap or RecordMmap2: a new mapping. It names its file by
// BuildID or by device and inode, never both.
type Mmap struct {
	Mode         CPUMode
	PID, TID     int32 // -1 and 0 for the kernel
	Addr, Len    uint64
	Offset       uint64
	Major, Minor uint32
	Inode        uint64
	Generation   uint64
	BuildID      []byte
	Prot, Flags  uint32
	Path         string
}

// Mmap decodes a RecordMmap or RecordMmap2.
func (r *Record) Mmap() (Mmap, error) {
	c := r.cursor()
	m := Mmap{Mode: r.Mode(), PID: c.i32(), TID: c.i32(), Addr: c.u64(), Len: c.u64(), Offset: c.u64()}
	switch {
	case r.Type == RecordMmap && r.Misc&miscMmapData != 0:
		m.Prot = ProtRead
	case r.Type == RecordMmap:
		m.Prot = ProtRead | ProtExec
	case r.Misc&miscMmapBuildID != 0:
		if field := c.bytes(4 + maxBuildID); field != nil {
			m.BuildID = slices.Clone(field[4 : 4+min(field[0], maxBuildID)])
		}
		m.Prot, m.Flags = c.u32(), c.u32()
	default:
		m.Major, m.Minor, m.Inode, m.Generation = c.u32(), c.u32(), c.u64(), c.u64()
		m.Prot, m.Flags = c.u32(), c.u32()
	}
	m.Path = cString(c.b)
	return m, c.err()
}

// Append appends m as a RecordMmap2 of e.
func (m Mmap) Append(b []byte, e *Event, id SampleID) []byte {
	misc := uint16(m.Mode)
	if m.Prot&ProtExec == 0 {
		misc |= miscMmapData
	}
	if len(m.BuildID) > 0 {
		misc |= miscMmapBuildID
	}
	b, start := beginRecord(b, RecordMmap2, misc)
	b = appendWords(appendPair(b, m.PID, m.TID), m.Addr, m.Len, m.Offset)
	if len(m.BuildID) > 0 {
		var field [4 + maxBuildID]byte
		field[0] = byte(copy(field[4:], m.BuildID))
		b = append(b, field[:]...)
	} else {
		b = appendWords(appendPair(b, int32(m.Major), int32(m.Minor)), m.Inode, m.Generation)
	}
	b = appendPair(b, int32(m.Prot), int32(m.Flags))
	return e.endWithSampleID(appendPadded(b, m.Path, 8), start, id)
}

// Comm is a RecordComm: a thread's new name.
type Comm struct {
	PID, TID int32
	Name     string
	Exec     bool // the process ran exec, so its mappings are gone
}

// Comm decodes a RecordComm.
func (r *Record) Comm() (Comm, error) {
	c := r.cursor()
	comm := Comm{PID: c.i32(), TID: c.i32(), Exec: r.Misc&miscCommExec != 0}
	comm.Name = cString(c.b)
	return comm, c.err()
}

// Append appends c as a record of e.
func (c Comm) Append(b []byte, e *Event, id SampleID) []byte {
	b, start := beginRecord(b, RecordComm, bitIf(c.Exec, miscCommExec))
	return e.endWithSampleID(appendPadded(appendPair(b, c.PID, c.TID), c.Name, 8), start, id)
}

// Task is a RecordFork or RecordExit.
type Task struct {
	Exit           bool
	PID, ParentPID int32
	TID, ParentTID int32
	Time           uint64
	// Synthesized marks the fork of a task that was already running, which
	// does not inherit its parent's mappings.
	Synthesized bool
}

// Task decodes a RecordFork or RecordExit.
func (r *Record) Task() (Task, error) {
	c := r.cursor()
	t := Task{
		Exit: r.Type == RecordExit, Synthesized: r.Misc&miscForkExec != 0,
		PID: c.i32(), ParentPID: c.i32(), TID: c.i32(), ParentTID: c.i32(), Time: c.u64(),
	}
	return t, c.err()
}

// Append appends t as a record of e.
func (t Task) Append(b []byte, e *Event, id SampleID) []byte {
	typ := RecordFork
	if t.Exit {
		typ = RecordExit
	}
	b, start := beginRecord(b, typ, bitIf(t.Synthesized, miscForkExec))
	b = appendPair(appendPair(b, t.PID, t.ParentPID), t.TID, t.ParentTID)
	return e.endWithSampleID(appendWords(b, t.Time), start, id)
}

// KsymbolType tells what made a piece of kernel code.
type KsymbolType uint16

// The PERF_RECORD_KSYMBOL_TYPE_* values.
const (
	KsymbolBPF       KsymbolType = 1
	KsymbolOutOfLine KsymbolType = 2 // kprobe pages and ftrace trampolines
)

// Ksymbol is a RecordKsymbol: kernel code that appeared or went away.
type Ksymbol struct {
	Addr       uint64
	Len        uint32
	Type       KsymbolType
	Unregister bool
	Name       string
}

// Ksymbol decodes a RecordKsymbol.
func (r *Record) Ksymbol() (Ksymbol, error) {
	c := r.cursor()
	k := Ksymbol{Addr: c.u64(), Len: c.u32(), Type: KsymbolType(c.u16()), Unregister: c.u16()&1 != 0}
	k.Name = cString(c.b)
	return k, c.err()
}

// Append appends k as a record of e.
func (k Ksymbol) Append(b []byte, e *Event, id SampleID) []byte {
	b, start := beginRecord(b, RecordKsymbol, 0)
	b = le.AppendUint32(appendWords(b, k.Addr), k.Len)
	b = le.AppendUint16(le.AppendUint16(b, uint16(k.Type)), bitIf(k.Unregister, 1))
	return e.endWithSampleID(appendPadded(b, k.Name, 8), start, id)
}

// BPFEventType tells what happened to a program.
type BPFEventType uint16

// The PERF_BPF_EVENT_* values.
const (
	BPFLoad   BPFEventType = 1
	BPFUnload BPFEventType = 2
)

// BPFEvent is a RecordBPFEvent. It follows the Ksymbol records of its program.
type BPFEvent struct {
	Type  BPFEventType
	Flags uint16
	ID    uint32
	Tag   [8]byte
}

// BPFEvent decodes a RecordBPFEvent.
func (r *Record) BPFEvent() (BPFEvent, error) {
	c := r.cursor()
	ev := BPFEvent{Type: BPFEventType(c.u16()), Flags: c.u16(), ID: c.u32()}
	copy(ev.Tag[:], c.bytes(8))
	return ev, c.err()
}

// Append appends ev as a record of e.
func (ev BPFEvent) Append(b []byte, e *Event, id SampleID) []byte {
	b, start := beginRecord(b, RecordBPFEvent, 0)
	b = le.AppendUint32(le.AppendUint16(le.AppendUint16(b, uint16(ev.Type)), ev.Flags), ev.ID)
	return e.endWithSampleID(append(b, ev.Tag[:]...), start, id)
}

// Lost is a RecordLost: records that did not fit into a ring buffer.
type Lost struct {
	ID, Count uint64
	Skipped   bool // it is a RecordLostSamples, which has no ID and blames no buffer
}

// Lost decodes a RecordLost or a RecordLostSamples.
func (r *Record) Lost() (Lost, error) {
	c := r.cursor()
	var lost Lost
	if lost.Skipped = r.Type == RecordLostSamples; !lost.Skipped {
		lost.ID = c.u64()
	}
	lost.Count = c.u64()
	return lost, c.err()
}

// Append appends l as a record of e.
func (l Lost) Append(b []byte, e *Event, id SampleID) []byte {
	if l.Skipped {
		b, start := beginRecord(b, RecordLostSamples, 0)
		return e.endWithSampleID(appendWords(b, l.Count), start, id)
	}
	b, start := beginRecord(b, RecordLost, 0)
	return e.endWithSampleID(appendWords(b, l.ID, l.Count), start, id)
}

// Cgroup is a RecordCgroup: the path of a control group.
type Cgroup struct {
	ID   uint64
	Path string
}

// Cgroup decodes a RecordCgroup.
func (r *Record) Cgroup() (Cgroup, error) {
	c := r.cursor()
	g := Cgroup{ID: c.u64()}
	g.Path = cString(c.b)
	return g, c.err()
}

// Append appends g as a record of e.
func (g Cgroup) Append(b []byte, e *Event, id SampleID) []byte {
	b, start := beginRecord(b, RecordCgroup, 0)
	return e.endWithSampleID(appendPadded(appendWords(b, g.ID), g.Path, 8), start, id)
}

// SwitchPeer returns the other task of a RecordSwitchCPUWide.
func (r *Record) SwitchPeer() (pid, tid int32) {
	c := r.cursor()
	return c.i32(), c.i32()
}

// DeferredCallchain decodes a RecordCallchainDeferred: the user frames of the
// samples whose chains end with cookie.
func (r *Record) DeferredCallchain(scratch *[]uint64) (cookie uint64, ips []uint64, err error) {
	c := r.cursor()
	cookie = c.u64()
	ips = c.words(c.u64(), scratch)
	return cookie, ips, c.err()
}

func bitIf(set bool, bit uint16) uint16 {
	if set {
		return bit
	}
	return 0
}
