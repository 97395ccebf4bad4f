package cli

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// sampledObjects reads a recording, and returns the objects that its samples and their stacks touch.
func sampledObjects(r *recording) ([]*resolve.Object, error) {
	var objects []*resolve.Object
	seen := map[*resolve.Object]bool{}
	var last *resolve.Object
	add := func(o *resolve.Object) {
		if o != last && !seen[o] {
			seen[o], objects = true, append(objects, o)
		}
		last = o
	}
	err := r.run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		add(s.Leaf.Object)
		for _, frame := range s.Stack {
			add(frame.Object)
		}
		return nil
	}})
	slices.SortStableFunc(objects, func(a, b *resolve.Object) int { return cmp.Compare(a.Path, b.Path) })
	return objects, err
}
