package report

import (
	"regexp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Edits changes samples before they are summed up. The zero value changes nothing.
type Edits struct {
	// HideUnresolved leaves out the samples and frames that are in no known function.
	HideUnresolved bool
	// IgnoreCallees charges a sample to the outermost function on its stack that matches.
	IgnoreCallees *regexp.Regexp
	// OnlyUnder leaves out the samples that have no matching function on their stack.
	OnlyUnder *regexp.Regexp

	edited  resolve.Sample
	matches map[match]bool
}

type match struct {
	pattern  *regexp.Regexp
	function *resolve.Function
}

// Apply returns the sample to count, which is valid until the next call, or nil.
func (e *Edits) Apply(s *resolve.Sample) *resolve.Sample {
	if e.OnlyUnder != nil && e.outermost(e.OnlyUnder, s.Frames()) < 0 {
		return nil
	}
	if e.IgnoreCallees != nil {
		if i := e.outermost(e.IgnoreCallees, s.Stack); i > 0 {
			s = e.edit(s, s.Stack[i:])
			s.SetLeaf(s.Stack[0].Location)
		}
	}
	if !e.HideUnresolved {
		return s
	}
	if s.Leaf.Function == nil {
		return nil
	}
	s = e.edit(s, s.Stack)
	s.Stack = slices.DeleteFunc(s.Stack, func(f resolve.Frame) bool { return f.Function == nil })
	return s
}

// edit returns a copy of a sample with a stack of its own.
func (e *Edits) edit(s *resolve.Sample, frames []resolve.Frame) *resolve.Sample {
	stack := append(e.edited.Stack[:0], frames...)
	e.edited = *s
	e.edited.Stack = stack
	return &e.edited
}

func (e *Edits) outermost(pattern *regexp.Regexp, frames []resolve.Frame) int {
	for i, frame := range slices.Backward(frames) {
		if frame.Function != nil && e.isMatch(match{pattern, frame.Function}) {
			return i
		}
	}
	return -1
}

func (e *Edits) isMatch(m match) bool {
	matched, known := e.matches[m]
	if !known {
		if e.matches == nil {
			e.matches = map[match]bool{}
		}
		matched = m.pattern.MatchString(m.function.Name)
		e.matches[m] = matched
	}
	return matched
}
