// Package diff compares two recordings. It matches their code by name and by
// source text, which outlast rebuilds and reboots, and tells changes from noise.
package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
)

// Options configures a Comparison.
type Options struct {
	// Event names the event to compare. Without it, that is the first that both sides have.
	Event string
	// Relative makes shares of the samples that pass the filter, not of all.
	Relative bool
	// Drift is the standard deviation of a small row's share between runs of the
	// same code, as a fraction of that share. It comes from what neither run can
	// show: memory layout, hash seeds, clock speed and neighbours.
	Drift float64
	// SameWork says that the recordings are of one job, so that their totals can be compared.
	SameWork bool
}

// DefaultDrift is typical of a shared virtual machine.
const DefaultDrift = 0.05

// Comparison is two recordings side by side.
type Comparison struct {
	Options
	Old, New *Side
	// Notes say what limits the comparison, and what the recordings lack.
	Notes []string
	// HasStacks says that both have call stacks, so that helpers can be charged to their callers.
	HasStacks bool

	oneHasStacks bool
	names        names
	timed        *timedPrograms // nil unless both have run statistics
}

// Compare chooses the event to compare. It fails if the sides have none in common.
func Compare(old, current *Side, opts Options) (*Comparison, error) {
	c := &Comparison{Options: opts, Old: old, New: current}
	if err := c.chooseEvents(opts.Event); err != nil {
		return nil, err
	}
	if opts.SameWork && !old.Event.Same(current.Event) {
		return nil, fmt.Errorf("--same-work compares amounts of one event, and these are of %s and %s; record both with the same -e and the same privileges",
			old.Event.Name, current.Event.Name)
	}
	c.passOnNotes()
	var withStacks []*Side
	for _, s := range c.sides() {
		s.Whole = s.Event.Recorded
		if opts.Relative {
			s.Whole = s.Event.Weight
		}
		if s.Whole.Period == 0 {
			return nil, fmt.Errorf("%s: the samples of %s have no period to take shares of", s.Name, s.Event.Name)
		}
		if s.Session.Totals().Event(s.Event.Event).WithStack > 0 {
			withStacks = append(withStacks, s)
		}
	}
	c.HasStacks = len(withStacks) == 2
	c.oneHasStacks = len(withStacks) == 1
	if c.oneHasStacks {
		c.note("only %s has call stacks, so time in helpers is left out of programs and their lines; record both with -g", withStacks[0].Name)
	}
	c.matchNames()
	c.timePrograms()
	return c, nil
}

func (c *Comparison) sides() [2]*Side { return [2]*Side{c.Old, c.New} }

func (c *Comparison) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// passOnNotes says once what holds for both recordings.
func (c *Comparison) passOnNotes() {
	notes := [2][]string{c.Old.Notes(), c.New.Notes()}
	for i, s := range c.sides() {
		for _, note := range notes[i] {
			if !slices.Contains(notes[1-i], note) {
				c.note("%s: %s", s.Name, note)
			} else if s == c.Old {
				c.note("both recordings: %s", note)
			}
		}
	}
}

func (c *Comparison) chooseEvents(name string) error {
	for _, s := range c.sides() {
		if s.Session.Reader().Counts()[perffile.RecordSample] == 0 {
			return fmt.Errorf("%s has no samples", s.Name)
		}
		if s.Session.Totals().Samples() == 0 { // none is in the CPUs and times that shares are of
			return fmt.Errorf("no sample of %s passes the filters", s.Name)
		}
		// One side may lack whatever the filter selects: that is a change too.
		if len(s.Profile.Events) == 0 && !c.Relative {
			s.AddEmptyEvents()
		} else if len(s.Profile.Events) == 0 {
			return fmt.Errorf("no sample of %s passes the filters", s.Name)
		}
	}
	if c.Old.Profile.Len()+c.New.Profile.Len() == 0 {
		return fmt.Errorf("no sample of %s or %s passes the filters", c.Old.Name, c.New.Name)
	}
	if name != "" {
		for _, s := range c.sides() {
			if s.Event = s.Profile.FindEvent(name); s.Event == nil {
				return fmt.Errorf("%s has no samples of %s, only of %s", s.Name, name, s.Profile.EventNames())
			}
		}
		return nil
	}
	var common []string
	for _, old := range c.Old.Profile.Events {
		if i := slices.IndexFunc(c.New.Profile.Events, old.Same); i >= 0 {
			if common = append(common, old.Name); len(common) == 1 {
				c.Old.Event, c.New.Event = old, c.New.Profile.Events[i]
			}
		}
	}
	if len(common) > 1 {
		c.note("compared %s only; choose %s with --event", common[0], strings.Join(common[1:], " or "))
	}
	if len(common) > 0 {
		return nil
	}
	for _, s := range c.sides() {
		i := slices.IndexFunc(s.Profile.Events, (*stacks.Event).CountsCPUTime)
		if i < 0 {
			return fmt.Errorf("the recordings have no event in common: %s has %s, and %s has %s",
				c.Old.Name, c.Old.Profile.EventNames(), c.New.Name, c.New.Profile.EventNames())
		}
		s.Event = s.Profile.Events[i]
	}
	c.note("compared %s with %s, which sample differently; record both with the same -e and the same privileges", c.Old.Event.Name, c.New.Event.Name)
	return nil
}
