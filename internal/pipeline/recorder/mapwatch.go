//go:build linux

package recorder

import (
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

const (
	watchRingBytes = 16 << 10
	// maxWatchedThreads bounds the descriptors that are spent on a target's threads, over all CPUs.
	maxWatchedThreads = 256
	// While records keep coming, the rings are read after each watchPause, so
	// that a busy machine does not wake us for each.
	watchPause  = 5 * time.Millisecond
	quietPauses = 2
)

// A mappingWatch tells a holder of new mappings at once. The tracker reports them
// too, but in rings that are read too seldom for a brief process. What the watch
// misses costs only the names of such a process.
type mappingWatch struct {
	holder  *holder
	rings   []*perfevent.CPU
	records []byte

	poller   atomic.Pointer[perfevent.Poller] // the latest that was waited on
	stopping chan struct{}
	done     chan struct{}
}

// watchMappings follows as much of the coverage as it can.
func watchMappings(tracker *perfevent.Event, covered *coverage, holder *holder) *mappingWatch {
	w := &mappingWatch{holder: holder, stopping: make(chan struct{}), done: make(chan struct{})}
	cpus, _ := perfevent.OnlineCPUs()
	scopes := covered.tracked
	if len(scopes) > 1 && len(scopes)*len(cpus) > maxWatchedThreads {
		scopes = nil
		for _, pid := range covered.processes[:min(len(covered.processes), maxWatchedThreads/len(cpus))] {
			scopes = append(scopes, perfevent.Thread(pid))
		}
	}
	events := []*perfevent.Event{perfevent.NewMappingWatch(tracker)}
	for _, number := range cpus {
		cpu := perfevent.NewCPU(number, max(1, watchRingBytes/os.Getpagesize()))
		for _, scope := range scopes {
			if cpu.Open(events, scope) != nil {
				break
			}
		}
		if cpu.Ring == nil {
			cpu.Close()
			continue
		}
		w.rings = append(w.rings, cpu)
	}
	go w.run()
	return w
}

func (w *mappingWatch) run() {
	defer close(w.done)
	for w.waitForRecords() {
		for quiet := 0; quiet < quietPauses && !w.isStopped(); quiet++ {
			if w.drain() {
				quiet = -1
			}
			select {
			case <-time.After(watchPause):
			case <-w.stopping:
			}
		}
	}
}

// waitForRecords reports false if the watch is over. A Poller lives for one wait
// only, because each record wakes a thread for as long as it exists.
func (w *mappingWatch) waitForRecords() bool {
	poller, err := perfevent.NewPoller()
	if err != nil {
		return false
	}
	defer poller.Close()
	w.poller.Store(poller)
	for _, cpu := range w.rings {
		for _, d := range cpu.Descriptors {
			if poller.Add(d.FD) != nil {
				return false
			}
		}
	}
	hasRecords := func(cpu *perfevent.CPU) bool { return cpu.Ring.Unread() > 0 }
	for !w.isStopped() && !slices.ContainsFunc(w.rings, hasRecords) {
		poller.Wait(time.Time{})
	}
	return !w.isStopped()
}

// drain reports whether there were any records.
func (w *mappingWatch) drain() bool {
	w.records = w.records[:0]
	for _, cpu := range w.rings {
		w.records = cpu.Ring.Take(w.records, cpu.Ring.Unread())
	}
	for rec := range perffile.Records(w.records) {
		switch rec.Type {
		case perffile.RecordMmap2:
			if perfevent.SharesHeaders() {
				rec.ClearBuildIDFlag()
			}
			if m, err := rec.Mmap(); err == nil && m.PID > 0 {
				w.holder.holdMapped(&m)
			}
		case perffile.RecordFork:
			if task, err := rec.Task(); err == nil && task.PID != task.ParentPID {
				w.holder.holdForked(task.ParentPID, task.PID)
			}
		}
	}
	return len(w.records) > 0
}

func (w *mappingWatch) isStopped() bool {
	select {
	case <-w.stopping:
		return true
	default:
		return false
	}
}

func (w *mappingWatch) close() {
	close(w.stopping)
	if poller := w.poller.Load(); poller != nil {
		poller.Wake()
	}
	<-w.done
	for _, cpu := range w.rings {
		cpu.Close()
	}
}
