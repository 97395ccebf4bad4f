package bench

import (
	"math"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/model/noise"
)

// leastTime is the nanoseconds below which a program cannot be told from an empty one.
const leastTime = 1.0

// undisturbed returns the mean time of each column of rounds, over the rounds in which nothing
// interrupted any. A round counts whole or not at all, so that all columns meet the same machine.
func undisturbed(rounds [][]float64) []float64 {
	fastest := make([]float64, len(rounds[0]))
	fences := make([]float64, len(fastest))
	column := make([]float64, len(rounds))
	for i := range fastest {
		for r, round := range rounds {
			column[r] = round[i]
		}
		slices.Sort(column)
		fastest[i] = column[0]
		fences[i] = fence(column)
	}
	sums := make([]float64, len(fastest))
	kept := 0.0
	for _, round := range rounds {
		if !within(round, fences) {
			continue
		}
		kept++
		for i, time := range round {
			sums[i] += time
		}
	}
	if kept == 0 {
		return fastest
	}
	for i := range sums {
		sums[i] /= kept
	}
	return sums
}

// fence returns the longest of some sorted times that is the program's own. A batch that took far
// longer than the quick ones was preempted. Of the others, what recurs often is the program's
// doing, such as a flush every so many runs, and what is rare is an interrupt.
func fence(sorted []float64) float64 {
	const often, slack, leastPreemption = 0.8, 1.05, float64(300 * time.Microsecond)
	quick := sorted[len(sorted)/8]
	preempted, _ := slices.BinarySearch(sorted, quick+max(quick, leastPreemption))
	return slack * sorted[int(often*float64(preempted-1))]
}

func within(round, fences []float64) bool {
	for i, time := range round {
		if time > fences[i] {
			return false
		}
	}
	return true
}

// timeOf returns the mean of each load's nanoseconds a run. Noise around nothing is not negative.
func timeOf(loads []float64) *noise.Interval {
	time := noise.Mean(loads).Interval(confidence)
	return &noise.Interval{Value: max(time.Value, 0), Low: max(time.Low, 0), High: max(time.High, 0)}
}

// changeOf compares loads that were timed in pairs. The percentage is of leastTime at least.
func changeOf(before, after []float64) *noise.Interval {
	lift := max(0, leastTime-noise.Mean(before).Value)
	lifted := func(times []float64) []float64 {
		result := make([]float64, len(times))
		for i, time := range times {
			result[i] = time + lift
		}
		return result
	}
	change := noise.Rate(lifted(after), lifted(before)).Interval(confidence).Percent()
	return &noise.Interval{Value: max(change.Value, -100), Low: max(change.Low, -100), High: max(change.High, -100)}
}

// detectable returns the change in percent that a gate at limit finds nine times in ten, with this much noise.
func detectable(change noise.Interval, limit float64) float64 {
	margin := math.Max(change.High-change.Value, change.Value-change.Low)
	return limit + margin*(1+noise.NormalQuantile(0.8)/noise.NormalQuantile(confidence))
}
