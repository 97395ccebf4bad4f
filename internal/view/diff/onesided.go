package diff

import (
	"maps"
	"slices"
	"strings"
)

// What only one side knows must not be compared: each name or line would seem
// to have grown from nothing, as when a baseline's binary is no longer at hand.

// forgetOneSidedNames makes one row of each object that has names on one side only.
func (c *Comparison) forgetOneSidedNames() {
	const conclusive = 10 // fewer samples may just have missed the symbols of a stripped library
	namings := [2]map[string]naming{c.Old.namings(), c.New.namings()}
	nameless := map[string]bool{}
	for i, s := range c.sides() {
		var objects []string
		for _, object := range slices.Sorted(maps.Keys(namings[i])) {
			if own := namings[i][object]; !own.hasNames && own.samples >= conclusive && namings[1-i][object].hasNames {
				objects, nameless[object] = append(objects, object), true
			}
		}
		if len(objects) > 0 {
			c.note("%s has no names in %s, so that code is compared as a whole, and not by function", s.Name, strings.Join(objects, ", "))
		}
	}
	c.Old.nameless, c.New.nameless = nameless, nameless
}

// naming is what a side knows of an object.
type naming struct {
	hasNames bool
	samples  uint64
}

func (s *Side) namings() map[string]naming {
	p, namings := s.Profile, map[string]naming{}
	samples := make([]uint64, len(p.Frames))
	for _, entry := range p.Entries.All() {
		samples[entry.Leaf()] += entry.Samples
	}
	for i, l := range p.Frames {
		object := s.objectOf(l)
		named := l.Function != nil && !strings.HasSuffix(l.Function.Name, "@plt") // stripping leaves those
		namings[object] = naming{namings[object].hasNames || named, namings[object].samples + samples[i]}
	}
	return namings
}

// forgetOneSidedLines takes the lines from each function for which the other side has none.
func forgetOneSidedLines(sites [2][]site) {
	hasLines := [2]map[Function]bool{{}, {}}
	for i := range sites {
		for _, at := range sites[i] {
			hasLines[i][at.function] = hasLines[i][at.function] || at.line != nil
		}
	}
	for i := range sites {
		for n, at := range sites[i] {
			if has, sampled := hasLines[1-i][at.function]; sampled && !has {
				sites[i][n].line = nil
			}
		}
	}
}
