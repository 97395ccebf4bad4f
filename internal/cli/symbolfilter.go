package cli

import (
	"strings"

	"github.com/bpfprof/bpfprof/internal/resolve"
)

// onlySymbolsWith does what resolve.Filter.Symbols does, for the functions whose names contain part.
func onlySymbolsWith(part string, anyFrame bool, next func(*resolve.Sample) error) func(*resolve.Sample) error {
	admits := func(l *resolve.Location) bool {
		if !l.Excluded && (l.Function == nil || !strings.Contains(l.Function.Name, part)) {
			l.Excluded = true
		}
		return !l.Excluded
	}
	return func(s *resolve.Sample) error {
		kept := admits(s.Leaf)
		for _, frame := range s.Stack {
			kept = admits(frame.Location) && anyFrame || kept
		}
		if !kept {
			return nil
		}
		return next(s)
	}
}
