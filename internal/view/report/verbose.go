package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// objectPaths has the paths behind each object's short name. Files of one name share a row.
type objectPaths map[string][]string

// add notes the objects of a sample.
func (p objectPaths) add(s *resolve.Sample) {
	last := s.Leaf.Object
	p.addObject(last)
	for _, frame := range s.Stack {
		if frame.Object != last {
			last = frame.Object
			p.addObject(last)
		}
	}
}

func (p objectPaths) addObject(o *resolve.Object) {
	if !slices.Contains(p[o.Name], o.Path) {
		p[o.Name] = append(p[o.Name], o.Path)
	}
}

// keyCell returns a key column's text, in full if Verbose is set.
func (r *Report) keyCell(k *keys.Key, row *hist.Row) string {
	cell := k.CellOf(row.Value(k))
	switch l := row.Location; {
	case r.paths == nil:
	case k == keys.Object:
		cell = strings.Join(r.paths[l.Object.Name], " ")
	case k == keys.Symbol && (l.Function == nil || l.Object.Kind == resolve.KindBPF): // each load has its own address
		cell = fmt.Sprintf("%-18s %s", "-", cell)
	case k == keys.Symbol:
		cell = fmt.Sprintf("%-#18x %s", l.Function.Start, cell)
	}
	return cell
}
