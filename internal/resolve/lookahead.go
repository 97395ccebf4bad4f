package resolve

import (
	"github.com/bpfprof/bpfprof/internal/intmap"
	"github.com/bpfprof/bpfprof/internal/perffile"
)

// lookahead brings the locations of the next samples into the processor's
// cache. One sample at a time, each lookup would wait for memory twice; in
// loops of their own, dozens wait together. It changes no result.
type lookahead struct {
	glimpses []perffile.Glimpse
	lookups  []lookup
	touched  uint32 // keeps the loads from being optimised away
}

type lookup struct {
	table *intmap.Map[*Location]
	addr  uint64
	found *Location
}

func (s *Session) lookAhead() {
	a := &s.ahead
	a.glimpses, a.lookups = s.sorter.Peek(a.glimpses[:0], !s.opts.NoStacks), a.lookups[:0]
	for _, g := range a.glimpses {
		if g.Mode == perffile.ModeKernel {
			a.lookups = append(a.lookups, lookup{table: &s.kernel.static[exact], addr: g.IP})
		} else if thread := *s.tasks.recentSlot(g.TID); thread != nil {
			if m := thread.process.mappings.find(g.IP); m != nil {
				a.lookups = append(a.lookups, lookup{table: &m.object.locations[exact], addr: g.IP - m.bias})
			}
		}
	}
	for _, l := range a.lookups {
		a.touched += uint32(l.table.Touch(l.addr))
	}
	for i := range a.lookups {
		l := &a.lookups[i]
		l.found = l.table.Get(l.addr)
	}
	for _, l := range a.lookups {
		if l.found != nil {
			a.touched += l.found.ID + uint32(l.found.Addr)
		}
	}
}
