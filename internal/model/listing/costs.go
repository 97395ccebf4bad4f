package listing

import (
	"cmp"
	"slices"
	"sort"
)

// siteCost is the cost at one offset of a function. For a call it is the offset
// of the call's last byte.
type siteCost struct {
	offset uint64
	Cost
}

func (c *Cost) add(other *Cost) {
	c.Self.Add(other.Self)
	c.Total.Add(other.Total)
	c.Callees = append(c.Callees, other.Callees...)
}

// sortCallees merges the callees of one name and puts the heaviest first.
func (c *Cost) sortCallees() {
	if len(c.Callees) < 2 {
		return
	}
	slices.SortFunc(c.Callees, func(a, b Callee) int { return cmp.Compare(a.Name, b.Name) })
	merged := c.Callees[:1]
	for _, callee := range c.Callees[1:] {
		if last := &merged[len(merged)-1]; last.Name == callee.Name {
			last.Weight.Add(callee.Weight)
		} else {
			merged = append(merged, callee)
		}
	}
	slices.SortStableFunc(merged, func(a, b Callee) int { return cmp.Compare(b.Weight.Period, a.Weight.Period) })
	c.Callees = merged
}

// setCosts replaces every cost in the function.
func (f *Function) setCosts(sites []siteCost) {
	f.Cost = Cost{}
	for i := range f.Insts {
		f.Insts[i].Cost = Cost{}
	}
	for i := range f.Blocks {
		f.Blocks[i].Cost = Cost{}
	}
	for i := range sites {
		site := &sites[i]
		f.add(&site.Cost)
		if n := sort.Search(len(f.Blocks), func(n int) bool { return f.Blocks[n].start > site.offset }); n > 0 && f.placed {
			f.Blocks[n-1].add(&site.Cost)
		}
		if n := f.instAt(site.offset); n >= 0 {
			f.Insts[n].add(&site.Cost)
		}
	}
	f.sortCallees()
	for i := range f.Blocks {
		f.Blocks[i].sumSteps()
	}
	f.Lines = sumLines([]*Function{f})
	own := f.ownFile()
	rank := func(line *Line) int { // before the files that it inlines from
		if line.File == own {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(f.Lines, func(a, b *Line) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.File, b.File), cmp.Compare(a.Number, b.Number))
	})
}

// ownFile returns the file that defines the function, or "".
func (f *Function) ownFile() string {
	for i := range f.Blocks {
		if at := f.Blocks[i].outermost(); at.Number != 0 {
			return at.File
		}
	}
	return ""
}

func (b *Block) sumSteps() {
	b.sortCallees()
	for i := range b.Steps {
		step := &b.Steps[i]
		step.Cost = Cost{}
		for n := range step.Insts {
			step.Insts[n].sortCallees()
			step.add(&step.Insts[n].Cost)
		}
		step.sortCallees()
	}
	if len(b.Steps) == 1 {
		b.Steps[0].Cost = b.Cost // also where there is no machine code to add up
	}
}

// sumLines adds up blocks by source line, in order of first appearance. Inlined
// code also counts in the Total of each line that it was inlined through.
func sumLines(functions []*Function) []*Line {
	var lines []*Line
	byPosition := map[Position]*Line{}
	lineFor := func(source Source, f *Function, block *Block) *Line {
		line := byPosition[source.Position]
		if line == nil {
			line = &Line{Source: source, Function: f, Block: block}
			byPosition[source.Position] = line
			lines = append(lines, line)
		}
		line.Spread = line.Spread || f != line.Function && block.Total.Period > 0 && line.Total.Period > 0
		if block.Total.Period > line.Block.Total.Period {
			line.Inlines, line.Function, line.Block = source.Inlines, f, block
		}
		line.Text = cmp.Or(line.Text, source.Text)
		return line
	}
	for _, f := range functions {
		for i := range f.Blocks {
			block := &f.Blocks[i]
			if block.Number == 0 {
				continue
			}
			counted := []Position{block.Position}
			lineFor(block.Source, f, block).add(&block.Cost)
			for depth, call := range block.Inlines {
				at := callSite(call)
				if at.Number <= 0 || slices.Contains(counted, at) {
					continue
				}
				counted = append(counted, at)
				line := lineFor(Source{Position: at, Text: f.sources.text(at), Inlines: block.Inlines[depth+1:]}, f, block)
				line.Total.Add(block.Total)
				if block.Total.Period > 0 {
					line.Callees = append(line.Callees, Callee{call.Function + InlinedSuffix, block.Total})
				}
			}
		}
	}
	for _, line := range lines {
		line.sortCallees()
	}
	return lines
}
