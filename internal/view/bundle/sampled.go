package bundle

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Run reads a session's recording to its end, as Session.Run does.
type Run func(resolve.Handler) error

// Sampled is the code that a recording's samples and their stacks touch.
type Sampled struct {
	Objects   []*resolve.Object // by path
	locations []*resolve.Location
}

// ReadSampled reads a recording.
func ReadSampled(run Run) (*Sampled, error) {
	s := &Sampled{}
	var seen []bool // by Location.ID
	objects := map[*resolve.Object]bool{}
	add := func(l *resolve.Location) {
		if missing := int(l.ID) + 1 - len(seen); missing > 0 {
			seen = append(seen, make([]bool, missing)...)
		}
		if seen[l.ID] {
			return
		}
		seen[l.ID] = true
		s.locations = append(s.locations, l)
		if !objects[l.Object] {
			objects[l.Object] = true
			s.Objects = append(s.Objects, l.Object)
		}
	}
	err := run(resolve.Handler{Sample: func(sample *resolve.Sample) error {
		add(sample.Leaf)
		for _, frame := range sample.Stack {
			add(frame.Location)
		}
		return nil
	}})
	slices.SortStableFunc(s.Objects, func(a, b *resolve.Object) int { return cmp.Compare(a.Path, b.Path) })
	return s, err
}
