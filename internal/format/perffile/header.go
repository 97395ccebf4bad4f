package perffile

import (
	"encoding/binary"
	"fmt"
	"time"
)

// Event is one of a recording's events.
type Event struct {
	Attr Attr
	Name string
	IDs  []uint64 // the kernel's ids for its descriptors, which records refer to

	Index     int    // position in Header.Events; set by Reader and Writer
	GroupName string // on a group's leader
	GroupSize int    // on a group's leader: it and the events that follow it
}

// Header describes a recording: its events and its features. In a stream,
// later records may add to it.
type Header struct {
	Events []*Event

	Hostname      string
	OSRelease     string
	Version       string // of the tool that wrote it
	Arch          string // as uname prints it
	CPUsAvailable uint32
	CPUsOnline    uint32
	CPUDesc       string
	CPUID         string
	TotalMemoryKB uint64
	Cmdline       []string
	BuildIDs      []BuildID
	Clock         *ClockData

	// Features holds every feature's bytes as read. A Writer stores those that
	// the fields above do not cover, such as FeatureTracingData.
	Features map[Feature][]byte

	// The rest is set by Reader.
	BigEndian  bool
	Pipe       bool
	Native     bool // written by bpfprof, so it carries private records
	DataOffset uint64
	DataSize   uint64
}

// WallTime returns when a time on the clock of the samples was, if the recording tells.
func (h *Header) WallTime(t uint64) (wall time.Time, ok bool) {
	if h.Clock == nil {
		return time.Time{}, false
	}
	return time.Unix(0, int64(h.Clock.WallTimeNS+t-h.Clock.ClockNS)), true
}

// ByteOrder returns the order of the numbers in Features and record bodies.
func (h *Header) ByteOrder() binary.ByteOrder {
	if h.BigEndian {
		return binary.BigEndian
	}
	return le
}

// BuildID names the build of an object that a recording's samples touch.
type BuildID struct {
	Mode CPUMode // whose code it is: the kernel's, a user's or a guest's
	ID   []byte  // at most 20 bytes; older writers pad shorter ids with zeros
	Path string
}

// ClockData ties the clock of the samples to the wall clock.
type ClockData struct {
	ClockID    uint32
	WallTimeNS uint64
	ClockNS    uint64
}

// Feature identifies an optional section of the header.
type Feature uint32

// The HEADER_* features of perf.
const (
	FeatureTracingData Feature = iota + 1
	FeatureBuildID
	FeatureHostname
	FeatureOSRelease
	FeatureVersion
	FeatureArch
	FeatureCPUCount
	FeatureCPUDesc
	FeatureCPUID
	FeatureTotalMemory
	FeatureCmdline
	FeatureEventDesc
	FeatureCPUTopology
	FeatureNUMATopology
	FeatureBranchStack
	FeaturePMUMappings
	FeatureGroupDesc
	FeatureAuxtrace
	FeatureStat
	FeatureCache
	FeatureSampleTime
	FeatureMemoryTopology
	FeatureClockID
	FeatureDirFormat
	FeatureBPFProgInfo
	FeatureBPFBTF
	FeatureCompressed
	FeatureCPUPMUCaps
	FeatureClockData
	FeatureHybridTopology
	FeaturePMUCaps
	FeatureCount // one more than the last known feature

	featureBits = 256
)

var featureNames = [FeatureCount]string{
	"RESERVED", "TRACING_DATA", "BUILD_ID", "HOSTNAME", "OSRELEASE", "VERSION", "ARCH", "NRCPUS", "CPUDESC",
	"CPUID", "TOTAL_MEM", "CMDLINE", "EVENT_DESC", "CPU_TOPOLOGY", "NUMA_TOPOLOGY", "BRANCH_STACK",
	"PMU_MAPPINGS", "GROUP_DESC", "AUXTRACE", "STAT", "CACHE", "SAMPLE_TIME", "MEM_TOPOLOGY", "CLOCKID",
	"DIR_FORMAT", "BPF_PROG_INFO", "BPF_BTF", "COMPRESSED", "CPU_PMU_CAPS", "CLOCK_DATA", "HYBRID_TOPOLOGY",
	"PMU_CAPS",
}

func (f Feature) String() string {
	if f < FeatureCount {
		return featureNames[f]
	}
	return fmt.Sprintf("FEATURE_%d", uint32(f))
}

// isBPF reports whether the feature's records add up rather than replace each other.
func (f Feature) isBPF() bool { return f == FeatureBPFProgInfo || f == FeatureBPFBTF }
