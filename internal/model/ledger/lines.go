package ledger

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// instructionCost is what a place in BPF code, or a line of such places, cost.
type instructionCost struct {
	self, helpers resolve.Weight
	callees       map[*resolve.Function]uint64 // periods
}

func (c *Cost) addToInstruction(s *resolve.Sample) {
	at := c.byCaller[s.Caller]
	if at == nil {
		if c.byCaller == nil {
			c.byCaller = map[*resolve.Location]*instructionCost{}
		}
		at = &instructionCost{callees: map[*resolve.Function]uint64{}}
		c.byCaller[s.Caller] = at
	}
	if callee := s.Callee(); callee != nil {
		at.helpers.Add(s.Weight())
		at.callees[callee.Function] += s.Period
	} else {
		at.self.Add(s.Weight())
	}
}

// Line is the cost of a source line, without the subprograms that it calls.
type Line struct {
	// Line is zero for all the code whose line is unknown. Its Function is the
	// inlined one, where the program's object tells of that.
	resolve.Line
	Self, Helpers resolve.Weight
	// Callee is the kernel function that took most of Helpers, if that has a name.
	Callee string
}

// Total returns the line's own cost and that of its helpers.
func (l *Line) Total() resolve.Weight {
	w := l.Self
	w.Add(l.Helpers)
	return w
}

// Lines returns the source lines of some loads, heaviest first. It needs KeepLines.
func (l *Ledger) Lines(loads ...*resolve.Load) []Line {
	sums := map[resolve.Line]*Line{}
	callees := map[resolve.Line]map[string]uint64{}
	for _, load := range loads {
		cost := l.byLoad.Get(uint64(load.Serial))
		if cost == nil {
			continue
		}
		for caller, at := range cost.byCaller {
			line, _ := caller.Line()
			if line.Number > 0 && line.Function == "" && caller.Function != nil {
				line.Function = caller.Function.ShortName()
			}
			if sums[line] == nil {
				sums[line] = &Line{Line: line}
				callees[line] = map[string]uint64{}
			}
			sums[line].Self.Add(at.self)
			sums[line].Helpers.Add(at.helpers)
			for f, period := range at.callees {
				if f != nil {
					callees[line][f.Name] += period
				}
			}
		}
	}
	var lines []Line
	for line, sum := range sums {
		sum.Callee = heaviest(callees[line])
		lines = append(lines, *sum)
	}
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(b.Total().Period, a.Total().Period), cmp.Compare(a.File, b.File), cmp.Compare(a.Number, b.Number),
			cmp.Compare(a.Function, b.Function))
	})
	return lines
}

func heaviest(periods map[string]uint64) (name string) {
	for other, period := range periods {
		if period > periods[name] || period == periods[name] && other < name {
			name = other
		}
	}
	return name
}
