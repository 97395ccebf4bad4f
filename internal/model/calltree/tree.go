// Package calltree merges the stacks of a table: into a tree for the rows that a
// view shows, or into a stream of paths for an export.
package calltree

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/prefetch"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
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

// Options shapes a tree.
type Options struct {
	// Callees follows calls towards the leaves. Otherwise the tree leads out to the callers.
	Callees bool
	// A branch is left out if its period is below MinPeriod, or below MinShare
	// (0 to 1) of its parent's children together.
	MinPeriod uint64
	MinShare  float64
}

// Step returns the change of depth from a frame to the next in the tree.
func (o Options) Step() int32 {
	if o.Callees {
		return -1
	}
	return 1
}

// Start is the frame of an entry at which a tree takes it up. Its leaf has depth 0.
type Start struct{ Entry, Depth int32 }

// Builder builds trees from one table. It keeps its memory from one to the next.
type Builder struct {
	Options
	Table *stacks.Table
	// Labels numbers the table's frames from 1. Those of one label are one frame of a tree.
	Labels []int32
	// Frames has a location for each label, the first at index 0.
	Frames []*resolve.Location
	// WeightOf, if set, replaces the entries' own weights.
	WeightOf func(entry int32) resolve.Weight

	cursors, spare []cursor
}

// cursor is a stack on the way down a tree. It holds no pointer, so that copying millions is cheap.
type cursor struct {
	stacks.Entry
	depth int32
	label int32 // of the frame at depth
	group int32
}

// ended is the label beyond a stack's last frame.
const ended = 0

// Build returns the tree of some stacks.
func (b *Builder) Build(starts []Start) *Node {
	root := &Node{}
	b.cursors = slices.Grow(b.cursors[:0], len(starts))[:len(starts)]
	b.spare = slices.Grow(b.spare[:0], len(starts))
	for i, start := range starts {
		if i+lookAhead < len(starts) {
			prefetch.Value(b.Table.At(starts[i+lookAhead].Entry))
		}
		c := &b.cursors[i]
		c.Entry = *b.Table.At(start.Entry)
		c.depth = start.Depth
		if b.WeightOf != nil {
			c.Weight = b.WeightOf(start.Entry)
		}
		root.Total.Add(c.Weight)
	}
	together := b.advance(b.cursors, 0)
	if together && len(starts) > 0 && b.cursors[0].label != ended && root.Total.Period >= b.threshold(root) {
		root.Children = []*Node{b.follow(b.cursors, root.Total)} // as for most rows, which start at their own frame
	} else {
		b.branch(root, b.cursors)
	}
	return root
}

// lookAhead is how many stacks are on their way from memory, where nearly all are.
const lookAhead = 16

// threshold returns the least period of a child that is shown.
func (b *Builder) threshold(n *Node) uint64 {
	return max(b.MinPeriod, uint64(math.Ceil(float64(n.Total.Period-n.Self.Period)*b.MinShare)))
}

// advance moves all cursors on, and reports whether they have come to the same label.
func (b *Builder) advance(cursors []cursor, step int32) (together bool) {
	var differ int32
	for i := range cursors {
		if i+lookAhead < len(cursors) {
			later := &cursors[i+lookAhead]
			if callers, caller := b.Table.Callers(&later.Entry), uint(later.depth+step-1); caller < uint(len(callers)) {
				prefetch.Value(&callers[caller])
			}
		}
		c := &cursors[i]
		c.depth += step
		switch callers, caller := b.Table.Callers(&c.Entry), uint(c.depth-1); {
		case caller < uint(len(callers)):
			c.label = b.Labels[callers[caller]]
		case c.depth == 0:
			c.label = b.Labels[c.Leaf]
		default:
			c.label = ended
		}
		differ |= c.label ^ cursors[0].label
	}
	return differ == 0
}

// group is the cursors that have one label.
type group struct {
	weight     resolve.Weight
	size       int
	start, end int // among the cursors, once those are sorted; equal if it is left out
}

// branch groups cursors by their label, and makes a child of each group that is heavy enough.
func (b *Builder) branch(n *Node, cursors []cursor) {
	groups := groupByLabel(cursors)
	n.Self = groups[0].weight
	threshold := b.threshold(n)
	kept := 0
	for i := range groups {
		g := &groups[i]
		if i == 0 || g.weight.Period < threshold {
			g.size = 0
		}
		g.start = kept
		g.end = kept
		kept += g.size
	}
	sorted := b.spare[:kept]
	for i := range cursors {
		if g := &groups[cursors[i].group]; g.size > 0 {
			sorted[g.end] = cursors[i]
			g.end++
		}
	}
	copy(cursors, sorted)
	for _, g := range groups {
		if g.size > 0 {
			n.Children = append(n.Children, b.follow(cursors[g.start:g.end], g.weight))
		}
	}
	slices.SortStableFunc(n.Children, func(x, y *Node) int {
		if order := cmp.Compare(y.Total.Period, x.Total.Period); order != 0 {
			return order
		}
		return cmp.Compare(x.Frames[0].Name(), y.Frames[0].Name())
	})
}

// groupByLabel tells each cursor its group. The first group has those that have ended.
func groupByLabel(cursors []cursor) []group {
	groups := make([]group, 1, min(len(cursors)+1, 8))
	var groupOf intmap.Map[int32]
	for i := range cursors {
		c := &cursors[i]
		c.group = groupOf.Get(uint64(c.label))
		if c.group == 0 && c.label != ended {
			c.group = int32(len(groups))
			groups = append(groups, group{})
			groupOf.Put(uint64(c.label), c.group)
		}
		groups[c.group].weight.Add(c.Weight)
		groups[c.group].size++
	}
	return groups
}

// follow makes the node of cursors that are at one label, with all further frames that they share.
func (b *Builder) follow(cursors []cursor, weight resolve.Weight) *Node {
	n := &Node{Total: weight}
	for cursors[0].label != ended {
		n.Frames = append(n.Frames, b.Frames[cursors[0].label-1])
		if !b.advance(cursors, b.Step()) {
			b.branch(n, cursors)
			return n
		}
	}
	n.Self = weight
	return n
}
