package export

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/perffile"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

// Path is a call stack as a flame graph has it: labels from the root to the leaf.
type Path struct {
	Labels []int32
	resolve.Weight
	Entries []int32 // those that it sums up
}

// Paths returns the distinct paths of an event's samples, ordered by their
// labels. rootLabels has a label for each of Contexts, and frameLabels for each of Frames.
func (p *Profile) Paths(event *Event, rootLabels, frameLabels []int32) []Path {
	var entries []int32
	size := 0
	for i := range p.Entries {
		if e := &p.Entries[i]; p.EventOf(e) == event {
			entries, size = append(entries, int32(i)), size+2+len(p.callers[e.callers])
		}
	}
	type sortable struct {
		labels []int32
		entry  int32
	}
	all, labels := make([]sortable, len(entries)), make([]int32, 0, size)
	for i, entry := range entries {
		e, start := &p.Entries[entry], len(labels)
		labels = append(labels, rootLabels[e.Context])
		for _, frame := range slices.Backward(p.callers[e.callers]) {
			labels = append(labels, frameLabels[frame])
		}
		labels = append(labels, frameLabels[e.leaf])
		all[i] = sortable{labels[start:], entry}
	}
	slices.SortFunc(all, func(a, b sortable) int { return slices.Compare(a.labels, b.labels) })

	var paths []Path
	for i, s := range all {
		if entries[i] = s.entry; i == 0 || !slices.Equal(s.labels, all[i-1].labels) {
			paths = append(paths, Path{Labels: s.labels, Entries: entries[i:i]})
		}
		path := &paths[len(paths)-1]
		path.Add(p.Entries[s.entry].Weight)
		path.Entries = path.Entries[:len(path.Entries)+1]
	}
	return paths
}

// frameName returns the name of a frame's function or, without one, of its object in brackets.
func frameName(l *resolve.Location) string {
	switch name := l.Object.Name; {
	case l.Function != nil:
		return l.Function.Name
	case name != "" && name[0] == '[':
		return name
	default:
		return "[" + name + "]"
	}
}

// Category is the sort of code that viewers give a colour of its own.
type Category uint8

// The categories.
const (
	CategoryOther Category = iota // such as a guest's
	CategoryUser
	CategoryKernel
	CategoryBPF // with trampolines
)

// CategoryOf returns a location's category.
func CategoryOf(l *resolve.Location) Category {
	switch o := l.Object; {
	case o.Kind == resolve.KindBPF || o.Kind == resolve.KindTrampoline:
		return CategoryBPF
	case o.Mode == perffile.ModeKernel:
		return CategoryKernel
	case o.Mode == perffile.ModeUser:
		return CategoryUser
	}
	return CategoryOther
}
