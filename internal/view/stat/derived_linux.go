package stat

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A figure is derived from a count and those beside it.
type figure struct {
	value  float64
	format string // "" if a count that it needs is missing
	unit   string
}

// A kind is a generic event, on whichever PMU.
type kind struct{ typ, config uint32 }

func hardware(config uint32) kind { return kind{perffile.TypeHardware, config} }
func loads(cache uint32) kind     { return kind{perffile.TypeCache, cache} }
func misses(cache uint32) kind {
	return kind{perffile.TypeCache, cache | unix.PERF_COUNT_HW_CACHE_RESULT_MISS<<16}
}

var (
	clock          = kind{perffile.TypeSoftware, perffile.SoftwareCPUClock}
	cycles         = hardware(unix.PERF_COUNT_HW_CPU_CYCLES)
	instructions   = hardware(unix.PERF_COUNT_HW_INSTRUCTIONS)
	frontendStalls = hardware(unix.PERF_COUNT_HW_STALLED_CYCLES_FRONTEND)
	backendStalls  = hardware(unix.PERF_COUNT_HW_STALLED_CYCLES_BACKEND)
)

// shares are the events that are shown as a percentage of another.
var shares = []struct {
	part, whole kind
	unit        string
}{
	{frontendStalls, cycles, "frontend cycles idle"},
	{backendStalls, cycles, "backend cycles idle"},
	{hardware(unix.PERF_COUNT_HW_BRANCH_MISSES), hardware(unix.PERF_COUNT_HW_BRANCH_INSTRUCTIONS), "of all branches"},
	{hardware(unix.PERF_COUNT_HW_CACHE_MISSES), hardware(unix.PERF_COUNT_HW_CACHE_REFERENCES), "of all cache refs"},
	{misses(unix.PERF_COUNT_HW_CACHE_L1D), loads(unix.PERF_COUNT_HW_CACHE_L1D), "of all L1-dcache accesses"},
	{misses(unix.PERF_COUNT_HW_CACHE_L1I), loads(unix.PERF_COUNT_HW_CACHE_L1I), "of all L1-icache accesses"},
	{misses(unix.PERF_COUNT_HW_CACHE_LL), loads(unix.PERF_COUNT_HW_CACHE_LL), "of all LL-cache accesses"},
	{misses(unix.PERF_COUNT_HW_CACHE_DTLB), loads(unix.PERF_COUNT_HW_CACHE_DTLB), "of all dTLB cache accesses"},
	{misses(unix.PERF_COUNT_HW_CACHE_ITLB), loads(unix.PERF_COUNT_HW_CACHE_ITLB), "of all iTLB cache accesses"},
}

func kindOf(r *row) kind {
	if r.Attr.IsClock() {
		return clock
	}
	return kind{r.Type, uint32(r.Config)}
}

// A setting is what two counts must have in common to be compared.
type setting struct {
	cpu      int
	cgroup   string
	excluded perffile.AttrFlags
}

func settingOf(r *row) setting {
	const exclusions = perffile.FlagExcludeUser | perffile.FlagExcludeKernel | perffile.FlagExcludeHypervisor |
		perffile.FlagExcludeHost | perffile.FlagExcludeIdle
	return setting{r.cpu, r.cgroup, r.Attr.Flags & exclusions}
}

// peers are the rows of a result by setting and kind, so that many CPUs and events cost no more than their rows.
type peers map[peerKey][]*row

type peerKey struct {
	setting
	kind
}

func newPeers(rows []row) peers {
	p := peers{}
	for i := range rows {
		key := peerKey{settingOf(&rows[i]), kindOf(&rows[i])}
		p[key] = append(p[key], &rows[i])
	}
	return p
}

// beside returns the count of another event that was taken like r's, or 0. A member of a group looks only there.
func (p peers) beside(r *row, wanted kind) float64 {
	for _, other := range p[peerKey{settingOf(r), wanted}] {
		sameCores := wanted == clock || other.CorePMU() == r.CorePMU()
		if sameCores && (r.group == 0 || r.group == other.group) {
			return other.mean
		}
	}
	return 0
}

// derive returns at least one figure.
func (p peers) derive(r *row, elapsedNanos float64) []figure {
	if !r.wasCounted() {
		return []figure{{}}
	}
	switch kindOf(r) {
	case clock:
		return []figure{ratio(r.mean, elapsedNanos, "%8.3f", "CPUs utilized")}
	case cycles:
		return []figure{nonzeroRatio(r.mean, p.beside(r, clock), "%8.3f", "GHz")}
	case instructions:
		figures := []figure{ratio(r.mean, p.beside(r, cycles), "%7.2f ", "insn per cycle")}
		if stalls := max(p.beside(r, frontendStalls), p.beside(r, backendStalls)); stalls > 0 && r.mean > 0 {
			figures = append(figures, ratio(stalls, r.mean, "%7.2f ", "stalled cycles per insn"))
		}
		return figures
	}
	for _, share := range shares {
		if share.part == kindOf(r) {
			return []figure{nonzeroRatio(100*r.mean, p.beside(r, share.whole), "%7.2f%%", share.unit)}
		}
	}
	return []figure{rate(r.amount(), p.beside(r, clock))}
}

func ratio(count, whole float64, format, unit string) figure {
	if whole == 0 {
		return figure{unit: unit}
	}
	return figure{count / whole, format, unit}
}

func nonzeroRatio(count, whole float64, format, unit string) figure {
	if count == 0 {
		return figure{unit: unit}
	}
	return ratio(count, whole, format, unit)
}

func rate(count, nanos float64) figure {
	if nanos == 0 {
		return figure{unit: "(null)"} // only -j shows it, and perf's has this word
	}
	f := ratio(1e9*count, nanos, "%8.3f", "/sec")
	for _, prefix := range "KMG" {
		if f.value > 1000 {
			f.value /= 1000
			f.unit = fmt.Sprintf("%c/sec", prefix)
		}
	}
	return f
}
