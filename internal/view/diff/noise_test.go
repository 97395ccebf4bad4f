package diff

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
)

// A workload returns a function that gives the row and the period of sample i of n.
type workload func(r *rand.Rand, n int) func(i int) (row int, period uint64)

// changedRows simulates two recordings, and returns the rows that differ by more than sampling noise.
func changedRows(r *rand.Rand, loads [2]workload, sizes [2]int) (changed []int) {
	rows := map[int]*[2]series{}
	var all [2]series
	var wholes [2]uint64
	for side, n := range sizes {
		next := loads[side](r, n)
		picked, periods := make([]int, n), make([]uint64, n)
		for i := range n {
			picked[i], periods[i] = next(i)
			wholes[side] += periods[i]
		}
		var end uint64
		for i, row := range picked {
			if rows[row] == nil {
				rows[row] = new([2]series)
			}
			end += periods[i]
			over, sum := sampleOf(stacks.Tick{Time: end, Period: periods[i]})
			rows[row][side].add(over, sum, wholes[side])
			all[side].add(over, sum, wholes[side])
		}
	}
	for row, s := range rows {
		a, b := s[0].estimate(wholes[0], all[0].grain()), s[1].estimate(wholes[1], all[1].grain())
		if math.Abs(a.share-b.share) > margin(a, b, 0) {
			changed = append(changed, row)
		}
	}
	return changed
}

// runsOf has a long tail of rows, and stays in one for about length samples at a time.
func runsOf(length int, period func(*rand.Rand) uint64) workload {
	return func(r *rand.Rand, _ int) func(int) (int, uint64) {
		zipf := rand.NewZipf(r, 1.1, 1, 500)
		row := int(zipf.Uint64())
		return func(int) (int, uint64) {
			if r.IntN(length) == 0 {
				row = int(zipf.Uint64())
			}
			return row, period(r)
		}
	}
}

func even(*rand.Rand) uint64     { return 1000 }
func uneven(r *rand.Rand) uint64 { return 1 + uint64(1000*math.Exp(1.5*r.NormFloat64())) }

func TestNoiseAloneSeldomChangesAnyRow(t *testing.T) {
	for name, c := range map[string]struct {
		load  workload
		sizes [2]int
	}{
		"independent":    {runsOf(1, even), [2]int{2000, 2000}},
		"few samples":    {runsOf(1, even), [2]int{20, 30}},
		"unequal sizes":  {runsOf(1, even), [2]int{50, 5000}},
		"uneven periods": {runsOf(1, uneven), [2]int{2000, 2000}},
		"runs of 20":     {runsOf(20, even), [2]int{4000, 4000}},
		"runs of 5":      {runsOf(5, even), [2]int{4000, 4000}},
		"runs of 60":     {runsOf(60, even), [2]int{8000, 8000}},
	} {
		const pairs, tolerated = 100, 2 // one is to be expected
		r, alarms := rand.New(rand.NewPCG(1, 2)), 0
		for range pairs {
			alarms += min(1, len(changedRows(r, [2]workload{c.load, c.load}, c.sizes)))
		}
		if t.Logf("%s: %d of %d", name, alarms, pairs); alarms > tolerated {
			t.Errorf("%s: too many false alarms", name)
		}
	}
}

func TestRealChangesStandOut(t *testing.T) {
	mixed := func(share float64) workload {
		return func(r *rand.Rand, n int) func(int) (int, uint64) {
			others := runsOf(1, even)(r, n)
			return func(i int) (int, uint64) {
				if r.Float64() < share {
					return -1, 1000
				}
				return others(i)
			}
		}
	}
	phased := func(share float64) workload {
		return func(r *rand.Rand, n int) func(int) (int, uint64) {
			others := runsOf(1, even)(r, n)
			return func(i int) (int, uint64) {
				if at := float64(i) / float64(n); at > 0.2 && at < 0.2+share {
					return -1, 1000
				}
				return others(i)
			}
		}
	}
	for name, loads := range map[string][2]workload{
		"doubled": {mixed(0.1), mixed(0.18)}, "new": {mixed(0), mixed(0.03)},
		"longer phase": {phased(0.33), phased(0.5)}, "new phase": {phased(0), phased(0.2)},
	} {
		const pairs = 50
		r, found := rand.New(rand.NewPCG(3, 4)), 0
		for range pairs {
			for _, row := range changedRows(r, loads, [2]int{2000, 2000}) {
				if row == -1 {
					found++
				}
			}
		}
		if found < pairs-1 {
			t.Errorf("%s: found %d times of %d", name, found, pairs)
		}
	}
}
