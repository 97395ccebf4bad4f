package hist

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/intmap"
	"github.com/bpfprof/bpfprof/internal/resolve"
)

// Node is a run of frames that a set of stacks share.
type Node struct {
	Frames []*resolve.Location // none at the root
	Total  resolve.Weight
	Self   resolve.Weight // of the stacks that end here
	// Children are the ways in which the stacks go on, heaviest first. Those
	// below the threshold are left out.
	Children []*Node
}

// TreeOptions shapes a call tree.
type TreeOptions struct {
	// Callees follows calls from the row's frame to the leaves. Otherwise the
	// tree leads from it out to its callers.
	Callees bool
	// WholeOwnStacks starts the stacks of the row's own samples at their far
	// end, as perf does, not at the row's frame.
	WholeOwnStacks bool
	// A branch is left out if its period is below MinPeriod, or below MinShare
	// (0 to 1) of its parent's children together.
	MinPeriod uint64
	MinShare  float64
}

// walk is what is left of one stack on the way down a tree.
type walk struct {
	stack int32
	next  int32 // index into its cells; out of range at the end
}

// Tree returns a row's call tree. It needs Options.Stacks.
func (h *Histogram) Tree(row *Row, opts TreeOptions) *Node {
	b := treeBuilder{table: &h.stacks, opts: opts, step: 1}
	if opts.Callees {
		b.step = -1
	}
	root := &Node{}
	if h.counts[row.index].total.Period < opts.MinPeriod {
		return root
	}
	stacks := h.stacksOf(row, opts.MinPeriod)
	walks := make([]walk, len(stacks))
	for i, index := range stacks {
		s := &b.table.stacks[index]
		walks[i] = walk{index, b.start(s, row.index)}
		root.Total.Add(s.weight)
	}
	b.branch(root, walks)
	return root
}

type treeBuilder struct {
	table *stackTable
	opts  TreeOptions
	step  int32
}

// start finds the row's first frame in the direction of the walk.
func (b *treeBuilder) start(s *stack, row int32) int32 {
	first := int32(0)
	if b.opts.Callees {
		first = int32(len(s.cells)) - 1
	}
	if s.leafRow == row && b.opts.WholeOwnStacks {
		return first
	}
	for i := first; uint(i) < uint(len(s.cells)); i += b.step {
		if b.table.cells[s.cells[i]].row == row {
			return i
		}
	}
	return 0 // the row is that of the sampled address, which the stack lacks
}

const ended = -1

func (b *treeBuilder) siteAt(w walk) int32 {
	cells := b.table.stacks[w.stack].cells
	if uint(w.next) >= uint(len(cells)) {
		return ended
	}
	return b.table.cells[cells[w.next]].site
}

// branch groups walks by their next frame, and makes a child of each group that is heavy enough.
func (b *treeBuilder) branch(n *Node, walks []walk) {
	type group struct {
		weight resolve.Weight
		count  int
		walks  []walk
	}
	var groups []group
	var groupOf intmap.Map[int32]
	membership := make([]int32, len(walks))
	for i, w := range walks {
		site, weight := b.siteAt(w), b.table.stacks[w.stack].weight
		if site == ended {
			n.Self.Add(weight)
			continue
		}
		g := groupOf.Get(uint64(site))
		if g == 0 {
			groups = append(groups, group{})
			g = int32(len(groups))
			groupOf.Put(uint64(site), g)
		}
		groups[g-1].weight.Add(weight)
		groups[g-1].count++
		membership[i] = g
	}
	threshold := max(b.opts.MinPeriod, uint64(math.Ceil(float64(n.Total.Period-n.Self.Period)*b.opts.MinShare)))
	for i, w := range walks {
		if membership[i] == 0 {
			continue
		}
		if g := &groups[membership[i]-1]; g.weight.Period >= threshold {
			if g.walks == nil {
				g.walks = make([]walk, 0, g.count)
			}
			g.walks = append(g.walks, w)
		}
	}
	for _, g := range groups {
		if g.walks != nil {
			n.Children = append(n.Children, b.follow(g.walks, g.weight))
		}
	}
	slices.SortStableFunc(n.Children, func(x, y *Node) int {
		if order := cmp.Compare(y.Total.Period, x.Total.Period); order != 0 {
			return order
		}
		return cmp.Compare(x.Frames[0].Name(), y.Frames[0].Name())
	})
}

// follow makes the node of walks that share their next frame, and takes in
// all further frames that they share.
func (b *treeBuilder) follow(walks []walk, weight resolve.Weight) *Node {
	n := &Node{Total: weight}
	for site := b.siteAt(walks[0]); site != ended; {
		n.Frames = append(n.Frames, b.table.sites[site])
		for i := range walks {
			walks[i].next += b.step
		}
		site = b.siteAt(walks[0])
		if slices.ContainsFunc(walks[1:], func(w walk) bool { return b.siteAt(w) != site }) {
			b.branch(n, walks)
			return n
		}
	}
	n.Self = weight
	return n
}
