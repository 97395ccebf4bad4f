package diff

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Level is what a row stands for.
type Level uint8

// The levels.
const (
	// ByFunction charges a sample to the function that it landed in.
	ByFunction Level = iota
	// ByProgram has BPF programs, with the helpers that they called and their hooks.
	ByProgram
	// ByLine charges time in a helper to the BPF line that called it. Code
	// without line information has a row for each function.
	ByLine
	// ByObject and ByCommand charge a sample to the object that it landed in, and to its thread's name.
	ByObject
	ByCommand
	// byBPFLine is ByLine without looking for the lines of other code.
	byBPFLine
	// byCaller is ByFunction, but charges time in a helper to the BPF function that called it.
	byCaller
)

func (l Level) String() string {
	return [...]string{"function", "program", "line", "object", "command", "line", "function"}[l]
}

// charge is where one side charges a sample. The zero value is nowhere.
type charge struct {
	function Function
	line     *lineInfo
	command  string
}

// key returns what a charge of side 0 or 1 shares with its counterpart, and the line on each side.
func (c charge) key(side int) (key charge, lines [2]resolve.Line) {
	if c.line == nil {
		return c, lines
	}
	key = charge{line: c.line}
	lines[side] = c.line.Line
	if partner := c.line.partner; partner != nil {
		lines[1-side] = partner.Line
		if side == 1 {
			key.line = partner
		}
	}
	return key, lines
}

// charges returns the places that a side's samples are charged to, the first of
// which is nowhere, and an index into them for each entry.
func (c *Comparison) charges(s *Side, level Level, lines *lineTable) (charges []charge, chargeOf []int32) {
	p := s.Profile
	charges = []charge{{}}
	chargeOf = make([]int32, p.Len())
	byContext := level == ByCommand || level == ByProgram
	known := make([]int32, max(len(p.Frames), len(p.Contexts))) // index + 1
	for i, entry := range p.All() {
		if p.EventOf(entry) != s.Event {
			continue
		}
		source := entry.Context
		if !byContext {
			source = c.chargedFrame(s, entry, level)
		}
		if known[source] == 0 {
			if byContext {
				charges = append(charges, c.contextCharge(s, &p.Contexts[source], level))
			} else {
				charges = append(charges, s.frameCharge(p.Frames[source], level, lines))
			}
			known[source] = int32(len(charges))
		}
		chargeOf[i] = known[source] - 1
	}
	return charges, chargeOf
}

func (c *Comparison) chargedFrame(s *Side, entry *stacks.Entry, level Level) int32 {
	p := s.Profile
	load := p.Contexts[entry.Context].Load
	if load == nil || !c.HasStacks || level == ByFunction || level == ByObject || p.Frames[entry.Leaf].Object.Load == load {
		return entry.Leaf
	}
	callers := p.Callers(entry)
	if i := slices.IndexFunc(callers, func(f int32) bool { return p.Frames[f].Object.Load == load }); i >= 0 {
		return callers[i]
	}
	return entry.Leaf
}

func (c *Comparison) contextCharge(s *Side, context *stacks.Context, level Level) charge {
	if level == ByCommand {
		return charge{command: cmp.Or(context.Thread.Comm, Unknown)}
	}
	if !c.isRunning(context) {
		return charge{}
	}
	return charge{function: Function{Object: "[bpf]", Program: s.ProgramOf(context.Payer), Category: ident.CategoryBPF}}
}

// isRunning reports whether samples are a part of running a program that both sides can tell.
func (c *Comparison) isRunning(context *stacks.Context) bool {
	switch context.Part {
	case resolve.PartSelf:
		return true
	case resolve.PartHelpers, resolve.PartHook:
		return c.HasStacks || !c.oneHasStacks
	}
	return false
}

func (s *Side) frameCharge(l *resolve.Location, level Level, lines *lineTable) charge {
	at := charge{function: s.FunctionOf(l)}
	switch {
	case level == ByLine, level == byBPFLine && l.Object.Load != nil:
		at.line = lines.sampled(l)
	case level == ByObject:
		at.function = Function{Object: at.function.Object}
	}
	return at
}
