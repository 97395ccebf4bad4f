package bench

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/source/testrun"
)

const (
	// One part in so many of the duration goes into samples, up to longestSampling for a program.
	samplingPart    = 6
	longestSampling = 10 * time.Second
	// frequency is a prime, so that samples do not fall in step with the batches.
	frequency = 9973
)

// A window is the time in which one trial ran under sampling.
type window struct {
	resolve.TimeRange
	trial *trial
}

func now() uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // fails only for a clock that does not exist
	return uint64(t.Nano())
}

// sample records this thread while it runs each trial, and finds the hot lines. No time is taken meanwhile.
func (m *measurement) sample(instances []*testrun.Instance) error {
	if len(m.trials) == 0 {
		return nil
	}
	var debug []*bpfobj.Object
	for _, object := range m.objects {
		if object.Debug != nil {
			debug = append(debug, object.Debug)
		}
	}
	var recording bytes.Buffer
	rec, err := recorder.Start(recorder.Options{
		Target: recorder.Target{TIDs: []int{unix.Gettid()}},
		Sampling: perfevent.Settings{
			Frequency: frequency, CallGraph: perfevent.CallGraph{Unwinder: perfevent.FramePointers},
			Levels: perfevent.Kernel, NoInherit: true,
		},
		BPFObjects: debug, Stream: &recording, File: m.Recording, Version: m.Version, Cmdline: m.Cmdline,
	})
	if err != nil && m.Recording != "" {
		return fmt.Errorf("-o: %w", err)
	} else if err != nil {
		m.note("there are no hot lines, because the programs cannot be sampled: %v", err)
		return nil
	}
	windows, err := m.runWindows(instances)
	rec.Stop()
	if err := errors.Join(err, rec.Wait()); err != nil {
		return err
	}
	in, err := input.New(&recording)
	if err != nil {
		return err
	}
	defer in.Close()
	return m.findLines(in, windows, instances)
}

func (m *measurement) runWindows(instances []*testrun.Instance) ([]window, error) {
	const slice = 200 * time.Millisecond // between two reports of progress
	each := min(longestSampling, m.Duration/samplingPart/time.Duration(len(m.trials)))
	var windows []window
	for _, t := range m.trials {
		start := now()
		for left := each; left > 0; left = each - time.Duration(now()-start) {
			if _, err := t.timer.Time(t.loaded(instances, t.objects), min(left, slice, each/2)); err != nil {
				return nil, fmt.Errorf("%s: %w", t.Name, err)
			}
			m.progress()
		}
		windows = append(windows, window{resolve.TimeRange{Start: start, End: now()}, t})
	}
	return windows, nil
}
