package top

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// origin is what a sample has besides its stack. Fields that no sort key needs stay zero.
type origin struct {
	thread *resolve.Thread
	load   *resolve.Load
	cpu    int32
	cgroup uint64
	trace  string
}

// originTable numbers distinct origins.
type originTable struct {
	all     []origin
	numbers map[origin]int32
}

func (t *originTable) number(from origin) int32 {
	n, known := t.numbers[from]
	if !known {
		if t.numbers == nil {
			t.numbers = map[origin]int32{}
		}
		n = int32(len(t.all))
		t.all, t.numbers[from] = append(t.all, from), n
	}
	return n
}

// placeTable numbers the locations that a table tells apart.
type placeTable struct {
	byAddress  bool                // otherwise all of a function is one place
	first      []*resolve.Location // the first location seen of each place
	byID       intmap.Map[int32]   // number + 1
	byFunction map[*resolve.Function]int32
}

func (t *placeTable) number(l *resolve.Location) int32 {
	if n := t.byID.Get(uint64(l.ID)); n != 0 {
		return n - 1
	}
	n, known := t.byFunction[l.Function]
	if !known {
		n, t.first = int32(len(t.first)), append(t.first, l)
	}
	if !known && !t.byAddress && l.Function != nil {
		if t.byFunction == nil {
			t.byFunction = map[*resolve.Function]int32{}
		}
		t.byFunction[l.Function] = n
	}
	t.byID.Put(uint64(l.ID), n+1)
	return n
}
