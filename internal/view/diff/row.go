package diff

import (
	"cmp"
	"fmt"
	"path"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Row is one piece of code in both recordings.
type Row struct {
	// Function has no Name by program, and only an Object by object. By line it is one that holds the line.
	Function
	Command  string // by command, in place of a Function
	Old, New Measure
	// Noise is the largest change, in percentage points, that chance could explain.
	Noise float64
	// Amount is the row's period, with Options.SameWork. It then decides the verdict.
	Amount *Amount

	drift float64
}

// Measure is a row in one recording.
type Measure struct {
	resolve.Weight
	Percent float64
	// Line is zero unless the row is a line that this recording has.
	Line resolve.Line

	// timedPeriod is the part of the period that was in timed runs, which it made nanosPerRun longer.
	timedPeriod uint64
	nanosPerRun float64
}

// Change returns by how many percentage points the row's share grew.
func (r *Row) Change() float64 { return r.New.Percent - r.Old.Percent }

// Verdict says what became of a row.
type Verdict string

// The verdicts.
const (
	Grew   Verdict = "grew"
	Shrank Verdict = "shrank"
	Noise  Verdict = "noise"
)

// Verdict returns Noise unless the change is larger than that.
func (r *Row) Verdict() Verdict {
	if r.Amount != nil {
		return r.Amount.Verdict()
	}
	return verdictOf(r.Change(), r.Noise)
}

func verdictOf(change, noise float64) Verdict {
	switch {
	case change > noise:
		return Grew
	case change < -noise:
		return Shrank
	}
	return Noise
}

// noiseLast orders the verdicts that are changes first.
func noiseLast(a, b Verdict) int {
	rank := map[Verdict]int{Noise: 1}
	return rank[a] - rank[b]
}

// size returns the change that the verdict is about.
func (r *Row) size() float64 {
	if r.Amount != nil {
		return r.Amount.New - r.Amount.Old
	}
	return r.Change()
}

// Line returns the row's line: the new one, or else the old.
func (r *Row) Line() resolve.Line { return cmp.Or(r.New.Line, r.Old.Line) }

// Position returns "file.c:NN", or "" without a line.
func (m Measure) Position() string {
	if m.Line.Number == 0 {
		return ""
	}
	return m.Line.String()
}

// Position returns where the row's line is and, if that differs, where it was.
func (r *Row) Position() string {
	switch old, current := r.Old.Position(), r.New.Position(); {
	case old == current || old == "":
		return current
	case current == "":
		return old + " (old)"
	case path.Base(r.Old.Line.File) == path.Base(r.New.Line.File):
		return fmt.Sprintf("%s (was %d)", current, r.Old.Line.Number)
	default:
		return current + " (was " + old + ")"
	}
}

// String names the row in a sentence.
func (r *Row) String() string {
	switch position := r.Position(); {
	case position != "":
		return position + " in " + r.Qualified()
	case r.Program.Name == "" && r.Name == "":
		return cmp.Or(r.Command, r.Object)
	case r.Program.Name == "":
		return r.Name + " in " + r.Object
	}
	return r.Qualified()
}

// Qualified returns the name, which for a subprogram follows its program's.
func (f Function) Qualified() string {
	name := f.Name
	if f.Inlined {
		name += " (inlined)"
	}
	switch {
	case f.Program.Name == "":
		return name
	case name == "" || name == f.Program.Name:
		return f.Program.Label()
	}
	return f.Program.Label() + "/" + name
}
