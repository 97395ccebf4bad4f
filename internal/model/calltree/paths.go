package calltree

import (
	"iter"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Path is a way from the root of a tree to a node that has samples of its own.
type Path struct {
	Labels []int32 // that of the context, and then those of the frames from the outermost on
	resolve.Weight
	Entries []int32 // those that it sums up
}

// Paths yields the paths of an event's tree in the order of their labels, without
// building it. Each is valid until the next. contextLabels has a label for each of the
// profile's contexts, and frameLabels for each of its frames; none is negative.
func Paths(p *stacks.Profile, event *stacks.Event, contextLabels, frameLabels []int32) iter.Seq[*Path] {
	return func(yield func(*Path) bool) {
		entries := make([]labelledEntry, 0, p.Len())
		for i, e := range p.All() {
			if p.EventOf(e) == event {
				entries = append(entries, labelledEntry{label: contextLabels[e.Context], entry: i})
			}
		}
		w := pathWalker{table: &p.Table, frameLabels: frameLabels, yield: yield}
		w.walk(entries)
	}
}

// labelledEntry is an entry with its label at the depth that a walk has reached.
type labelledEntry struct{ label, entry int32 }

// pathEnded is the label beyond a stack's leaf. It sorts first.
const pathEnded = -1

// pathWalker sorts stacks one depth at a time, so that none is spelled out before it is yielded.
type pathWalker struct {
	table       *stacks.Table
	frameLabels []int32
	yield       func(*Path) bool
	path        Path
}

// walk yields the paths of entries that all start with w.path.Labels.
func (w *pathWalker) walk(entries []labelledEntry) bool {
	slices.SortFunc(entries, func(a, b labelledEntry) int { return int(a.label) - int(b.label) })
	depth := len(w.path.Labels)
	for len(entries) > 0 {
		size := 1
		for size < len(entries) && entries[size].label == entries[0].label {
			size++
		}
		w.path.Labels = w.path.Labels[:depth]
		if !w.descend(entries[:size]) {
			return false
		}
		entries = entries[size:]
	}
	return true
}

// descend yields the paths of entries that have one label.
func (w *pathWalker) descend(entries []labelledEntry) bool {
	if entries[0].label == pathEnded {
		return w.yieldSum(entries)
	}
	frame := len(w.path.Labels)
	w.path.Labels = append(w.path.Labels, entries[0].label)
	for i := range entries {
		entries[i].label = w.labelAt(w.table.At(entries[i].entry), frame)
	}
	return w.walk(entries)
}

// labelAt returns the label of an entry's frame, counted from the outermost.
func (w *pathWalker) labelAt(e *stacks.Entry, frame int) int32 {
	switch callers := w.table.Callers(e); {
	case frame < len(callers):
		return w.frameLabels[callers[len(callers)-1-frame]]
	case frame == len(callers):
		return w.frameLabels[e.Leaf]
	}
	return pathEnded
}

func (w *pathWalker) yieldSum(entries []labelledEntry) bool {
	w.path.Weight = resolve.Weight{}
	w.path.Entries = w.path.Entries[:0]
	for _, e := range entries {
		w.path.Add(w.table.At(e.entry).Weight)
		w.path.Entries = append(w.path.Entries, e.entry)
	}
	return w.yield(&w.path)
}
