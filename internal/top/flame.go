package top

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/resolve"
)

// Flame is a frame of a flame graph, with those that it calls in order of name.
type Flame struct {
	Frame
	Total, Self Share
	Children    []*Flame
}

// flameStack is what is left of a stack on the way up a flame graph.
type flameStack struct {
	frames []*resolve.Location // innermost first
	amount amount
}

// Flame returns the flame graph above the frame that path names, outermost
// first, without what would be narrower than one of so many columns. It is nil
// without call stacks.
func (p *Profile) Flame(q Query, path []string, columns int) *Flame {
	p.mu.Lock()
	defer p.mu.Unlock()
	table, hasStacks := p.stacksFor(q)
	if !hasStacks {
		return nil
	}
	var stacks []flameStack
	var shown, total float64
	root := &Flame{Frame: Frame{Name: "all", ShortName: "all"}}
	for s, a := range q.selected(table) {
		if !q.keepsPlace(s.leaf) {
			continue
		}
		shown += a.period
		frames := q.framesFor(s)
		if len(frames) == 0 {
			frames = []*resolve.Location{s.leaf}
		}
		rest := len(frames) - len(path)
		if rest < 0 || !startsWith(frames, path) {
			continue
		}
		if len(stacks) == 0 && len(path) > 0 {
			root.Frame = frameAt(frames[rest])
		}
		stacks, total = append(stacks, flameStack{frames[:rest], a}), total+a.period
	}
	root.grow(stacks, total/float64(max(columns, 1))/2, p.whole(q, shown))
	return root
}

func startsWith(frames []*resolve.Location, path []string) bool {
	for i, name := range path {
		if frames[len(frames)-1-i].Name() != name {
			return false
		}
	}
	return true
}

func (f *Flame) grow(stacks []flameStack, least, whole float64) {
	type branch struct {
		first  *resolve.Location
		stacks []flameStack
		period float64
	}
	var total, self amount
	branches := map[string]*branch{}
	for _, s := range stacks {
		total.add(s.amount)
		rest := len(s.frames) - 1
		if rest < 0 {
			self.add(s.amount)
			continue
		}
		name := s.frames[rest].Name()
		b := branches[name]
		if b == nil {
			b = &branch{first: s.frames[rest]}
			branches[name] = b
		}
		b.stacks, b.period = append(b.stacks, flameStack{s.frames[:rest], s.amount}), b.period+s.amount.period
	}
	f.Total, f.Self = share(total, whole), share(self, whole)
	for _, b := range branches {
		if b.period >= least {
			child := &Flame{Frame: frameAt(b.first)}
			child.grow(b.stacks, least, whole)
			f.Children = append(f.Children, child)
		}
	}
	slices.SortFunc(f.Children, func(a, b *Flame) int {
		return cmp.Or(cmp.Compare(a.ShortName, b.ShortName), cmp.Compare(a.Name, b.Name))
	})
}
