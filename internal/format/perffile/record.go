package perffile

import (
	"fmt"
	"iter"
)

// RecordType is the kind of a record.
type RecordType uint32

// The kernel's PERF_RECORD_* types.
const (
	RecordMmap RecordType = iota + 1
	RecordLost
	RecordComm
	RecordExit
	RecordThrottle
	RecordUnthrottle
	RecordFork
	RecordRead
	RecordSample
	RecordMmap2
	RecordAux
	RecordItraceStart
	RecordLostSamples
	RecordSwitch
	RecordSwitchCPUWide
	RecordNamespaces
	RecordKsymbol
	RecordBPFEvent
	RecordCgroup
	RecordTextPoke
	RecordAuxOutputHardwareID
	RecordCallchainDeferred
)

// The types that perf adds.
const (
	RecordAttr RecordType = iota + 64
	RecordEventType
	RecordTracingData
	RecordBuildID
	RecordFinishedRound
	RecordIDIndex
	RecordAuxtraceInfo
	RecordAuxtrace
	RecordAuxtraceError
	RecordThreadMap
	RecordCPUMap
	RecordStatConfig
	RecordStat
	RecordStatRound
	RecordEventUpdate
	RecordTimeConv
	RecordFeature
	RecordCompressed
	RecordFinishedInit
	RecordCompressed2
	RecordBPFMetadata

	firstToolRecord = RecordAttr
)

// RecordPrivate is a whole private payload, put together by a Reader. It is
// not a type in the file.
const RecordPrivate RecordType = 1<<32 - 1

var (
	kernelRecordNames = []string{
		"", "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK", "READ", "SAMPLE", "MMAP2", "AUX",
		"ITRACE_START", "LOST_SAMPLES", "SWITCH", "SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT",
		"CGROUP", "TEXT_POKE", "AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",
	}
	toolRecordNames = []string{
		"ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND", "ID_INDEX", "AUXTRACE_INFO",
		"AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND",
		"EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
	}
)

func (t RecordType) name() string {
	if t < firstToolRecord {
		return nameAt(kernelRecordNames, uint64(t), "")
	}
	return nameAt(toolRecordNames, uint64(t-firstToolRecord), "")
}

// Known reports whether the type is one that the kernel or perf defines.
func (t RecordType) Known() bool { return t.name() != "" }

func (t RecordType) String() string {
	if name := t.name(); name != "" {
		return name
	}
	return fmt.Sprintf("TYPE_%d", uint32(t))
}

// CPUMode tells whose code an address belongs to.
type CPUMode uint16

// The PERF_RECORD_MISC_* modes.
const (
	ModeUnknown CPUMode = iota
	ModeKernel
	ModeUser
	ModeHypervisor
	ModeGuestKernel
	ModeGuestUser

	modeMask = 7
)

const (
	recordHeaderSize = 8
	maxRecordSize    = 1<<16 - 8 // the largest multiple of 8 that the size field holds
)

// Record is one undecoded record.
type Record struct {
	Type RecordType
	Misc uint16
	big  bool
	// subtype is the Feature or PrivateKind that Body holds.
	subtype uint32
	Body    []byte // what follows the 8-byte header

	// Reader sets these for the kernel's records, where it can tell.
	Event *Event
	Time  uint64
}

// Mode returns the mode in the record's header.
func (r *Record) Mode() CPUMode { return CPUMode(r.Misc & modeMask) }

// Feature returns the content of a RecordFeature that came from a Reader.
func (r *Record) Feature() (Feature, []byte) { return Feature(r.subtype), r.Body }

// Private returns the content of a RecordPrivate. The payload is the caller's to keep.
func (r *Record) Private() (PrivateKind, []byte) { return PrivateKind(r.subtype), r.Body }

// Append appends a little-endian kernel record in its encoded form.
func (r *Record) Append(b []byte) []byte {
	b, start := beginRecord(b, r.Type, r.Misc)
	return endRecord(append(b, r.Body...), start)
}

func (r *Record) cursor() cursor { return cursor{b: r.Body, big: r.big} }

// SplitRecord returns the little-endian record at the start of b and the bytes
// after it. It reports false if b does not start with a whole record.
func SplitRecord(b []byte) (rec Record, rest []byte, ok bool) {
	rec, size := peekRecord(b, false)
	if size < recordHeaderSize || size > len(b) {
		return Record{}, b, false
	}
	rec.Body = b[recordHeaderSize:size]
	return rec, b[size:], true
}

// Records yields the whole little-endian records at the start of b. Each is valid until the next.
func Records(b []byte) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		var rec Record
		for rest := b; len(rest) >= recordHeaderSize; {
			typ, misc, size := splitHeader(rest, false)
			if size < recordHeaderSize || size > len(rest) {
				return
			}
			rec.Type = typ
			rec.Misc = misc
			rec.Body = rest[recordHeaderSize:size]
			rest = rest[size:]
			if !yield(&rec) {
				return
			}
		}
	}
}

// Size returns the number of bytes that the record takes, with its header.
func (r *Record) Size() int { return recordHeaderSize + len(r.Body) }

// peekRecord decodes a record's header. The size is 0 if b is too short for one.
func peekRecord(b []byte, big bool) (rec Record, size int) {
	if len(b) < recordHeaderSize {
		return Record{}, 0
	}
	typ, misc, size := splitHeader(b, big)
	return Record{Type: typ, Misc: misc, big: big}, size
}

func splitHeader(b []byte, big bool) (typ RecordType, misc uint16, size int) {
	if big {
		w := be.Uint64(b)
		return RecordType(w >> 32), uint16(w >> 16), int(uint16(w))
	}
	w := le.Uint64(b)
	return RecordType(w), uint16(w >> 32), int(w >> 48)
}

// beginRecord appends a header whose size endRecord fills in.
func beginRecord(b []byte, typ RecordType, misc uint16) (out []byte, start int) {
	return le.AppendUint64(b, uint64(typ)|uint64(misc)<<32), len(b)
}

func endRecord(b []byte, start int) []byte {
	le.PutUint16(b[start+6:], uint16(len(b)-start))
	return b
}
