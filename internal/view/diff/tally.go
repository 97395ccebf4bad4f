package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// tally is a Row while it is being added up.
type tally struct {
	Row
	series    [2]series
	inHelpers uint64 // samples of both sides
}

// Rows returns the rows that have samples: those that changed first, by how much.
func (c *Comparison) Rows(level Level) []*Row {
	tables := [2]*lineTable{newLineTable(c.Old), newLineTable(c.New)}
	var charges [2][]charge
	var chargeOf [2][]int32
	for i, s := range c.sides() {
		charges[i], chargeOf[i] = c.charges(s, level, tables[i])
	}
	forgetOneSidedLines(charges)
	matchLines(tables[0], tables[1])

	byKey := map[charge]*tally{}
	var tallies []*tally
	var grains [2]float64
	for i := range c.sides() {
		tallyOf := make([]*tally, len(charges[i]))
		for n, at := range charges[i] {
			key, lines := at.key(i)
			if byKey[key] == nil && at != (charge{}) {
				byKey[key] = &tally{Row: Row{Function: at.function, Command: at.command, Old: Measure{Line: lines[0]}, New: Measure{Line: lines[1]}}}
				tallies = append(tallies, byKey[key])
			}
			tallyOf[n] = byKey[key]
		}
		grains[i] = c.addUp(i, func(entry int32) *tally { return tallyOf[chargeOf[i][entry]] })
	}

	rows := make([]*Row, len(tallies))
	for i, t := range tallies {
		old := t.series[0].estimate(c.Old.Whole.Period, grains[0])
		current := t.series[1].estimate(c.New.Whole.Period, grains[1])
		// A hash map gets a new seed at each load, so time in helpers drifts twice as far.
		t.drift = c.Drift * (1 + float64(t.inHelpers)/float64(max(t.Old.Samples+t.New.Samples, 1)))
		t.Old.Percent = 100 * old.share
		t.New.Percent = 100 * current.share
		t.Noise = 100 * margin(old, current, t.drift)
		if c.SameWork {
			t.Amount = c.amountOf(&t.Row)
		}
		rows[i] = &t.Row
	}
	slices.SortStableFunc(rows, compareRows)
	return rows
}

// BPFLineRows returns those rows of ByLine that are lines of BPF programs.
// Unlike others, these are matched by their text, so an edit seldom parts them.
func (c *Comparison) BPFLineRows() []*Row {
	return slices.DeleteFunc(c.Rows(byBPFLine), func(r *Row) bool { return r.Position() == "" })
}

// addUp charges the samples of side 0 or 1, and returns the period of a typical one.
func (c *Comparison) addUp(side int, tallyOf func(entry int32) *tally) (grain float64) {
	s := c.sides()[side]
	var all series
	for over, sum := range s.course(s.Event.Index).all() {
		all.add(over, sum, s.Whole.Period)
		t := tallyOf(sum.entry)
		if t == nil {
			continue
		}
		t.series[side].add(over, sum, s.Whole.Period)
		measure := [2]*Measure{&t.Old, &t.New}[side]
		measure.Add(resolve.Weight{Samples: uint64(sum.samples), Period: sum.period})
		context := &s.Profile.Contexts[s.Profile.At(sum.entry).Context]
		if context.Part == resolve.PartHelpers {
			t.inHelpers += uint64(sum.samples)
		}
		if factor := c.timed.nanosPerPeriod(side, context); factor > 0 {
			measure.timedPeriod += sum.period
			measure.nanosPerRun += factor * float64(sum.period)
		}
	}
	return max(all.grain(), float64(s.Whole.Period)/float64(s.Whole.Samples))
}

func compareRows(a, b *Row) int {
	return cmp.Or(
		noiseLast(a.Verdict(), b.Verdict()),
		cmp.Compare(math.Abs(b.size()), math.Abs(a.size())), cmp.Compare(b.New.Percent, a.New.Percent),
		cmp.Compare(a.Command, b.Command), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Program.Label(), b.Program.Label()),
		cmp.Compare(a.Name, b.Name), a.New.Line.Number-b.New.Line.Number)
}
