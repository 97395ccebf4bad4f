package top

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Flame is a frame of a flame graph, with those that it calls in order of name.
type Flame struct {
	Frame
	Total, Self Share
	Children    []*Flame
}

// flameStack is what is left of a stack on the way up a flame graph.
type flameStack struct {
	frames, left int32 // a list of places, innermost first, and how many of them are left
	place        int32 // the outermost of those, once it is taken off
	name         int32
	amount       amount
}

// noFrames is the list of a flameStack that is only its place.
const noFrames = -1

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
	stacks := make([]flameStack, 0, len(table.entries))
	var shown, total float64
	root := &Flame{Frame: Frame{Name: "all", ShortName: "all"}}
	for s, a := range q.selected(table) {
		if !q.keepsPlace(s.leaf) {
			continue
		}
		shown += a.period
		frames, list := q.framesFor(s), s.key.frames
		if len(frames) == 0 {
			frames, list = []*resolve.Location{s.leaf}, noFrames
		}
		rest := len(frames) - len(path)
		if rest < 0 || !startsWith(frames, path) {
			continue
		}
		if len(stacks) == 0 && len(path) > 0 {
			root.Frame = frameAt(frames[rest])
		}
		stacks, total = append(stacks, flameStack{frames: list, left: int32(rest), place: s.key.leaf, amount: a}), total+a.period
	}
	b := flameBuilder{table: table, names: numberNames(table.places.first), least: total / float64(max(columns, 1)) / 2, whole: p.whole(q, shown)}
	b.grow(root, stacks)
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

// numberNames gives locations with the same name the same number.
func numberNames(locations []*resolve.Location) []int32 {
	numbers, byName := make([]int32, len(locations)), map[string]int32{}
	for i, l := range locations {
		name := l.Name()
		if _, known := byName[name]; !known {
			byName[name] = int32(len(byName))
		}
		numbers[i] = byName[name]
	}
	return numbers
}

type flameBuilder struct {
	table        *table
	names        []int32 // by place
	least, whole float64
}

// grow gives a frame the sums and the children of the stacks above it, which it sorts in place.
func (b *flameBuilder) grow(f *Flame, stacks []flameStack) {
	const ended = -1
	var total, self amount
	for i := range stacks {
		s := &stacks[i]
		if total.add(s.amount); s.left == 0 {
			s.name = ended
			self.add(s.amount)
			continue
		}
		if s.left--; s.frames != noFrames {
			s.place = b.table.frames.At(s.frames)[s.left]
		}
		s.name = b.names[s.place]
	}
	f.Total, f.Self = share(total, b.whole), share(self, b.whole)
	slices.SortFunc(stacks, func(a, b flameStack) int { return int(a.name - b.name) })
	for len(stacks) > 0 {
		var period float64
		n, heaviest := 0, stacks[0]
		for ; n < len(stacks) && stacks[n].name == heaviest.name; n++ {
			if period += stacks[n].amount.period; stacks[n].amount.period > heaviest.amount.period {
				heaviest = stacks[n]
			}
		}
		branch := stacks[:n]
		if stacks = stacks[n:]; heaviest.name == ended || period < b.least {
			continue
		}
		child := &Flame{Frame: frameAt(b.table.places.first[heaviest.place])}
		b.grow(child, branch)
		f.Children = append(f.Children, child)
	}
	slices.SortFunc(f.Children, func(a, b *Flame) int {
		return cmp.Or(cmp.Compare(a.ShortName, b.ShortName), cmp.Compare(a.Name, b.Name))
	})
}
