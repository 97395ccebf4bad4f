package listing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// HottestLines returns the heaviest lines, for a summary. It leaves out those of
// inlined wrappers, of which C++ and Rust have enough to fill it with one figure.
func (l *Listing) HottestLines() []*Line {
	byPosition := make(map[Position]*Line, len(l.Lines))
	for _, line := range l.Lines {
		byPosition[line.Position] = line
	}
	lines := slices.DeleteFunc(slices.Clone(l.Lines), func(line *Line) bool {
		return len(line.Inlines) > 0 && line.File != line.Function.ownFile() && line.passesOn(byPosition[callSite(line.Inlines[0])])
	})
	return lines[:l.summaryLength(len(lines), func(i int) Weight { return lines[i].Total })]
}

// passesOn reports whether a line of an inlined function only hands all of that
// function's time to further inlined code.
func (line *Line) passesOn(caller *Line) bool {
	nearly := func(part, whole uint64) bool { return part >= whole-whole/20 }
	var inlined uint64
	for _, callee := range line.Callees {
		if strings.HasSuffix(callee.Name, InlinedSuffix) {
			inlined += callee.Weight.Period
		}
	}
	return caller != nil && nearly(inlined, line.Total.Period) && slices.ContainsFunc(caller.Callees, func(c Callee) bool {
		return c.Name == line.Inlines[0].Function+InlinedSuffix && nearly(line.Total.Period, c.Weight.Period)
	})
}

// HotInstruction is an instruction in a summary.
type HotInstruction struct {
	*Instruction
	Function *Function
	// About is its comment or, for a call, the map that was loaded for it.
	About string
}

// HottestInstructions returns the heaviest instructions, for a summary of code without lines.
func (l *Listing) HottestInstructions() []HotInstruction {
	var hot []HotInstruction
	for _, f := range l.Functions {
		for _, block := range f.Blocks {
			for _, step := range block.Steps {
				for i := range step.Insts {
					if in := &step.Insts[i]; in.Total.Period > 0 {
						hot = append(hot, HotInstruction{in, f, step.about(in)})
					}
				}
			}
		}
	}
	slices.SortStableFunc(hot, func(a, b HotInstruction) int { return cmp.Compare(b.Total.Period, a.Total.Period) })
	return hot[:l.summaryLength(len(hot), func(i int) Weight { return hot[i].Total })]
}

func (s *Step) about(in *Instruction) string {
	var parts []string
	if in.Comment != "" {
		parts = append(parts, in.Comment)
	}
	isCall := func(b Bytecode) bool { return b.IsCall() }
	if in.Flow == disasm.Call && len(s.Bytecode) > 0 && slices.IndexFunc(s.Bytecode, isCall) == len(s.Bytecode)-1 {
		for _, b := range s.Bytecode {
			if _, ok := b.MapRef(); ok {
				parts = append(parts, b.Comment)
			}
		}
	}
	return strings.Join(parts, ", ")
}

// summaryLength says how many of n items, heaviest first, are worth a summary's room.
func (l *Listing) summaryLength(n int, weight func(i int) Weight) int {
	const fewest, most, notablePercent = 3, 10, 1.0
	i := 0
	for i < min(most, n) && weight(i).Period > 0 && (i < fewest || Percent(weight(i), l.Total) >= notablePercent) {
		i++
	}
	return i
}
