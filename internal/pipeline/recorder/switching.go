//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// SetSampling resumes or pauses the event of that name, with its group, or with ""
// every event. Mappings and programs are followed all the while.
func (r *Recorder) SetSampling(name string, on bool) error {
	events := r.source.events
	if name != "" {
		i := slices.IndexFunc(events, func(e *perfevent.Event) bool { return e.Name == name })
		if i < 0 {
			return fmt.Errorf("the recording has no event %q", name)
		}
		for events[i].Leads == 0 {
			i--
		}
		events = events[i : i+events[i].Leads]
	}
	defer r.hurry()
	return r.source.switchEvents(events, on)
}

// switchEvents starts or stops the samples of some events.
func (s *source) switchEvents(events []*perfevent.Event, on bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return nil
	}
	if on {
		return s.enable(events)
	}
	return s.disable(events)
}

// endSampling stops the samples for good.
func (s *source) endSampling() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	return s.disable(s.events)
}

// expectExec notes that the command's exec is about to enable every event.
func (s *source) expectExec() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginSpan()
	s.enabled = slices.Clone(s.events)
}

func (s *source) isEnabled(e *perfevent.Event) bool { return slices.Contains(s.enabled, e) }

func (s *source) enable(events []*perfevent.Event) (err error) {
	if len(s.enabled) == 0 {
		s.beginSpan()
	}
	events = slices.DeleteFunc(slices.Clone(events), s.isEnabled)
	if slices.Contains(events, s.waitEvent) {
		s.pending.resumed = perfevent.Now(s.clock)
	}
	s.enabled = append(s.enabled, events...)
	for _, r := range s.sampling {
		err = errors.Join(err, r.Enable(among(events)))
	}
	return err
}

func (s *source) disable(events []*perfevent.Event) (err error) {
	if !slices.ContainsFunc(s.enabled, among(events)) {
		return nil
	}
	for _, r := range s.sampling {
		err = errors.Join(err, r.Disable(among(events)))
	}
	s.enabled = slices.DeleteFunc(s.enabled, among(events))
	span := s.measure()
	span.Stopped = len(s.enabled) == 0 || slices.Contains(events, s.waitEvent)
	s.pending.cpuTimes = append(s.pending.cpuTimes, span)
	return err
}

func among(events []*perfevent.Event) func(*perfevent.Event) bool {
	return func(e *perfevent.Event) bool { return slices.Contains(events, e) }
}

// recordsWaits reports whether waits are being sampled now.
func (s *source) recordsWaits() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isEnabled(s.waitEvent)
}
