package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/noise"
	"github.com/bpfprof/bpfprof/internal/source/testrun"
)

// A trial times one program, or a pair.
type trial struct {
	*Program
	timer *testrun.Timer
	// objects has the index of each object that has the program.
	objects []int
	// times has, for each object, the nanoseconds a run in each load. harness has the empty program's.
	times   [2][]float64
	harness []float64
	// returnsDiffer says that a warning of it was given.
	returnsDiffer bool
}

func (t *trial) reset() {
	t.times = [2][]float64{}
	t.harness = nil
	for _, i := range t.objects {
		t.Sides[i].Returns = map[string]uint64{}
	}
}

func (t *trial) loaded(instances []*testrun.Instance, objects []int) []*testrun.Program {
	programs := make([]*testrun.Program, len(objects))
	for slot, i := range objects {
		programs[slot] = instances[i].Programs()[t.Sides[i].Name]
	}
	return programs
}

// observe runs each packet once, warns where a pair differs, and lets the timer find its pace.
func (t *trial) observe(instances []*testrun.Instance) error {
	programs := t.loaded(instances, t.objects)
	var outcomes [][]testrun.Outcome
	for _, program := range programs {
		outcome, err := t.timer.Observe(program)
		if err != nil {
			return err
		}
		outcomes = append(outcomes, outcome)
	}
	if len(outcomes) == 2 {
		t.compare(outcomes[0], outcomes[1])
	}
	_, err := t.timer.Time(programs, 0)
	return err
}

func (t *trial) compare(before, after []testrun.Outcome) {
	var returned, changed []int
	for i := range before {
		if before[i].Returned != after[i].Returned {
			returned = append(returned, i)
		}
		if before[i].Hash != after[i].Hash {
			changed = append(changed, i)
		}
	}
	which := func(differing []int) string {
		if len(before) == 1 {
			return ""
		}
		return fmt.Sprintf(" for %s of %s, first for packet %d",
			unit.Commas(uint64(len(differing))), unit.Counted(uint64(len(before)), "packet"), before[differing[0]].Packet+1)
	}
	if len(returned) > 0 {
		where := which(returned)
		t.returnsDiffer = true
		t.warn("old and new return different values%s: %s and %s", where, before[returned[0]].Returned, after[returned[0]].Returned)
	}
	if len(changed) > 0 {
		where := which(changed)
		if a, b := before[changed[0]].Length, after[changed[0]].Length; a != b {
			where += fmt.Sprintf(": %d and %d bytes long", a, b)
		}
		t.warn("old and new leave different packets%s", where)
	}
}

func (t *trial) warn(format string, args ...any) {
	t.Warnings = append(t.Warnings, fmt.Sprintf(format, args...))
}

// time adds one load.
func (t *trial) time(instances []*testrun.Instance, budget time.Duration) error {
	// Chance decides who gets which slot of the stub, so that no slot can favour a side.
	objects := slices.Clone(t.objects)
	rand.Shuffle(len(objects), func(a, b int) { objects[a], objects[b] = objects[b], objects[a] })
	hadStub := t.timer.OneByOne == nil
	timing, err := t.timer.Time(t.loaded(instances, objects), budget)
	if err != nil {
		return err
	}
	if hadStub && t.timer.OneByOne != nil {
		t.reset() // the two methods do not mix
	}
	totals := make([]float64, len(objects)+1)
	runs := 0.0
	for _, stretch := range timing.Stretches {
		runs += float64(stretch.Runs)
		for slot, time := range undisturbed(stretch.Rounds) {
			totals[slot] += time
		}
	}
	harness := totals[len(objects)] / runs
	t.harness = append(t.harness, harness)
	for slot, i := range objects {
		t.times[i] = append(t.times[i], totals[slot]/runs-harness)
		for name, count := range timing.Returns[slot] {
			t.Sides[i].Returns[name] += count
		}
	}
	return nil
}

func (t *trial) conclude() {
	t.Harness = noise.Mean(t.harness).Value
	if t.timer.OneByOne != nil {
		t.OneByOne = t.timer.OneByOne.Error()
	}
	for _, i := range t.objects {
		t.Sides[i].Time = timeOf(t.times[i])
		t.Sides[i].scale()
	}
	if len(t.objects) < 2 {
		return
	}
	t.Change = changeOf(t.times[0], t.times[1])
	if !t.returnsDiffer && returnsDiffer(t.Sides[0], t.Sides[1]) {
		t.warn("old and new return different values once their maps have changed")
	}
}

// returnsDiffer allows for programs that go by the time or by chance.
func returnsDiffer(a, b *Side) bool {
	const tolerance = 0.02
	if a.Returns[testrun.OtherReturns] > 0 && b.Returns[testrun.OtherReturns] > 0 {
		return false // which values were counted is chance
	}
	runs := [2]float64{float64(a.runs()), float64(b.runs())}
	for _, side := range []*Side{a, b} {
		for name := range side.Returns {
			if math.Abs(float64(a.Returns[name])/runs[0]-float64(b.Returns[name])/runs[1]) > tolerance {
				return true
			}
		}
	}
	return false
}
