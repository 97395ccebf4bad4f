//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

const (
	sideBandRingBytes = 128 << 10
	slowRingBytes     = 128 << 10
	usualRingBytes    = 512 << 10
	stackRingBytes    = 4 << 20
	allRingsBytes     = 256 << 20
	slowFrequency     = 200
)

// ringPages returns a size that suits how much the events write.
func ringPages(events []*perfevent.Event) int {
	size := slowRingBytes
	for _, e := range events {
		if e.Attr.SampleType&perffile.SampleUserStack != 0 {
			size = stackRingBytes
			for size > usualRingBytes && size*runtime.NumCPU() > allRingsBytes {
				size /= 2
			}
		} else if e.Attr.Flags&perffile.FlagFreq == 0 || e.Attr.Period > slowFrequency {
			size = max(size, usualRingBytes)
		}
	}
	return size / os.Getpagesize()
}

// openRings opens a ring on each CPU. While the user may not lock the memory
// for all of them, it halves *pages, down to least.
func openRings(cpus []int, pages *int, least int, open func(cpu int) (*ring, error)) ([]*ring, error) {
	var rings []*ring
	for len(rings) < len(cpus) {
		r, err := open(cpus[len(rings)])
		if rings = append(rings, r); err == nil {
			continue
		}
		for _, r := range rings {
			r.close()
		}
		if !errors.Is(err, perfevent.ErrLockedMemory) || *pages <= least {
			return nil, err
		}
		rings, *pages = nil, *pages/2
	}
	return slices.DeleteFunc(rings, func(r *ring) bool { return r.Ring == nil }), nil
}

// openSideBand starts following the JIT code of the whole machine: an event on
// one process would see only what that process loads.
func (s *source) openSideBand(event *perfevent.Event) error {
	cpus, err := perfevent.OnlineCPUs()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sideBand, s.sidePages = event, max(1, sideBandRingBytes/os.Getpagesize())
	if s.side, err = openRings(cpus, &s.sidePages, 1, s.openSideRing); err != nil {
		s.sideBand = nil
		return err
	}
	s.dater = newDater(event)
	return nil
}

func (s *source) openSideRing(cpu int) (*ring, error) {
	r := &ring{CPU: perfevent.NewCPU(cpu, s.sidePages), generation: perfevent.CPUGeneration(cpu)}
	if err := r.Open([]*perfevent.Event{s.sideBand}, perfevent.Everyone); err != nil {
		return r, err
	}
	if s.watcher == nil {
		return r, s.poller.Add(r.Descriptors[0].FD)
	}
	var err error
	r.watch, err = s.watcher.Watch(r.CPU)
	if err == nil && !r.watch.Urgent {
		s.notes.add(topicRealTime, diagnose.NoRealTime().String())
	}
	return r, err
}

// openSampling opens the tracker and, disabled, the sampled events, in place of any
// before. Rings have the given size or, if the user may not lock that much, no less than least.
func (s *source) openSampling(pages, least int) error {
	// A thread's event may be opened on an offline CPU, and counts once that is back.
	cpus, err := perfevent.PresentCPUs()
	if s.coverage.cpuWide {
		cpus, err = perfevent.OnlineCPUs()
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.sampling {
		r.close()
	}
	s.pages, s.pending.records = pages, nil
	if s.sampling, err = openRings(cpus, &s.pages, least, s.openSamplingRing); err != nil {
		return err
	}
	if len(s.sampling) == 0 {
		return errors.New("the processes to record have ended")
	}
	opened := map[*perfevent.Event]bool{}
	for _, r := range s.sampling {
		for _, d := range r.Descriptors {
			opened[d.Event] = true
		}
	}
	if !slices.ContainsFunc(s.events, func(e *perfevent.Event) bool { return opened[e] }) {
		return fmt.Errorf("%s does not exist on the chosen CPUs", s.events[0].Name)
	}
	return nil
}

// watchRings lets the sampling rings wake the source.
func (s *source) watchRings() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.sampling {
		if err := s.watch(r); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) watch(r *ring) error {
	for _, d := range r.Descriptors {
		if d.Event != s.tracker {
			continue
		}
		if err := s.poller.Add(d.FD); err != nil {
			return err
		}
		if !s.coverage.cpuWide {
			s.threads++
		}
	}
	return nil
}

func (s *source) openSamplingRing(cpu int) (*ring, error) {
	r := &ring{CPU: perfevent.NewCPU(cpu, s.pages), generation: perfevent.CPUGeneration(cpu)}
	s.tracker.Attr.Wakeup = uint32(s.pages * os.Getpagesize() / 2)
	if err := s.openScopes(r, []*perfevent.Event{s.tracker}, s.coverage.tracked); err != nil {
		return r, err
	}
	if r.Ring == nil || s.coverage.cpus != nil && !slices.Contains(s.coverage.cpus, cpu) {
		return r, nil
	}
	return r, s.openScopes(r, s.events, s.coverage.sampled)
}

func (s *source) openScopes(r *ring, events []*perfevent.Event, scopes []perfevent.Scope) error {
	var refusal error
	before := len(r.Descriptors)
	for _, scope := range scopes {
		err := r.Open(events, scope)
		if s.coverage.lenient && errors.Is(err, os.ErrPermission) {
			refusal = err
		} else if err != nil {
			return err
		}
	}
	if refusal != nil && len(r.Descriptors) > before {
		s.notes.add(topicThreads, "some of the user's processes are privileged and are not recorded; run with sudo")
		return nil
	}
	return refusal
}
