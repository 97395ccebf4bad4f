package resolve

import (
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Every wait begins in the scheduler, so it gets a leaf that says more: why the thread left
// the CPU, and where. Its object is one of these, and its function such as "[blocked in read]".
const (
	blockedName   = "[blocked]"   // it could not go on; the wait includes the time from its wakeup until it runs
	preemptedName = "[preempted]" // it could have gone on
)

// A waitReason has the leaves of the waits of one sort.
type waitReason struct {
	object *Object
	leaves map[string]*Location // by the function that waited, or ""
}

func newWaitReason(name string) waitReason {
	return waitReason{object: &Object{Name: name, Path: name, Mode: perffile.ModeUser}, leaves: map[string]*Location{}}
}

// IsWait reports whether l is no code, but the leaf of stacks that waited.
func (l *Location) IsWait() bool {
	return l.Object.Kind == KindUnknown && (l.Object.Name == blockedName || l.Object.Name == preemptedName)
}

func (s *Session) addWaitLeaf(sample *Sample, why waitReason) {
	if sample.IP == 0 { // where it waits could not be read
		sample.Stack = sample.Stack[:0]
	}
	where := waitingFunction(sample.Stack)
	leaf := why.leaves[where]
	if leaf == nil {
		name := why.object.Name
		if where != "" {
			name = strings.TrimSuffix(name, "]") + " in " + where + "]"
		}
		addr := uint64(len(why.leaves))
		leaf = s.newLocation(Location{Object: why.object, Addr: addr, Function: &Function{Name: name, Object: why.object, Start: addr}})
		why.leaves[where] = leaf
	}
	sample.Leaf = leaf
	sample.userLeafID = 0
	sample.IP = 0
	sample.Misc = uint16(perffile.ModeUser)
	sample.Stack = slices.Insert(sample.Stack, 0, Frame{Location: leaf})
}

// waitingFunction names the innermost user function or, in a kernel thread, the scheduler's caller.
func waitingFunction(stack []Frame) string {
	i := slices.IndexFunc(stack, func(f Frame) bool { return f.Object.Mode == perffile.ModeUser && !f.IsInlined() })
	if i < 0 {
		i = slices.IndexFunc(stack, func(f Frame) bool { return f.Function != nil && !strings.Contains(f.Function.Name, "sched") })
	}
	if i < 0 || stack[i].Function == nil {
		return ""
	}
	return unversioned(stack[i].Function.Name)
}

func unversioned(symbol string) string {
	name, _, _ := strings.Cut(symbol, "@")
	return name
}

// startupFunctions are the C library's, from which a thread starts.
var startupFunctions = strings.Fields(`_start __libc_start_main __libc_start_main_impl
	clone clone3 __clone __clone3 __GI___clone __GI___clone3 thread_start`)

// dropStartup gives the stacks of a wall-clock profile the same roots. Unwinding reaches
// frames that frame pointers often do not, and waits and running are found in different ways.
func dropStartup(sample *Sample) {
	stack := sample.Stack
	for len(stack) > 1 {
		root, callee := stack[len(stack)-1], stack[len(stack)-2]
		if root.Function == nil || callee.Object.Kind != KindUser || !slices.Contains(startupFunctions, unversioned(root.Function.Name)) {
			break
		}
		stack = stack[:len(stack)-1]
	}
	sample.Stack = stack
}
