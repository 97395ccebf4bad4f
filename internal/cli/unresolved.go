package cli

import "github.com/bpfprof/bpfprof/internal/pipeline/resolve"

// withoutUnresolved passes on the samples that landed in a known function,
// with only the frames that did.
func withoutUnresolved(next func(*resolve.Sample) error) func(*resolve.Sample) error {
	var named resolve.Sample
	return func(s *resolve.Sample) error {
		if s.Leaf.Function == nil {
			return nil
		}
		stack := named.Stack[:0]
		for _, frame := range s.Stack {
			if frame.Function != nil {
				stack = append(stack, frame)
			}
		}
		named = *s
		named.Stack = stack
		return next(&named)
	}
}
