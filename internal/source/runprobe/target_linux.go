package runprobe

import (
	"fmt"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/base/histogram"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Figures are what one program did in a stretch of time.
type Figures struct {
	Program *bpfprog.Program
	Runs    uint64
	RunTime uint64 // nanoseconds, with the untimed runs at the mean of the others

	// Times and Events cover the runs that the probes saw. They are nil if Refusal says why there are no probes.
	Times   *histogram.Histogram
	Events  []uint64
	Refusal error

	// Late says that the program was found after the start, so that its first runs may be untimed.
	Late bool
	// Incomplete says that those first runs were not even counted.
	Incomplete bool
	// TailCalled says that other programs can tail-call it. Such runs pass by both probes and statistics.
	TailCalled bool
}

// A target is a selected program. Its descriptor keeps its counts, though not its attachment, alive.
type target struct {
	about   *bpfprog.Program
	handle  *ebpf.Program
	probe   *probe // nil after a refusal
	refusal error

	late, incomplete, tailCalled bool
	// unprobed is what run statistics counted before the probes came, until that has been reported.
	unprobed bpfprog.RunStats

	lastStats   bpfprog.RunStats
	lastReading *reading
}

func (t *target) stats() (bpfprog.RunStats, error) {
	stats, err := t.handle.Stats()
	if err != nil {
		return bpfprog.RunStats{}, fmt.Errorf("reading the run statistics of %s: %w", t.about.Name, err)
	}
	return bpfprog.RunStats{Runs: stats.RunCount, RunTime: stats.Runtime}, nil
}

// advance returns the figures since the last call.
func (t *target) advance() (Figures, error) {
	stats, err := t.stats()
	if err != nil {
		return Figures{}, err
	}
	counted := stats.Sub(t.lastStats)
	t.lastStats = stats
	f := Figures{
		Program: t.about, Runs: counted.Runs, RunTime: uint64(counted.RunTime), Refusal: t.refusal,
		Late: t.late, Incomplete: t.incomplete, TailCalled: t.tailCalled,
	}
	if t.probe == nil {
		return f, nil
	}
	r, err := t.probe.read()
	if err != nil {
		return Figures{}, err
	}
	f.Times = r.times.Since(&t.lastReading.times)
	for i := range t.probe.events {
		f.Events = append(f.Events, r.events[i]-t.lastReading.events[i])
	}
	timed := f.Times.Count()
	probedRuns := timed + r.untimed - t.lastReading.untimed
	if t.late && !t.incomplete {
		// Only run statistics saw the runs that came while the probes were being attached.
		probedRuns = max(timed, counted.Runs-t.unprobed.Runs)
	}
	f.Runs = t.unprobed.Runs + probedRuns
	if timed > 0 { // then run statistics are of no use for the time, since theirs includes the probes
		f.RunTime = uint64(t.unprobed.RunTime) + uint64(float64(f.Times.Sum)*(float64(probedRuns)/float64(timed)))
	} else if f.Runs == 0 {
		f.RunTime = 0
	}
	t.lastReading = r
	t.unprobed = bpfprog.RunStats{}
	return f, nil
}

func (t *target) close() {
	if t.probe != nil {
		t.probe.close()
	}
	t.handle.Close()
}
