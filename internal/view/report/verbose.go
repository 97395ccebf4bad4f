package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// ObjectPaths has the paths behind each object's short name. Files of one name share a row.
type ObjectPaths map[string][]string

// Add notes the objects of a sample.
func (p ObjectPaths) Add(s *resolve.Sample) {
	last := s.Leaf.Object
	p.add(last)
	for _, frame := range s.Stack {
		if frame.Object != last {
			last = frame.Object
			p.add(last)
		}
	}
}

func (p ObjectPaths) add(o *resolve.Object) {
	if !slices.Contains(p[o.Name], o.Path) {
		p[o.Name] = append(p[o.Name], o.Path)
	}
}

// keyCell returns a key column's text, in full if Paths is set.
func (r *Report) keyCell(c *Column, row *hist.Row) string {
	cell := c.cell(row)
	switch l := row.Location; {
	case r.Paths == nil:
	case c.key == hist.KeyObject:
		cell = strings.Join(r.Paths[row.Object], " ")
	case c.key == hist.KeySymbol && (l.Function == nil || l.Object.Kind == resolve.KindBPF): // each load has its own address
		cell = fmt.Sprintf("%-18s %s", "-", cell)
	case c.key == hist.KeySymbol:
		cell = fmt.Sprintf("%-#18x %s", l.Function.Start, cell)
	}
	return r.protect(cell)
}
