package resolve

import "math/rand/v2"

// mappingTree holds disjoint mappings in a treap. A copy shares its nodes with
// the original, and a change copies only the path to it, so a fork costs nothing.
type mappingTree struct {
	root *mappingNode
	// owner marks the nodes that no other tree has, which are changed in place.
	owner *byte
}

type mappingNode struct {
	mapping
	below, above *mappingNode
	priority     uint32
	owner        *byte
}

func (t *mappingTree) share() mappingTree {
	t.owner = nil
	return *t
}

// find returns the mapping that holds addr, or nil.
func (t *mappingTree) find(addr uint64) *mapping {
	for n := t.root; n != nil; {
		switch {
		case n.holds(addr):
			return &n.mapping
		case addr < n.start:
			n = n.below
		default:
			n = n.above
		}
	}
	return nil
}

// all yields the mappings by address.
func (t *mappingTree) all(yield func(*mapping) bool) { t.root.walk(yield) }

func (n *mappingNode) walk(yield func(*mapping) bool) bool {
	return n == nil || n.below.walk(yield) && yield(&n.mapping) && n.above.walk(yield)
}

// add maps m over whatever was there, as mmap does.
func (t *mappingTree) add(m mapping) {
	m.size = min(m.size, 1<<64-1-m.start)
	if m.size == 0 {
		return
	}
	if t.owner == nil {
		t.owner = new(byte)
	}
	first := t.find(m.start)
	last := t.find(m.end() - 1)
	middle := t.newNode(m)
	from := m.start
	if first != nil && first.start < m.start {
		from = first.start
		rest := *first
		rest.size = m.start - first.start
		middle = t.join(t.newNode(rest), middle)
	}
	if last != nil && last.end() > m.end() {
		rest := *last
		rest.start = m.end()
		rest.size = last.end() - m.end()
		middle = t.join(middle, t.newNode(rest))
	}
	below, others := t.split(t.root, from)
	_, above := t.split(others, m.end())
	t.root = t.join(t.join(below, middle), above)
}

func (t *mappingTree) newNode(m mapping) *mappingNode {
	return &mappingNode{mapping: m, priority: rand.Uint32(), owner: t.owner}
}

// own returns n, or a copy of it if it is shared.
func (t *mappingTree) own(n *mappingNode) *mappingNode {
	if n.owner != t.owner {
		n = new(*n)
		n.owner = t.owner
	}
	return n
}

// split returns the mappings that start below addr, and the others.
func (t *mappingTree) split(n *mappingNode, addr uint64) (below, others *mappingNode) {
	if n == nil {
		return nil, nil
	}
	n = t.own(n)
	if n.start < addr {
		n.above, others = t.split(n.above, addr)
		return n, others
	}
	below, n.below = t.split(n.below, addr)
	return below, n
}

// join makes one tree of two, of which the first lies wholly below the second.
func (t *mappingTree) join(below, above *mappingNode) *mappingNode {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below = t.own(below)
		below.above = t.join(below.above, above)
		return below
	}
	above = t.own(above)
	above.below = t.join(below, above.below)
	return above
}
