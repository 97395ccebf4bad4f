package top

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Flame is a frame of a flame graph, with those that it calls in order of name.
type Flame struct {
	Frame
	Total, Self Share
	Children    []*Flame
}

// flameBuilder turns a store into a flame graph, whose frames are known by their names.
type flameBuilder struct {
	calltree.Builder
	labels       ident.FunctionLabels
	names        []string // by label - 1
	scale, whole float64
}

// Flame returns the flame graph above the frame that path names, outermost
// first, without what would be narrower than one of so many columns. It is nil
// without call stacks.
func (p *Profile) Flame(q Query, path []string, columns int) *Flame {
	p.mu.Lock()
	defer p.mu.Unlock()
	store, hasStacks := p.storeFor(q)
	if !hasStacks {
		return nil
	}
	b := newFlameBuilder(store, q.Recent, p.scale())
	root := &Flame{Frame: Frame{Name: "all", ShortName: "all"}}
	var starts []calltree.Start
	var shown, total float64
	var stack []int32
	for i, a := range store.selected(&q) {
		entry := store.At(i)
		if !q.keepsPlace(store.Frames[entry.Leaf]) {
			continue
		}
		shown += a.period
		stack = store.AppendStack(stack[:0], entry)[:q.depthOf(store, entry)]
		rest := len(stack) - len(path)
		if rest < 0 || !b.startsWith(stack, path) {
			continue
		}
		if len(starts) == 0 && len(path) > 0 {
			root.Frame = frameAt(store.Frames[stack[rest]], &b.labels)
		}
		starts = append(starts, calltree.Start{Entry: i, Depth: int32(rest) - 1})
		total += a.period
	}
	b.whole = p.whole(q, shown)
	b.MinPeriod = uint64(total * b.scale / float64(max(columns, 1)) / 2)
	b.grow(root, b.Build(starts))
	return root
}

func newFlameBuilder(store *decayingStore, recent bool, scale float64) *flameBuilder {
	b := &flameBuilder{scale: scale}
	b.Table = &store.Table
	b.Callees = true
	b.WeightOf = func(entry int32) resolve.Weight { return store.tally(entry).get(recent).scaled(scale) }
	for _, l := range store.Frames {
		b.labels.Add(l)
	}
	byName := map[string]int32{}
	for _, l := range store.Frames {
		name := b.labels.Label(l, l.Name())
		if byName[name] == 0 {
			b.Frames = append(b.Frames, l)
			b.names = append(b.names, name)
			byName[name] = int32(len(b.names))
		}
		b.Labels = append(b.Labels, byName[name])
	}
	return b
}

func (b *flameBuilder) startsWith(stack []int32, path []string) bool {
	for i, name := range path {
		if b.names[b.Labels[stack[len(stack)-1-i]]-1] != name {
			return false
		}
	}
	return true
}

// grow gives the last frame of a node its sums and its children.
func (b *flameBuilder) grow(f *Flame, n *calltree.Node) {
	f.Total = shareOf(n.Total, b.scale, b.whole)
	f.Self = shareOf(n.Self, b.scale, b.whole)
	for _, child := range n.Children {
		parent := f
		for _, l := range child.Frames {
			next := &Flame{Frame: frameAt(l, &b.labels), Total: shareOf(child.Total, b.scale, b.whole)}
			parent.Children = append(parent.Children, next)
			parent = next
		}
		b.grow(parent, child)
	}
	slices.SortFunc(f.Children, func(a, b *Flame) int {
		return cmp.Or(cmp.Compare(a.ShortName, b.ShortName), cmp.Compare(a.Name, b.Name))
	})
}
