//go:build linux

package recorder

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/tracefmt"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// describeMachine returns a header with everything but the events.
func describeMachine(machine perfevent.Machine) perffile.Header {
	var names unix.Utsname
	_ = unix.Uname(&names) // it cannot fail
	online, _ := perfevent.OnlineCPUs()
	present, _ := perfevent.PresentCPUs()
	cpus := slices.Max(slices.Concat([]int{0}, online, present)) + 1
	memory, _ := strconv.ParseUint(firstWord(labelled(readText("/proc/meminfo"), "MemTotal")), 10, 64)
	h := perffile.Header{
		Hostname:      unix.ByteSliceToString(names.Nodename[:]),
		OSRelease:     unix.ByteSliceToString(names.Release[:]),
		Arch:          unix.ByteSliceToString(names.Machine[:]),
		CPUsAvailable: uint32(cpus),
		CPUsOnline:    uint32(len(online)),
		TotalMemoryKB: memory,
		Features:      map[perffile.Feature][]byte{perffile.FeatureCPUTopology: encodeTopology(cpus)},
	}
	h.CPUDesc, h.CPUID = describeCPU()
	if types := machine.PMUTypes(); len(types) > 0 {
		h.Features[perffile.FeaturePMUMappings] = encodePMUs(types)
	}
	if id := kernelsym.LiveBuildID(""); id != nil {
		h.BuildIDs = []perffile.BuildID{{Mode: perffile.ModeKernel, ID: id, Path: kernelName}}
	}
	return h
}

func describeCPU() (description, id string) {
	info := readStart("/proc/cpuinfo")
	if vendor := labelled(info, "vendor_id"); vendor != "" {
		id = strings.Join([]string{vendor, labelled(info, "cpu family"), labelled(info, "model"), labelled(info, "stepping")}, ",")
	} else {
		id = readText("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1")
	}
	return labelled(info, "model name"), id
}

// readStart returns the first page of a file that is slow to read whole.
func readStart(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	page := make([]byte, 1024)
	n, _ := unix.Read(fd, page)
	return string(page[:max(n, 0)])
}

// encodeTopology lists the CPUs that share a socket and a core, then each CPU's core and socket.
func encodeTopology(cpus int) []byte {
	le := binary.LittleEndian
	read := func(cpu int, name string) string {
		return readText(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name))
	}
	var b []byte
	for _, name := range []string{"core_siblings_list", "thread_siblings_list"} {
		var lists []string
		for cpu := range cpus {
			if list := read(cpu, name); list != "" && !slices.Contains(lists, list) {
				lists = append(lists, list)
			}
		}
		b = le.AppendUint32(b, uint32(len(lists)))
		for _, list := range lists {
			// perf finds the end of the lists by assuming its own padding.
			const align = 64
			padded := list + strings.Repeat("\x00", align-len(list)%align)
			b = append(le.AppendUint32(b, uint32(len(padded))), padded...)
		}
	}
	for cpu := range cpus {
		for _, name := range []string{"core_id", "physical_package_id"} {
			id, err := strconv.Atoi(read(cpu, name))
			if err != nil {
				id = -1
			}
			b = le.AppendUint32(b, uint32(id))
		}
	}
	// No lists of dies, and die 0 for each CPU: perf would take a record's padding for these.
	return append(b, make([]byte, 4+4*cpus)...)
}

func encodePMUs(types map[string]uint32) []byte {
	b := binary.LittleEndian.AppendUint32(nil, uint32(len(types)))
	for _, name := range slices.Sorted(maps.Keys(types)) {
		b = perffile.AppendText(binary.LittleEndian.AppendUint32(b, types[name]), name)
	}
	return b
}

func tieToWallClock(clock int32) *perffile.ClockData {
	return &perffile.ClockData{ClockID: uint32(clock), ClockNS: perfevent.Now(clock), WallTimeNS: uint64(time.Now().UnixNano())}
}

// describeEvents adds what readers need to know about h.Events.
func describeEvents(h *perffile.Header, machine perfevent.Machine, events []*perfevent.Event) error {
	clock := h.Events[0].Attr.ClockID
	h.Clock = tieToWallClock(clock)
	var resolution unix.Timespec
	if unix.ClockGetres(clock, &resolution) == nil {
		h.Features[perffile.FeatureClockID] = binary.LittleEndian.AppendUint64(nil, uint64(resolution.Nano()))
	}
	var tracepoints []string
	for _, e := range events {
		if e.Tracepoint != "" && !slices.Contains(tracepoints, e.Tracepoint) {
			tracepoints = append(tracepoints, e.Tracepoint)
		}
		if e.Attr.BranchSampleType != 0 && e.Attr.BranchSampleType&perffile.BranchCallStack == 0 {
			h.Features[perffile.FeatureBranchStack] = []byte{}
		}
	}
	if len(tracepoints) == 0 {
		return nil
	}
	formats, err := tracefmt.Collect(machine.Tracing, tracepoints)
	h.Features[perffile.FeatureTracingData] = formats
	return err
}
