package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// What only one side knows must not be compared: each name or line would seem
// to have grown from nothing, as when a baseline's binary is no longer at hand.

// forgetOneSidedNames makes one row of each object that has names on one side only.
func (c *Comparison) forgetOneSidedNames() {
	namings := [2]map[string]naming{c.Old.namings(), c.New.namings()}
	c.names.nameless = map[string]bool{}
	for i, s := range c.sides() {
		var objects []string
		for _, object := range slices.Sorted(maps.Keys(namings[i])) {
			if namings[i][object].lacksNamesOf(namings[1-i][object]) {
				objects = append(objects, object)
				c.names.nameless[object] = true
			}
		}
		if len(objects) > 0 {
			c.note("%s has no names in %s, so that code is compared as a whole, and not by function", s.Name, strings.Join(objects, ", "))
		}
	}
}

// naming is what a side knows of an object.
type naming struct {
	hasNames       bool
	named, unnamed uint64 // samples
}

// lacksNamesOf reports whether n is of a stripped copy of the other's object.
// Stripping leaves the exported functions, so some of its samples may have names.
func (n naming) lacksNamesOf(other naming) bool {
	const conclusive = 10 // fewer samples may just have missed the symbols of a stripped library
	if n.unnamed < conclusive || !other.hasNames {
		return false
	}
	return !n.hasNames || other.named >= conclusive && other.unnamed*100 < other.named && n.unnamed*4 > n.named
}

func (s *Side) namings() map[string]naming {
	p, namings := s.Profile, map[string]naming{}
	samples := make([]uint64, len(p.Frames))
	for _, entry := range p.All() {
		samples[entry.Leaf] += entry.Samples
	}
	for i, l := range p.Frames {
		object := s.FunctionOf(l).Object
		n := namings[object]
		if l.Function != nil && !strings.HasSuffix(l.Function.Name, "@plt") { // stripping leaves those
			n.hasNames = true
			n.named += samples[i]
		} else {
			n.unnamed += samples[i]
		}
		namings[object] = n
	}
	return namings
}

// Unseen returns the objects that only one side has names for, and the larger of their two shares.
func (c *Comparison) Unseen() (objects []string, percent float64) {
	var old, current float64
	if len(c.names.nameless) == 0 {
		return nil, 0
	}
	for _, r := range c.Rows(ByObject) {
		if c.names.nameless[r.Object] {
			objects = append(objects, r.Object)
			old += r.Old.Percent
			current += r.New.Percent
		}
	}
	return objects, max(old, current)
}

// forgetOneSidedInlining leaves inlined BPF functions within their callers, unless both sides know of them.
func (c *Comparison) forgetOneSidedInlining() {
	c.names.hasInlined = map[string]bool{}
	for _, s := range c.sides() {
		for _, load := range s.Loads {
			if name := ident.StableProgramName(load); load.Samples > 0 {
				had, seen := c.names.hasInlined[name]
				c.names.hasInlined[name] = (had || !seen) && knowsFunctionsOfLines(load)
			}
		}
	}
}

// knowsFunctionsOfLines reports whether a load's lines come from its object's DWARF.
func knowsFunctionsOfLines(load *resolve.Load) bool {
	return slices.ContainsFunc(load.Functions, func(f *resolve.Function) bool {
		lines := f.Object.Lines(f.Start + f.Size/2)
		return len(lines) > 0 && lines[0].Function != ""
	})
}

// forgetOneSidedLines takes the lines from each function for which the other side has none.
func forgetOneSidedLines(charges [2][]charge) {
	hasLines := [2]map[Function]bool{{}, {}}
	for i := range charges {
		for _, at := range charges[i] {
			hasLines[i][at.function] = hasLines[i][at.function] || at.line != nil
		}
	}
	for i := range charges {
		for n, at := range charges[i] {
			if has, sampled := hasLines[1-i][at.function]; sampled && !has {
				charges[i][n].line = nil
			}
		}
	}
}
