package hist

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// contexts numbers the distinct Contexts. A sample's is found in steps, one
// for each key in use, each cached by the step before and one integer.
type contexts struct {
	list    []Context // the first is empty
	numbers map[Context]uint32

	byThread, byCPU, byCgroup, byLoad intmap.Map[uint32] // number + 1
	cgroups                           intmap.Map[uint32] // shortens their ids
}

func (c *contexts) of(h *Histogram, s *resolve.Sample) uint32 {
	if c.list == nil {
		c.list, c.numbers = []Context{{}}, map[Context]uint32{{}: 0}
	}
	var n uint32
	keys := h.keys
	if keys&(1<<KeyComm|1<<KeyThread|1<<KeyProcess) != 0 {
		n = c.step(&c.byThread, n, s.Thread.Serial, func(to Context) Context { return keys.withThread(to, s.Thread) })
	}
	if keys&(1<<KeyCPU) != 0 {
		n = c.step(&c.byCPU, n, uint32(s.CPU), func(to Context) Context { to.CPU = s.CPU; return to })
	}
	if keys&(1<<KeyCgroup) != 0 {
		if c.cgroups.Get(s.Cgroup) == 0 {
			c.cgroups.Put(s.Cgroup, uint32(c.cgroups.Len())+1)
		}
		n = c.step(&c.byCgroup, n, c.cgroups.Get(s.Cgroup), func(to Context) Context { to.Cgroup = h.opts.Cgroup(s.Cgroup); return to })
	}
	if keys&(1<<KeyProgram|1<<KeyProgramID) != 0 && s.Load != nil {
		n = c.step(&c.byLoad, n, s.Load.Serial, func(to Context) Context { to.Program = identifyProgram(s.Load, keys.has(KeyProgramID)); return to })
	}
	if keys&(1<<KeyTrace) != 0 {
		context := c.list[n]
		context.Trace = h.opts.Trace(s)
		n = c.number(context)
	}
	return n
}

func (c *contexts) step(cache *intmap.Map[uint32], from, value uint32, extend func(Context) Context) uint32 {
	key := uint64(from)<<32 | uint64(value)
	n := cache.Get(key)
	if n == 0 {
		n = c.number(extend(c.list[from])) + 1
		cache.Put(key, n)
	}
	return n - 1
}

func (c *contexts) number(context Context) uint32 {
	n, known := c.numbers[context]
	if !known {
		n = uint32(len(c.list))
		c.list, c.numbers[context] = append(c.list, context), n
	}
	return n
}

func (s keySet) withThread(c Context, t *resolve.Thread) Context {
	if s.has(KeyComm) {
		c.Comm = t.Comm
	}
	if s.has(KeyThread) {
		c.TID = t.TID
	}
	if s.has(KeyProcess) {
		c.PID = t.PID
	}
	return c
}
