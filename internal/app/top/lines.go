package top

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// maxLines is how many source lines a row of the programs view has.
const maxLines = 20

// Line is a source line of a program with its cost, that of the helpers it calls included.
type Line struct {
	resolve.Line
	Share Share
	// Helper is the kernel function that took most of that, if helpers took over half.
	Helper string
}

// lineSums adds up a program's stacks by source line.
type lineSums struct {
	byLine map[resolve.Line]*lineSum
	whole  float64
}

type lineSum struct {
	total   amount
	helpers map[string]float64
}

func (l *lineSums) add(s *stack, a amount) {
	l.whole += a.period
	at, helper := s.leaf, ""
	if at.Object.Load != s.load {
		i := slices.IndexFunc(s.frames, func(f *resolve.Location) bool { return f.Object.Load == s.load })
		if i < 0 {
			return
		}
		at, helper = s.frames[i], s.leaf.Name()
		if i > 0 {
			helper = s.frames[i-1].Name()
		}
	}
	line, known := at.Line()
	if !known {
		return
	}
	sum := l.byLine[line]
	if sum == nil {
		if l.byLine == nil {
			l.byLine = map[resolve.Line]*lineSum{}
		}
		sum = &lineSum{helpers: map[string]float64{}}
		l.byLine[line] = sum
	}
	if sum.total.add(a); helper != "" {
		sum.helpers[helper] += a.period
	}
}

func (l *lineSums) hottest() []Line {
	var lines []Line
	for line, sum := range l.byLine {
		lines = append(lines, Line{Line: line, Share: share(sum.total, l.whole), Helper: sum.mainHelper()})
	}
	slices.SortFunc(lines, func(a, b Line) int {
		return cmp.Or(cmp.Compare(b.Share.Period, a.Share.Period), cmp.Compare(a.File, b.File), cmp.Compare(a.Number, b.Number))
	})
	return slices.Clone(lines[:min(len(lines), maxLines)])
}

func (s *lineSum) mainHelper() (name string) {
	var all float64
	for helper, period := range s.helpers {
		if all += period; period > s.helpers[name] || period == s.helpers[name] && helper < name {
			name = helper
		}
	}
	if all <= s.total.period/2 {
		return ""
	}
	return name
}
