package perffile

import (
	"math/bits"
	"slices"
)

// Attr is the kernel's perf_event_attr.
type Attr struct {
	Type             uint32
	Size             uint32 // as read from a file; MarshalBinary picks its own
	Config           uint64
	Period           uint64 // or the frequency, with FlagFreq
	SampleType       SampleType
	ReadFormat       ReadFormat
	Flags            AttrFlags
	Wakeup           uint32 // in events, or in bytes with FlagWatermark
	BreakpointType   uint32
	Config1          uint64
	Config2          uint64
	BranchSampleType uint64
	UserRegs         uint64
	UserStackSize    uint32
	ClockID          int32
	InterruptRegs    uint64
	AuxWatermark     uint32
	MaxStack         uint16
	AuxSampleSize    uint32
	SignalData       uint64
	Config3          uint64
}

// Values of Attr.Type. A PMU in sysfs has a number of its own.
const (
	TypeHardware uint32 = iota
	TypeSoftware
	TypeTracepoint
	TypeCache
	TypeRaw
	TypeBreakpoint
)

// Values of Attr.Config for the software events that need special handling.
const (
	SoftwareCPUClock        = 0
	SoftwareTaskClock       = 1
	SoftwareContextSwitches = 3
	SoftwareDummy           = 9
	SoftwareBPFOutput       = 10
)

// SampleType selects the fields of a sample.
type SampleType uint64

// The PERF_SAMPLE_* bits.
const (
	SampleIP SampleType = 1 << iota
	SampleTID
	SampleTime
	SampleAddr
	SampleRead
	SampleCallchain
	SampleEventID
	SampleCPU
	SamplePeriod
	SampleStreamID
	SampleRaw
	SampleBranchStack
	SampleUserRegs
	SampleUserStack
	SampleWeight
	SampleDataSource
	SampleIdentifier
	SampleTransaction
	SampleInterruptRegs
	SamplePhysAddr
	SampleAux
	SampleCgroup
	SampleDataPageSize
	SampleCodePageSize
	SampleWeightStruct
)

// ReadFormat selects the fields of a counter reading.
type ReadFormat uint64

// The PERF_FORMAT_* bits.
const (
	ReadTimeEnabled ReadFormat = 1 << iota
	ReadTimeRunning
	ReadID
	ReadGroup
	ReadLost
)

// AttrFlags is the bit field of perf_event_attr.
type AttrFlags uint64

// The bits of AttrFlags, in the kernel's order.
const (
	FlagDisabled AttrFlags = 1 << iota
	FlagInherit
	FlagPinned
	FlagExclusive
	FlagExcludeUser
	FlagExcludeKernel
	FlagExcludeHypervisor
	FlagExcludeIdle
	FlagMmap
	FlagComm
	FlagFreq
	FlagInheritStat
	FlagEnableOnExec
	FlagTask
	FlagWatermark
	flagPreciseLow
	flagPreciseHigh
	FlagMmapData
	FlagSampleIDAll
	FlagExcludeHost
	FlagExcludeGuest
	FlagExcludeCallchainKernel
	FlagExcludeCallchainUser
	FlagMmap2
	FlagCommExec
	FlagUseClockID
	FlagContextSwitch
	FlagWriteBackward
	FlagNamespaces
	FlagKsymbol
	FlagBPFEvent
	FlagAuxOutput
	FlagCgroup
	FlagTextPoke
	FlagBuildID
)

const preciseShift = 15

// Bits of Attr.BranchSampleType that change the layout or meaning of a sample.
const (
	BranchCallStack     = 1 << 11
	branchHardwareIndex = 1 << 17
	branchCounters      = 1 << 19
)

// Precise returns precise_ip, from 0 to 3.
func (a *Attr) Precise() int { return int(a.Flags >> preciseShift & 3) }

// SetPrecise sets precise_ip.
func (a *Attr) SetPrecise(level int) {
	a.Flags = a.Flags&^(flagPreciseLow|flagPreciseHigh) | AttrFlags(level&3)<<preciseShift
}

// IsDummy reports whether the event only carries side-band records.
func (a *Attr) IsDummy() bool { return a.Type == TypeSoftware && a.Config == SoftwareDummy }

// IsClock reports whether the event is a timer, whose periods are nanoseconds.
func (a *Attr) IsClock() bool { return a.Type == TypeSoftware && a.Config <= SoftwareTaskClock }

// perf refuses an attribute larger than its own, so the smallest of these that
// holds the fields in use is written.
const (
	attrSizeFirst   = 64
	attrSizeUsual   = 128
	attrSizeConfig3 = 136
)

func (a *Attr) encodedSize() int {
	if a.Config3 != 0 {
		return attrSizeConfig3
	}
	return attrSizeUsual
}

// MarshalBinary returns the attribute as perf_event_open takes it on a
// little-endian machine. It never fails.
func (a *Attr) MarshalBinary() ([]byte, error) { return a.append(nil, a.encodedSize()), nil }

func (a *Attr) append(b []byte, size int) []byte {
	start := len(b)
	b = appendPair(b, int32(a.Type), int32(size))
	b = appendWords(b, a.Config, a.Period, uint64(a.SampleType), uint64(a.ReadFormat), uint64(a.Flags))
	b = appendPair(b, int32(a.Wakeup), int32(a.BreakpointType))
	b = appendWords(b, a.Config1, a.Config2, a.BranchSampleType, a.UserRegs)
	b = appendPair(b, int32(a.UserStackSize), a.ClockID)
	b = appendWords(b, a.InterruptRegs)
	b = appendPair(b, int32(a.AuxWatermark), int32(a.MaxStack))
	b = appendWords(b, uint64(a.AuxSampleSize), a.SignalData, a.Config3)
	return b[:start+size]
}

// decodeAttr reads an attribute of any size. Fields that it lacks are zero.
func decodeAttr(b []byte, big bool) Attr {
	c := cursor{b: b, big: big}
	a := Attr{Type: c.u32(), Size: c.u32()}
	if a.Size >= attrSizeFirst && uint64(a.Size) < uint64(len(b)) {
		c.b = b[8:a.Size]
	}
	a.Config, a.Period = c.u64(), c.u64()
	a.SampleType, a.ReadFormat = SampleType(c.u64()), ReadFormat(c.u64())
	a.Flags = AttrFlags(c.u64())
	if big {
		// Big-endian compilers lay bit fields out from the top, each with its
		// own most significant bit first.
		a.Flags = AttrFlags(bits.Reverse64(uint64(a.Flags)))
		a.SetPrecise(slices.Index([]int{0, 2, 1, 3}, a.Precise()))
	}
	a.Wakeup, a.BreakpointType = c.u32(), c.u32()
	a.Config1, a.Config2, a.BranchSampleType, a.UserRegs = c.u64(), c.u64(), c.u64(), c.u64()
	a.UserStackSize, a.ClockID, a.InterruptRegs = c.u32(), c.i32(), c.u64()
	a.AuxWatermark, a.MaxStack = c.u32(), c.u16()
	c.u16()
	a.AuxSampleSize = c.u32()
	c.u32()
	a.SignalData, a.Config3 = c.u64(), c.u64()
	return a
}
