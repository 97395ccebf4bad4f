package perffile

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Describe returns the lines that perf report --header prints for a feature.
// full includes the long ones. BPF sections are left to the caller.
func (h *Header) Describe(f Feature, full bool) []string {
	data, present := h.Features[f]
	if f == FeatureEventDesc {
		return h.describeEvents()
	} else if !present {
		return nil
	}
	c := &cursor{b: data, big: h.BigEndian}
	if describe := h.topologyDescriber(f); describe != nil && full {
		return describe(c)
	} else if describe != nil {
		return []string{f.String() + " info available, use -I to display"}
	}
	if line := h.describeInOneLine(f, c); line != "" {
		return []string{line}
	}
	switch f {
	case FeatureCPUCount:
		return []string{fmt.Sprintf("nrcpus online : %d", h.CPUsOnline), fmt.Sprintf("nrcpus avail : %d", h.CPUsAvailable)}
	case FeatureGroupDesc:
		return h.describeGroups()
	case FeatureSampleTime:
		first, last := c.u64(), c.u64()
		return []string{
			fmt.Sprintf("time of first sample : %d.%06d", first/1e9, first%1e9/1e3),
			fmt.Sprintf("time of last sample : %d.%06d", last/1e9, last%1e9/1e3),
			fmt.Sprintf("sample duration : %10.3f ms", float64(last-first)/1e6),
		}
	case FeatureClockData:
		return h.Clock.describe()
	case FeaturePMUCaps:
		return repeat(c, uint64(c.u32()), func(int) []string {
			capabilities := describeCapabilities(c)
			return []string{c.text() + capabilities}
		})
	}
	return nil
}

func (h *Header) describeInOneLine(f Feature, c *cursor) string {
	switch f {
	case FeatureHostname:
		return "hostname : " + h.Hostname
	case FeatureOSRelease:
		return "os release : " + h.OSRelease
	case FeatureVersion:
		return "perf version : " + h.Version
	case FeatureArch:
		return "arch : " + h.Arch
	case FeatureCPUDesc:
		return "cpudesc : " + h.CPUDesc
	case FeatureCPUID:
		return "cpuid : " + h.CPUID
	case FeatureTotalMemory:
		return fmt.Sprintf("total memory : %d kB", h.TotalMemoryKB)
	case FeatureCmdline:
		return "cmdline : " + strings.Join(h.Cmdline, " ") + " "
	case FeatureBranchStack:
		return "contains samples with branch stack"
	case FeaturePMUMappings:
		return "pmu mappings: " + strings.Join(repeat(c, uint64(c.u32()), func(int) []string {
			number := c.u32()
			return []string{fmt.Sprintf("%s = %d", c.text(), number)}
		}), ", ")
	case FeatureAuxtrace:
		return "contains AUX area data (e.g. instruction trace)"
	case FeatureStat:
		return "contains stat data"
	case FeatureClockID:
		return fmt.Sprintf("clockid frequency: %d MHz", c.u64()*1000)
	case FeatureDirFormat:
		return fmt.Sprintf("directory data version : %d", c.u64())
	case FeatureCompressed:
		c.u64() // version and type
		return fmt.Sprintf("compressed : Zstd, level = %d, ratio = %d", c.u32(), c.u32())
	case FeatureCPUPMUCaps:
		return "cpu" + describeCapabilities(c)
	}
	return ""
}

// repeat describes up to count entries, and stops at damage.
func repeat(c *cursor, count uint64, describe func(i int) []string) []string {
	var lines []string
	for i := range c.count(count, 4) {
		entry := describe(i)
		if c.short {
			break
		}
		lines = append(lines, entry...)
	}
	return lines
}

func describeCapabilities(c *cursor) string {
	list := repeat(c, uint64(c.u32()), func(int) []string { return []string{c.text() + "=" + c.text()} })
	if len(list) == 0 {
		list = []string{"not available"}
	}
	return " pmu capabilities: " + strings.Join(list, ", ")
}

func (h *Header) describeEvents() []string {
	var lines []string
	for _, e := range h.Events {
		line := "event : name = " + e.Name + ", "
		if len(e.IDs) > 0 {
			ids := make([]string, len(e.IDs))
			for i, id := range e.IDs {
				ids[i] = strconv.FormatUint(id, 10)
			}
			line += ", id = { " + strings.Join(ids, ", ") + " }"
		}
		lines = append(lines, line+", "+e.Attr.Describe(" = "))
	}
	return lines
}

func (h *Header) describeGroups() []string {
	var lines []string
	for i, leader := range h.Events {
		if leader.GroupSize > 1 {
			var names []string
			for _, e := range h.Events[i:min(i+leader.GroupSize, len(h.Events))] {
				names = append(names, e.Name)
			}
			lines = append(lines, "group: "+leader.GroupName+"{"+strings.Join(names, ",")+"}")
		}
	}
	return lines
}

func (d *ClockData) describe() []string {
	names := []string{0: "realtime", 1: "monotonic", 4: "monotonic_raw", 7: "boottime", 11: "tai"}
	name := nameAt(names, uint64(d.ClockID), "")
	wall := time.Unix(0, int64(d.WallTimeNS))
	return []string{
		fmt.Sprintf("clockid: %s (%d)", name, d.ClockID),
		fmt.Sprintf("reference time: %s = %d.%06d (TOD) = %d.%09d (%s)", wall.Format("2006-01-02 15:04:05.000000"),
			wall.Unix(), wall.Nanosecond()/1e3, d.ClockNS/1e9, d.ClockNS%1e9, name),
	}
}

func (h *Header) topologyDescriber(f Feature) func(*cursor) []string {
	switch f {
	case FeatureCPUTopology:
		return h.describeCPUs
	case FeatureNUMATopology:
		return describeNodes
	case FeatureCache:
		return describeCaches
	case FeatureMemoryTopology:
		return describeMemory
	case FeatureHybridTopology:
		return func(c *cursor) []string {
			return append([]string{"hybrid cpu system:"},
				repeat(c, uint64(c.u32()), func(int) []string { return []string{c.text() + " cpu list : " + c.text()} })...)
		}
	}
	return nil
}

// describeCPUs reads a section that has grown twice; older writers end it early.
func (h *Header) describeCPUs(c *cursor) []string {
	sockets, threads := c.texts(), c.texts()
	places := cursor{b: c.bytes(8 * uint64(h.CPUsAvailable)), big: c.big}
	dies := c.texts()
	var lines []string
	for _, siblings := range []struct {
		label string
		lists []string
	}{{"sockets", sockets}, {"dies   ", dies}, {"threads", threads}} {
		for _, list := range siblings.lists {
			lines = append(lines, "sibling "+siblings.label+" : "+list)
		}
	}
	if len(places.b) == 0 {
		return append(lines, "Core ID and Socket ID information is not available")
	}
	return append(lines, repeat(&places, uint64(h.CPUsAvailable), func(cpu int) []string {
		core, socket, die := places.i32(), places.i32(), ""
		if len(dies) > 0 {
			die = fmt.Sprintf("Die ID %d, ", c.i32())
		}
		return []string{fmt.Sprintf("CPU %d: Core ID %d, %sSocket ID %d", cpu, core, die, socket)}
	})...)
}

func describeNodes(c *cursor) []string {
	return repeat(c, uint64(c.u32()), func(int) []string {
		node := c.u32()
		return []string{
			fmt.Sprintf("node%d meminfo  : total = %d kB, free = %d kB", node, c.u64(), c.u64()),
			fmt.Sprintf("node%d cpu list : %s", node, c.text()),
		}
	})
}

func describeCaches(c *cursor) []string {
	c.u32() // version
	return append([]string{"CPU cache info:"}, repeat(c, uint64(c.u32()), func(int) []string {
		level := c.u32()
		c.bytes(12) // line size, sets and ways
		return []string{fmt.Sprintf(" L%d %-15s %8s [%s]", level, c.text(), c.text(), c.text())}
	})...)
}

func describeMemory(c *cursor) []string {
	c.u64() // version
	blockSize, nodes := c.u64(), c.u64()
	return append([]string{fmt.Sprintf("memory nodes (nr %d, block size %#x):", nodes, blockSize)}, repeat(c, nodes, func(int) []string {
		node := c.u64()
		c.u64() // the size of the bitmap, which states it again
		ranges, blocks := describeBitmap(c.ids((c.u64() + 63) / 64))
		size, unit := blocks*blockSize, "B"
		for _, next := range []string{"K", "M", "G"} {
			if size/1024 > 1 {
				size, unit = size/1024, next
			}
		}
		return []string{fmt.Sprintf(" %3d [%d%s]: %s", node, size, unit, ranges)}
	})...)
}

func describeBitmap(words []uint64) (ranges string, count uint64) {
	isSet := func(i int) bool { return i < 64*len(words) && words[i/64]>>(i%64)&1 != 0 }
	var parts []string
	for i := 0; i < 64*len(words); i++ {
		start := i
		for ; isSet(i); i++ {
			count++
		}
		if i == start+1 {
			parts = append(parts, strconv.Itoa(start))
		} else if i > start {
			parts = append(parts, fmt.Sprintf("%d-%d", start, i-1))
		}
	}
	return strings.Join(parts, ","), count
}
