package bench

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/noise"
)

// scale turns the shares that Lines had until now into nanoseconds a run.
func (s *Side) scale() {
	for i := range s.Lines {
		s.Lines[i].Time *= s.Time.Value
		s.Lines[i].Helpers *= s.Time.Value
	}
}

// functions adds up the lines of each function, inlined or not, heaviest first.
func (s *Side) functions() []Line {
	var functions []Line
	index := map[string]int{}
	for _, line := range s.Lines {
		if _, known := index[line.Function]; !known {
			index[line.Function] = len(functions)
			functions = append(functions, Line{})
		}
		functions[index[line.Function]].add(Line{Function: line.Function, Time: line.Time, Helpers: line.Helpers})
	}
	slices.SortStableFunc(functions, func(a, b Line) int { return cmp.Compare(b.Time, a.Time) })
	return functions
}

// A lineChange is a line of both programs, or of one; the other then has the zero Line.
type lineChange struct {
	before, after Line
}

func (c lineChange) amount() float64 { return c.after.Time - c.before.Time }

// line returns the new line, if there is one.
func (c lineChange) line() Line {
	if c.after == (Line{}) {
		return c.before
	}
	return c.after
}

// changedLines returns the lines whose time changed by more than sampling explains,
// first those that did most for the program's change.
func (p *Program) changedLines() []lineChange {
	if p.verdict() != slower && p.verdict() != faster {
		return nil
	}
	before := p.Sides[0]
	after := p.Sides[1]
	if before.Samples == 0 || after.Samples == 0 {
		return nil
	}
	changes := slices.DeleteFunc(matchLines(before.Lines, after.Lines), func(c lineChange) bool {
		deviation := math.Sqrt(before.variance(c.before) + after.variance(c.after))
		return math.Abs(c.amount()) <= noise.NormalQuantile(confidence)*deviation
	})
	direction := math.Copysign(1, p.Change.Value)
	slices.SortStableFunc(changes, func(a, b lineChange) int { return cmp.Compare(direction*b.amount(), direction*a.amount()) })
	return changes
}

// variance is that of a line's time, which comes from a share of the samples.
func (s *Side) variance(line Line) float64 {
	return line.Time * max(0, s.Time.Value-line.Time) / float64(s.Samples)
}

// matchLines pairs lines by their text, which survives edits above them.
// Lines with the same text in one function count as one.
func matchLines(before, after []Line) []lineChange {
	type key struct {
		function, text string
		number         int
	}
	var changes []lineChange
	byText := map[key]int{}
	find := func(line Line) *lineChange {
		k := key{function: line.Function, text: line.Text}
		if line.Text == "" {
			k.number = line.Number
		}
		if _, known := byText[k]; !known {
			byText[k] = len(changes)
			changes = append(changes, lineChange{})
		}
		return &changes[byText[k]]
	}
	for _, line := range before {
		find(line).before.add(line)
	}
	for _, line := range after {
		find(line).after.add(line)
	}

	return pairEdited(changes)
}

// pairEdited joins a line that is gone with a new one in its place, which has moved as the nearest unchanged line has.
func pairEdited(changes []lineChange) []lineChange {
	type place struct {
		function string
		number   int
	}
	gone := map[place]int{}
	unchanged := map[string][]lineChange{}
	for i, c := range changes {
		if c.after == (Line{}) {
			gone[place{c.before.Function, c.before.Number}] = i
		} else if c.before != (Line{}) {
			unchanged[c.after.Function] = append(unchanged[c.after.Function], c)
		}
	}
	for i, c := range changes {
		if c.before != (Line{}) {
			continue
		}
		was := place{c.after.Function, c.after.Number}
		if near := unchanged[c.after.Function]; len(near) > 0 {
			distance := func(other lineChange) int { return max(other.after.Number-was.number, was.number-other.after.Number) }
			nearest := slices.MinFunc(near, func(a, b lineChange) int { return distance(a) - distance(b) })
			was.number += nearest.before.Number - nearest.after.Number
		}
		if edited, found := gone[was]; found {
			changes[edited].after = c.after
			changes[i] = lineChange{}
			delete(gone, was)
		}
	}
	return slices.DeleteFunc(changes, func(c lineChange) bool { return c == lineChange{} })
}

func (l *Line) add(other Line) {
	if *l == (Line{}) {
		*l = other
		return
	}
	l.Time += other.Time
	l.Helpers += other.Helpers
}
