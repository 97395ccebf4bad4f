package hist

import (
	"cmp"
	"iter"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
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

func (o TreeOptions) step() int32 {
	if o.Callees {
		return -1
	}
	return 1
}

// Tree returns a row's call tree. It needs Options.Stacks.
func (h *Histogram) Tree(row *Row, opts TreeOptions) *Node {
	h.settle()
	b := treeBuilder{h: h, opts: opts}
	return b.build(h.occurrences(opts).byRow[row.index])
}

// Trees yields the call trees of rows, which it builds on all cores, a few
// ahead. A nil row has an empty tree.
func (h *Histogram) Trees(rows []*Row, opts TreeOptions) iter.Seq2[int, *Node] {
	return func(yield func(int, *Node) bool) {
		h.settle()
		index := h.occurrences(opts)
		builders := slices.Repeat([]treeBuilder{{h: h, opts: opts}}, runtime.GOMAXPROCS(0))
		trees := make([]*Node, 32*len(builders))
		for done := 0; done < len(rows); done += len(trees) {
			part := rows[done:min(done+len(trees), len(rows))]
			var taken atomic.Int32
			var working sync.WaitGroup
			for i := range builders {
				working.Go(func() {
					for n := int(taken.Add(1)) - 1; n < len(part); n = int(taken.Add(1)) - 1 {
						if trees[n] = new(Node); part[n] != nil {
							trees[n] = builders[i].build(index.byRow[part[n].index])
						}
					}
				})
			}
			working.Wait()
			for n := range part {
				if !yield(done+n, trees[n]) {
					return
				}
			}
		}
	}
}

type treeBuilder struct {
	h     *Histogram
	opts  TreeOptions
	paths []trail
	spare []trail
}

// trail is a walk with all that it needs at hand.
type trail struct {
	stack  *stack
	weight resolve.Weight
	next   int32
	site   int32 // at next
	group  int32
}

const ended = 0 // as a site

func (b *treeBuilder) build(walks []walk) *Node {
	root := &Node{}
	b.paths = b.paths[:0]
	for _, w := range walks {
		s := &b.h.sums.stacks[w.stack]
		b.paths = append(b.paths, trail{stack: s, weight: s.weight, next: w.next})
		root.Total.Add(s.weight)
	}
	b.spare = slices.Grow(b.spare[:0], len(walks))
	b.advance(b.paths, 0)
	b.branch(root, b.paths)
	return root
}

// advance moves all paths on, and reports whether they have come to the same
// site. The stacks are seldom in cache; a loop this plain waits for many at once.
func (b *treeBuilder) advance(paths []trail, step int32) (together bool) {
	sites := b.h.cells.sites
	var differ int32
	for i := range paths {
		p := &paths[i]
		if p.next, p.site = p.next+step, ended; uint(p.next) < uint(len(p.stack.cells)) {
			p.site = sites[p.stack.cells[p.next]]
		}
		differ |= p.site ^ paths[0].site
	}
	return differ == 0
}

// branch groups paths by their site, and makes a child of each group that is heavy enough.
func (b *treeBuilder) branch(n *Node, paths []trail) {
	type group struct {
		weight     resolve.Weight
		start, end int
	}
	groups := make([]group, 1, 8) // the first is the paths that have ended
	var groupOf intmap.Map[int32]
	for i := range paths {
		p := &paths[i]
		if p.group = groupOf.Get(uint64(p.site)); p.group == 0 && p.site != ended {
			p.group, groups = int32(len(groups)), append(groups, group{})
			groupOf.Put(uint64(p.site), p.group)
		}
		groups[p.group].weight.Add(p.weight)
		groups[p.group].end++
	}
	n.Self = groups[0].weight
	threshold := max(b.opts.MinPeriod, uint64(math.Ceil(float64(n.Total.Period-n.Self.Period)*b.opts.MinShare)))
	const dropped = -1
	kept := 0
	for i := range groups {
		if g := &groups[i]; i == 0 || g.weight.Period < threshold {
			g.start = dropped
		} else {
			g.start, g.end, kept = kept, kept, kept+g.end
		}
	}
	sorted := b.spare[:kept]
	for _, p := range paths {
		if g := &groups[p.group]; g.start != dropped {
			sorted[g.end] = p
			g.end++
		}
	}
	copy(paths, sorted)
	for _, g := range groups {
		if g.start != dropped {
			n.Children = append(n.Children, b.follow(paths[g.start:g.end], g.weight))
		}
	}
	slices.SortStableFunc(n.Children, func(x, y *Node) int {
		if order := cmp.Compare(y.Total.Period, x.Total.Period); order != 0 {
			return order
		}
		return cmp.Compare(x.Frames[0].Name(), y.Frames[0].Name())
	})
}

// follow makes the node of paths that are at one site, with all further frames that they share.
func (b *treeBuilder) follow(paths []trail, weight resolve.Weight) *Node {
	n := &Node{Total: weight}
	for paths[0].site != ended {
		n.Frames = append(n.Frames, b.h.kinds.siteFrames[paths[0].site-1])
		if !b.advance(paths, b.opts.step()) {
			b.branch(n, paths)
			return n
		}
	}
	n.Self = weight
	return n
}
