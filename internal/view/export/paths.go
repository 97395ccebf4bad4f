package export

import (
	"iter"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Path is a call stack as a flame graph has it: labels from the root to the leaf.
type Path struct {
	Labels []int32
	resolve.Weight
	Entries []int32 // those that it sums up
}

// Paths yields the distinct paths of an event's samples, ordered by their labels.
// Each is valid until the next. rootLabels has a label for each of Contexts, and
// frameLabels for each of Frames; none is negative.
func (p *Profile) Paths(event *Event, rootLabels, frameLabels []int32) iter.Seq[*Path] {
	return func(yield func(*Path) bool) {
		stacks := make([]pathStack, 0, p.Entries.Len())
		for i, e := range p.Entries.All() {
			if p.EventOf(e) == event {
				stacks = append(stacks, pathStack{label: rootLabels[e.Context], entry: i, leaf: e.leaf, callers: e.callers})
			}
		}
		w := pathWalker{Table: &p.Table, frameLabels: frameLabels, yield: yield}
		w.walk(stacks)
	}
}

// pathStack is an entry with its label at the depth that a walk has reached.
type pathStack struct{ label, entry, leaf, callers int32 }

// pathEnded is the label beyond a stack's leaf. It sorts first.
const pathEnded = -1

// pathWalker sorts stacks one depth at a time, so that none is spelled out before it is yielded.
type pathWalker struct {
	*Table
	frameLabels []int32
	yield       func(*Path) bool
	path        Path
}

// walk yields the paths of stacks that all start with w.path.Labels.
func (w *pathWalker) walk(stacks []pathStack) bool {
	slices.SortFunc(stacks, func(a, b pathStack) int { return int(a.label) - int(b.label) })
	for depth := len(w.path.Labels); len(stacks) > 0; {
		label, n := stacks[0].label, 1
		for n < len(stacks) && stacks[n].label == label {
			n++
		}
		run := stacks[:n]
		if stacks, w.path.Labels = stacks[n:], w.path.Labels[:depth]; label == pathEnded {
			if !w.yieldSum(run) {
				return false
			}
			continue
		}
		w.path.Labels = append(w.path.Labels, label)
		for i := range run {
			run[i].label = w.labelAt(&run[i], depth)
		}
		if !w.walk(run) {
			return false
		}
	}
	return true
}

// labelAt returns the label of a stack's frame, counted from the outermost.
func (w *pathWalker) labelAt(s *pathStack, frame int) int32 {
	switch callers := w.callers.At(s.callers); {
	case frame < len(callers):
		return w.frameLabels[callers[len(callers)-1-frame]]
	case frame == len(callers):
		return w.frameLabels[s.leaf]
	}
	return pathEnded
}

func (w *pathWalker) yieldSum(stacks []pathStack) bool {
	w.path.Weight, w.path.Entries = resolve.Weight{}, w.path.Entries[:0]
	for _, s := range stacks {
		w.path.Add(w.Entries.At(s.entry).Weight)
		w.path.Entries = append(w.path.Entries, s.entry)
	}
	return w.yield(&w.path)
}
