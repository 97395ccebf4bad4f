package resolve

import (
	"cmp"
	"fmt"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

const (
	cutName = "[stack cut]"
	// defaultDepth is kernel.perf_event_max_stack as kernels come. An event that states no limit gets that setting.
	defaultDepth = 127
)

// cutStacks tracks the stacks that the kernel stopped walking at its depth limit.
type cutStacks struct {
	root  *Location
	count uint64
	depth int
	// raised says that a stack was deeper than defaultDepth, so that the setting is unknown.
	raised bool
}

// IsCut reports whether l is no code, but the root of the stacks whose outer frames are missing.
func (l *Location) IsCut() bool { return l.Object.Kind == KindUnknown && l.Object.Name == cutName }

// markIfCut gives a stack that reaches the limit a root of its own, since its
// outermost frame would pass for the start of a thread.
func (s *Session) markIfCut(sample *Sample) {
	stated := int(sample.Event.Attr.MaxStack)
	limit := cmp.Or(stated, defaultDepth)
	isUnwound := sample.Event.Attr.UserStackSize > 0 && len(sample.UserRegs) > 0
	if len(sample.Callchain) < limit || isUnwound {
		return
	}
	depth := 0
	for _, ip := range sample.Callchain {
		if ip < perffile.ContextMin {
			depth++
		}
	}
	cut := &s.cutStacks
	cut.raised = cut.raised || depth > limit
	if depth != limit || stated == 0 && cut.raised || endsInCircle(sample.Stack) {
		return
	}
	cut.count++
	cut.depth = depth
	if s.opts.AsRecorded {
		return
	}
	if cut.root == nil {
		object := &Object{Name: cutName, Path: cutName, Mode: perffile.ModeUser}
		cut.root = s.newLocation(Location{Object: object, Function: &Function{Name: cutName, Object: object}})
	}
	sample.Stack = append(sample.Stack, Frame{Location: cut.root})
}

// endsInCircle reports whether the kernel reached its limit by following a
// false frame pointer that points to itself. No higher limit would help there.
func endsInCircle(stack []Frame) bool {
	n := len(stack)
	return n > 1 && stack[n-1].IP == stack[n-2].IP && stack[n-1].Object.Kind == KindUnknown
}

func (s *Session) cutStacksNote() string {
	cut := &s.cutStacks
	if cut.count == 0 {
		return ""
	}
	return fmt.Sprintf("%s cut at the limit of %d frames, and graphs put such stacks under %s; for the outer frames, run "+
		"'sudo sysctl kernel.perf_event_max_stack=%d' and record again with no lower limit of your own",
		counted(cut.count, "stack was", "stacks were"), cut.depth, cutName, max(1024, 2*cut.depth))
}
