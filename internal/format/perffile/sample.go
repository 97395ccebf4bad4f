package perffile

import "math/bits"

// Markers in a call chain. Each says whose addresses follow.
const (
	ContextHypervisor   uint64 = 1<<64 - 32
	ContextKernel       uint64 = 1<<64 - 128
	ContextUser         uint64 = 1<<64 - 512
	ContextUserDeferred uint64 = 1<<64 - 640 // followed by the cookie of a later record
	ContextGuestKernel  uint64 = 1<<64 - 2176
	ContextGuestUser    uint64 = 1<<64 - 2560
	ContextMin          uint64 = 1<<64 - 4095 // the lowest marker
)

// Sample is a decoded sample record. Its slices are valid as long as the record is.
type Sample struct {
	Event *Event
	Misc  uint16
	SampleID
	IP        uint64
	Addr      uint64
	Period    uint64
	Callchain []uint64 // innermost first, with context markers
	SampleExtras

	callchainScratch []uint64
}

// SampleExtras holds the fields that ordinary CPU profiles lack.
type SampleExtras struct {
	Counters    []Counter
	Raw         []byte
	Branches    []Branch // newest first
	UserRegsABI uint64   // 0 without registers, 1 for a 32-bit process, 2 for a 64-bit one
	UserRegs    []uint64 // those in Attr.UserRegs, lowest bit first
	UserStack   []byte   // from the stack pointer up
	FrameChain  []uint64 // the user call chain by frame pointers, where UserStack is set too
	Weight      uint64
	DataSource  uint64
	PhysAddr    uint64
	Cgroup      uint64

	regsScratch  []uint64
	chainScratch []uint64
	used         bool
}

// Counter is the running total of one event, read along with a sample.
type Counter struct{ ID, Value uint64 }

// Branch is one entry of a branch stack.
type Branch struct {
	From, To uint64
	Flags    uint64 // bit 0: mispredicted, 1: predicted, 2: in a transaction, 3: aborted, 4 to 19: cycles
}

// Mode returns the mode in which the CPU ran.
func (s *Sample) Mode() CPUMode { return CPUMode(s.Misc & modeMask) }

const basicSampleFields = sampleIDFields | SampleIP | SampleAddr | SamplePeriod | SampleCallchain

// ParseSample decodes a sample record of e into s, reusing the memory of s.
func (e *Event) ParseSample(rec *Record, s *Sample) error {
	t := e.Attr.SampleType
	c := rec.cursor()
	s.reset(e, rec.Misc)
	s.SampleID, s.IP, s.Callchain = SampleID{PID: -1, TID: -1, CPU: -1}, 0, nil
	if t&SampleIdentifier != 0 {
		s.ID = c.u64()
	}
	if t&SampleIP != 0 {
		s.IP = c.u64()
	}
	if t&SampleTID != 0 {
		s.PID, s.TID = c.i32(), c.i32()
	}
	if t&SampleTime != 0 {
		s.Time = c.u64()
	}
	if t&SampleAddr != 0 {
		s.Addr = c.u64()
	}
	if t&SampleEventID != 0 {
		s.ID = c.u64()
	}
	if t&SampleStreamID != 0 {
		c.u64()
	}
	if t&SampleCPU != 0 {
		s.CPU = c.i32()
		c.u32()
	}
	if t&SamplePeriod != 0 {
		s.Period = c.u64()
	}
	if t&SampleRead != 0 {
		s.parseCounters(&c, e.Attr.ReadFormat)
	}
	if t&SampleCallchain != 0 {
		s.Callchain = c.words(c.u64(), &s.callchainScratch)
	}
	if t&^basicSampleFields != 0 {
		s.parseTail(&c, &e.Attr)
	}
	return c.err()
}

// reset clears what an earlier sample left in the fields that a plain one lacks.
func (s *Sample) reset(e *Event, misc uint16) {
	s.Event, s.Misc, s.Addr, s.Period = e, misc, 0, e.Attr.Period
	if s.used {
		s.SampleExtras = SampleExtras{Counters: s.Counters[:0], Branches: s.Branches[:0], regsScratch: s.regsScratch, chainScratch: s.chainScratch}
	}
}

func (x *SampleExtras) parseCounters(c *cursor, format ReadFormat) {
	skip := func(fields ReadFormat) { c.bytes(8 * uint64(bits.OnesCount64(uint64(format&fields)))) }
	first := c.u64()
	skip(ReadTimeEnabled | ReadTimeRunning)
	count := 1
	if format&ReadGroup != 0 {
		count = c.count(first, 8)
	}
	for range count {
		counter := Counter{Value: first}
		if format&ReadGroup != 0 {
			counter.Value = c.u64()
		}
		if format&ReadID != 0 {
			counter.ID = c.u64()
		}
		skip(ReadLost)
		x.Counters = append(x.Counters, counter)
	}
}

func (x *SampleExtras) parseTail(c *cursor, a *Attr) {
	x.used = true
	t := a.SampleType
	if t&SampleRaw != 0 {
		x.Raw = c.bytes(uint64(c.u32()))
	}
	if t&SampleBranchStack != 0 {
		x.parseBranches(c, a.BranchSampleType)
	}
	if t&SampleUserRegs != 0 {
		if x.UserRegsABI = c.u64(); x.UserRegsABI != 0 {
			x.UserRegs = c.words(uint64(bits.OnesCount64(a.UserRegs)), &x.regsScratch)
		}
	}
	if t&SampleUserStack != 0 {
		if size := c.u64(); size != 0 {
			stack := c.bytes(size)
			x.UserStack = stack[:min(c.u64(), uint64(len(stack)))]
		}
	}
	if t&(SampleWeight|SampleWeightStruct) != 0 {
		if x.Weight = c.u64(); t&SampleWeightStruct != 0 {
			x.Weight &= 1<<32 - 1
		}
	}
	if t&SampleDataSource != 0 {
		x.DataSource = c.u64()
	}
	if t&SampleTransaction != 0 {
		c.u64()
	}
	if t&SampleInterruptRegs != 0 && c.u64() != 0 {
		c.bytes(8 * uint64(bits.OnesCount64(a.InterruptRegs)))
	}
	if t&SamplePhysAddr != 0 {
		x.PhysAddr = c.u64()
	}
	if t&SampleCgroup != 0 {
		x.Cgroup = c.u64()
	}
	if t&SampleUserStack != 0 {
		x.FrameChain = c.frameChain(&x.chainScratch)
	}
}

func (x *SampleExtras) parseBranches(c *cursor, branchType uint64) {
	count := c.u64()
	if branchType&branchHardwareIndex != 0 {
		c.u64()
	}
	for range c.count(count, 24) {
		b := Branch{From: c.u64(), To: c.u64(), Flags: c.u64()}
		if c.big { // a bit field, laid out from the top
			b.Flags = bits.Reverse64(b.Flags)&0xf | b.Flags>>44&0xffff<<4
		}
		x.Branches = append(x.Branches, b)
	}
	if branchType&branchCounters != 0 {
		c.bytes(8 * uint64(len(x.Branches)))
	}
}

// Append appends s as a record of s.Event, whose sample type must select
// nothing in SampleExtras but the user's registers and stack, and the cgroup.
func (s *Sample) Append(b []byte) []byte {
	t := s.Event.Attr.SampleType
	b, start := beginRecord(b, RecordSample, s.Misc)
	for _, field := range [...]struct {
		bit   SampleType
		value uint64
	}{
		{SampleIdentifier, s.ID},
		{SampleIP, s.IP},
		{SampleTID, uint64(uint32(s.PID)) | uint64(s.TID)<<32},
		{SampleTime, s.Time},
		{SampleAddr, s.Addr},
		{SampleEventID, s.ID},
		{SampleStreamID, s.ID},
		{SampleCPU, uint64(uint32(s.CPU))},
		{SamplePeriod, s.Period},
		{SampleCallchain, uint64(len(s.Callchain))},
	} {
		if t&field.bit != 0 {
			b = le.AppendUint64(b, field.value)
		}
	}
	if t&SampleCallchain != 0 {
		b = appendWords(b, s.Callchain...)
	}
	if t&SampleUserRegs != 0 {
		b = appendWords(appendWords(b, s.UserRegsABI), s.UserRegs...)
	}
	if size := uint64(len(s.UserStack)); t&SampleUserStack != 0 {
		b = appendWords(b, size)
		if size > 0 {
			b = appendWords(append(b, s.UserStack...), size)
		}
	}
	if t&SampleCgroup != 0 {
		b = appendWords(b, s.Cgroup)
	}
	return endRecord(b, start)
}
