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
	places []int32 // innermost first
	amount amount
	name   int // of the outermost place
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
	stacks := make([]flameStack, 0, len(table.entries))
	var shown, total float64
	root := &Flame{Frame: Frame{Name: "all", ShortName: "all"}}
	for s, a := range q.selected(table) {
		if !q.keepsPlace(s.leaf) {
			continue
		}
		shown += a.period
		frames, places := q.framesFor(s), table.frames.At(s.key.frames)
		if len(frames) == 0 {
			frames, places = []*resolve.Location{s.leaf}, []int32{s.key.leaf}
		}
		rest := len(frames) - len(path)
		if rest < 0 || !startsWith(frames, path) {
			continue
		}
		if len(stacks) == 0 && len(path) > 0 {
			root.Frame = frameAt(frames[rest])
		}
		stacks, total = append(stacks, flameStack{places: places[:rest], amount: a}), total+a.period
	}
	b := flameBuilder{places: table.places.first, names: numberNames(table.places.first), least: total / float64(max(columns, 1)) / 2, whole: p.whole(q, shown)}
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
func numberNames(locations []*resolve.Location) []int {
	numbers, byName := make([]int, len(locations)), map[string]int{}
	for i, l := range locations {
		name := l.Name()
		if _, known := byName[name]; !known {
			byName[name] = len(byName)
		}
		numbers[i] = byName[name]
	}
	return numbers
}

type flameBuilder struct {
	places       []*resolve.Location
	names        []int // by place
	least, whole float64
}

// grow gives a frame the sums and the children of the stacks above it, which it sorts in place.
func (b *flameBuilder) grow(f *Flame, stacks []flameStack) {
	const ended = -1
	var total, self amount
	for i := range stacks {
		s := &stacks[i]
		if s.name = ended; len(s.places) > 0 {
			s.name = b.names[s.places[len(s.places)-1]]
		} else {
			self.add(s.amount)
		}
		total.add(s.amount)
	}
	f.Total, f.Self = share(total, b.whole), share(self, b.whole)
	slices.SortFunc(stacks, func(a, b flameStack) int { return a.name - b.name })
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
		for i, s := range branch {
			branch[i].places = s.places[:len(s.places)-1]
		}
		child := &Flame{Frame: frameAt(b.places[heaviest.places[len(heaviest.places)-1]])}
		b.grow(child, branch)
		f.Children = append(f.Children, child)
	}
	slices.SortFunc(f.Children, func(a, b *Flame) int {
		return cmp.Or(cmp.Compare(a.ShortName, b.ShortName), cmp.Compare(a.Name, b.Name))
	})
}
