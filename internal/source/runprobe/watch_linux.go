package runprobe

import (
	"fmt"
	"time"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/base/histogram"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// A Watcher times the runs of one program until it is closed. It leaves run statistics as they are.
type Watcher struct {
	overhead *Overhead
	meter    *meter
	probe    *probe
}

// Watch starts timing a loaded program, which takes some milliseconds. The error says why it cannot.
func Watch(id uint32) (*Watcher, error) {
	target, err := ebpf.NewProgramFromID(ebpf.ProgramID(id))
	if err != nil {
		return nil, fmt.Errorf("BPF program %d: %w", id, explainPermission(err))
	}
	defer target.Close()
	about, _, err := new(bpfprog.Fetcher).Fetch(target.FD())
	if err != nil {
		return nil, err
	}
	w := &Watcher{}
	w.meter, err = newMeter(nil)
	if err != nil {
		return nil, err
	}
	if err := w.start(target, about); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Watcher) start(target *ebpf.Program, about *bpfprog.Program) (err error) {
	w.probe, err = w.meter.attachTo(target, about)
	if err != nil {
		return err
	}
	w.overhead, err = measureOverhead(nil)
	if err != nil {
		return err
	}
	return w.meter.set(control{On: 1, Floor: w.overhead.Floor})
}

// Times returns the times of all runs so far.
func (w *Watcher) Times() (*histogram.Histogram, error) {
	r, err := w.probe.read()
	if err != nil {
		return nil, err
	}
	return &r.times, nil
}

// Added returns the time by which the probes slow each run.
func (w *Watcher) Added() time.Duration { return time.Duration(w.overhead.Added) }

// Close takes the probes off.
func (w *Watcher) Close() {
	if w.probe != nil {
		w.probe.close()
	}
	w.meter.close()
}
