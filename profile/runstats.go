package profile

import (
	"time"

	"github.com/bpfprof/bpfprof/ksym"
)

// RunStats are the kernel's counts for one BPF program, over the whole machine.
type RunStats struct {
	Program ksym.Program
	Runs    uint64
	// RunTime is that of all runs, with the helpers and tail calls that they made.
	RunTime time.Duration
	// RecursionMisses are runs that the kernel skipped because the program was running already.
	RecursionMisses uint64
}

// RunStats returns the counts of each program that ran in the part read so far. It is
// empty for a recording without statistics, which record --bpf-stats adds.
func (r *Reader) RunStats() []RunStats {
	var all []RunStats
	for _, load := range r.session.Loads() {
		counts := r.session.Catalog().RunSeries(load.ID).Total()
		if counts.Runs > 0 || counts.Misses > 0 {
			all = append(all, RunStats{*programOf(load, nil), counts.Runs, counts.RunTime, counts.Misses})
		}
	}
	return all
}
