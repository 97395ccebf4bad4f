package perffile

import (
	"fmt"
	"strings"
)

var (
	hardwareNames = []string{
		"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses",
		"bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	}
	softwareNames = []string{
		"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
		"major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
	}
	cacheNames    = []string{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"}
	cacheAccesses = []string{"loads", "stores", "prefetches"}
	cacheMisses   = []string{"load-misses", "store-misses", "prefetch-misses"}
)

// DefaultName spells the event as perf does when a recording does not name it.
func (a *Attr) DefaultName() string {
	name := fmt.Sprintf("unknown attr type: %d", a.Type)
	switch a.Type {
	case TypeHardware:
		name = nameAt(hardwareNames, a.Config&0xffffffff, "unknown-hardware")
	case TypeSoftware:
		name = nameAt(softwareNames, a.Config, "unknown-software")
	case TypeCache:
		operations := cacheAccesses
		if a.Config>>16&0xff != 0 {
			operations = cacheMisses
		}
		name = nameAt(cacheNames, a.Config&0xff, "unknown") + "-" + nameAt(operations, a.Config>>8&0xff, "unknown")
	case TypeRaw:
		name = fmt.Sprintf("raw %#x", a.Config)
	case TypeBreakpoint:
		name = fmt.Sprintf("mem:%#x", a.Config1)
	case TypeTracepoint:
		return "unknown tracepoint"
	}
	if modifiers := a.modifiers(); modifiers != "" {
		return name + ":" + modifiers
	}
	return name
}

func (a *Attr) modifiers() string {
	var out string
	include := func(letter string, exclude AttrFlags) {
		if a.Flags&exclude == 0 {
			out += letter
		}
	}
	if a.Flags&(FlagExcludeKernel|FlagExcludeUser|FlagExcludeHypervisor) != 0 {
		include("k", FlagExcludeKernel)
		include("u", FlagExcludeUser)
		include("h", FlagExcludeHypervisor)
	}
	out += strings.Repeat("p", a.Precise())
	// perf names the host and guest bits only when they differ from what the
	// other modifiers imply.
	if a.Flags&FlagExcludeHost != 0 || (a.Flags&FlagExcludeGuest != 0) == (out != "") {
		include("H", FlagExcludeHost)
		include("G", FlagExcludeGuest)
	}
	return out
}

func nameAt(names []string, i uint64, unknown string) string {
	if i < uint64(len(names)) {
		return names[i]
	}
	return unknown
}
