package stacks

import (
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Event is an event of one or more recordings, under its name in the first.
type Event struct {
	*perffile.Event
	resolve.Weight // of its samples in the profile
	// Recorded also counts those that the filter rejected, as report's shares do.
	Recorded resolve.Weight
	// Grain is the largest period that divides those of all its samples.
	Grain uint64

	key eventKey
}

func (e *Event) add(s *resolve.Sample) {
	e.Add(s.Weight())
	for rest := s.Period; rest != 0 && rest != e.Grain; {
		e.Grain, rest = rest, e.Grain%rest // Euclid's algorithm
	}
}

// eventKey says what an event counts, however it was spelled and sampled.
type eventKey struct {
	typ      uint32
	config   uint64
	name     string
	excludes perffile.AttrFlags
	repeat   int // a recording may have the same event twice
}

func keyOf(e *perffile.Event) eventKey {
	key := eventKey{excludes: e.Attr.Flags & (perffile.FlagExcludeUser | perffile.FlagExcludeKernel)}
	switch e.Attr.Type {
	case perffile.TypeHardware, perffile.TypeSoftware, perffile.TypeCache, perffile.TypeRaw:
		key.typ, key.config = e.Attr.Type, e.Attr.Config
	default: // tracepoints and other PMUs are numbered anew at each boot
		key.name = e.Name
	}
	return key
}

// Same reports whether the events of two profiles count the same thing.
func (e *Event) Same(other *Event) bool { return e.key == other.key }

// CountsCPUTime reports whether the event is a clock or the cycle counter.
func (e *Event) CountsCPUTime() bool {
	return e.Attr.IsClock() || e.Attr.Type == perffile.TypeHardware && uint32(e.Attr.Config) == 0
}

// FindEvent returns the event that a user means by name, with or without its
// modifiers, or nil.
func (p *Profile) FindEvent(name string) *Event {
	for _, suffix := range []string{"", ":", "/"} {
		for _, e := range p.Events {
			if e.Name == name || suffix != "" && strings.HasPrefix(e.Name, name+suffix) {
				return e
			}
		}
	}
	return nil
}

// EventNames lists the events, for a message.
func (p *Profile) EventNames() string {
	var names []string
	for _, e := range p.Events {
		names = append(names, e.Name)
	}
	return strings.Join(names, ", ")
}
