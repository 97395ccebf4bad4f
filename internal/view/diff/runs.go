package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// RunCost is the kernel's own timing of a program in both recordings.
type RunCost struct {
	Program  string
	Old, New bpfprog.RunStats
}

// Change returns by how many percent a run became slower.
func (r RunCost) Change() float64 {
	return 100 * (r.New.NanosPerRun()/r.Old.NanosPerRun() - 1)
}

// RunCosts returns the programs whose runs were timed in both recordings, by how much they changed.
func (c *Comparison) RunCosts() []RunCost {
	var costs []RunCost
	current := c.New.runStats()
	for name, old := range c.Old.runStats() {
		if old.NanosPerRun() > 0 && current[name].NanosPerRun() > 0 {
			costs = append(costs, RunCost{name, old, current[name]})
		}
	}
	slices.SortFunc(costs, func(a, b RunCost) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Change()), math.Abs(a.Change())), cmp.Compare(a.Program, b.Program))
	})
	return costs
}

func (s *Side) runStats() map[string]bpfprog.RunStats {
	byName := map[string]bpfprog.RunStats{}
	for _, load := range s.SelectedLoads() {
		if stats, counted := s.Catalog().RunStats(load.ID); counted {
			byName[ProgramName(load)] = byName[ProgramName(load)].Add(stats)
		}
	}
	return byName
}
