package annotate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/disasm"
)

// HottestLines returns the heaviest lines, for a summary.
func (l *Listing) HottestLines() []*Line {
	return l.Lines[:l.summaryLength(len(l.Lines), func(i int) Weight { return l.Lines[i].Total })]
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
