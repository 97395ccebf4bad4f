package hist

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Set sums up a whole recording, each event apart.
type Set struct {
	opts     Options
	profiles []*Profile // by event index
}

// Profile is the sums of one event.
type Profile struct {
	Event *perffile.Event
	*Histogram
	Programs Programs
}

// NewSet returns an empty Set whose histograms have these options.
func NewSet(opts Options) *Set { return &Set{opts: opts} }

// Options returns the options of its histograms.
func (s *Set) Options() Options { return s.opts }

// Profile returns the sums of an event, which are empty if it had no samples.
func (s *Set) Profile(e *perffile.Event) *Profile {
	for e.Index >= len(s.profiles) {
		s.profiles = append(s.profiles, nil)
	}
	if s.profiles[e.Index] == nil {
		s.profiles[e.Index] = &Profile{Event: e, Histogram: New(s.opts)}
	}
	return s.profiles[e.Index]
}

// Add adds a sample. It has the form of resolve.Handler.Sample, and never fails.
func (s *Set) Add(sample *resolve.Sample) error {
	p := s.Profile(sample.Event)
	p.Add(sample)
	p.Programs.Add(sample)
	return nil
}
