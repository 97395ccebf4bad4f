package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/noise"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// RunCost is the kernel's own timing of a program in both recordings.
type RunCost struct {
	Program          Program
	OldRuns, NewRuns bpfprog.RunStats
	Amount           // nanoseconds a run
}

// timedPrograms joins the samples of both sides with their run statistics.
type timedPrograms struct {
	costs []*RunCost // by how much they changed
	sides [2]timedSide
}

type timedSide struct {
	rows map[Program]*ledger.Row
	// starter has, for each load whose runs are timed, the program that they are counted in.
	starter map[*resolve.Load]Program
	// sampled has the weight of the code that each starter's runs cover.
	sampled map[Program]resolve.Weight
}

// RunCosts returns the programs whose runs were timed in both recordings, by how much they changed.
func (c *Comparison) RunCosts() []*RunCost {
	if c.timed == nil {
		return nil
	}
	return c.timed.costs
}

func (c *Comparison) timePrograms() {
	var t timedPrograms
	timedSides := 0
	for i, s := range c.sides() {
		scope := ledger.ScopeOf(s.Session, s.Event.Event, &s.Filter)
		if scope.HasRuns {
			timedSides++
			t.sides[i] = s.timePrograms(&scope)
		}
	}
	if timedSides == 1 {
		c.note("only one recording has run statistics; to compare nanoseconds a run, record both with --bpf-stats")
	}
	if timedSides < 2 {
		return
	}
	for program, old := range t.sides[0].rows {
		if current := t.sides[1].rows[program]; current != nil && old.Runs.NanosPerRun() > 0 && current.Runs.NanosPerRun() > 0 {
			amount := Amount{Old: old.Runs.NanosPerRun(), New: current.Runs.NanosPerRun()}
			t.costs = append(t.costs, &RunCost{Program: program, OldRuns: old.Runs, NewRuns: current.Runs, Amount: amount})
		}
	}
	// The programs split the chance of a false alarm.
	confidence := 1 - falseAlarms/float64(max(len(t.costs), 1))
	for _, cost := range t.costs {
		ratio := noise.Ratio(c.speed(c.Old, t.sides[0].rows[cost.Program]), c.speed(c.New, t.sides[1].rows[cost.Program])).Interval(confidence)
		cost.Noise = cost.Old * (ratio.High - ratio.Value)
	}
	slices.SortFunc(t.costs, func(a, b *RunCost) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Change().Value), math.Abs(a.Change().Value)), cmp.Compare(a.Program.Label(), b.Program.Label()))
	})
	c.timed = &t
}

func (s *Side) timePrograms(scope *ledger.Scope) timedSide {
	t := timedSide{rows: map[Program]*ledger.Row{}, starter: map[*resolve.Load]Program{}, sampled: map[Program]resolve.Weight{}}
	var costs ledger.Ledger
	var sample resolve.Sample
	for _, entry := range s.Profile.All() {
		if s.Profile.Contexts[entry.Context].Load != nil && s.Profile.EventOf(entry) == s.Event {
			s.Profile.Replay(&sample, entry, entry.Weight)
			costs.Add(&sample)
		}
	}
	scope.Loads = s.Session.Loads() // a chain goes on through programs that the filter rejects
	rows := costs.AllRows(scope, func(l *resolve.Load) ledger.Key {
		p := s.ProgramOf(l)
		return ledger.Key{Program: ident.Program{Name: p.Name, Attach: p.Attach}}
	})
	unfiltered := map[Program]uint64{}
	for _, row := range rows {
		starter := row.Starter()
		if starter == nil {
			continue
		}
		program := s.ProgramOf(starter.Loads[0])
		if slices.ContainsFunc(starter.Loads, s.Filter.KeepsLoad) {
			t.rows[program] = starter
		}
		sampled := t.sampled[program]
		sampled.Add(row.Inside())
		t.sampled[program] = sampled
		for _, load := range row.Loads {
			t.starter[load] = program
			unfiltered[program] += load.Samples
		}
	}
	// A run's time is spread over all its samples, whichever of them pass the filter.
	ofEvent := float64(s.Event.Recorded.Samples) / float64(s.Session.Totals().Samples())
	for program, kept := range t.sampled {
		if all := uint64(float64(unfiltered[program]) * ofEvent); kept.Samples > 0 && all > kept.Samples && s.Event.Weight != s.Event.Recorded {
			t.sampled[program] = resolve.Weight{Samples: all, Period: kept.Period / kept.Samples * all}
		}
	}
	return t
}

// speed estimates a program's nanoseconds a run from how they varied over the recording.
func (c *Comparison) speed(s *Side, row *ledger.Row) noise.Estimate {
	var nanos, runs []float64
	for _, load := range row.Loads {
		for _, r := range ledger.TimedRanges(s.Session, s.Filter.Times) {
			for _, step := range s.Session.Catalog().RunSeries(load.ID).Steps(r.Start, r.End) {
				nanos = append(nanos, float64(step.RunTime))
				runs = append(runs, float64(step.Runs))
			}
		}
	}
	const fewestSteps, manySteps = 4, 1000
	mean := row.Runs.NanosPerRun()
	between := math.Pow(c.speedDrift()*mean, 2)
	if len(nanos) < fewestSteps {
		// Without a series, allow it to have varied as far as a small row does by default.
		return noise.Estimate{Value: mean, Variance: between + squared(DefaultDrift*mean), Freedom: manySteps}
	}
	within := noise.Rate(inBatches(nanos), inBatches(runs))
	variance := within.Variance + between
	freedom := float64(manySteps)
	if within.Variance > 0 {
		freedom = within.Freedom * squared(variance/within.Variance) // Welch's
	}
	return noise.Estimate{Value: mean, Variance: variance, Freedom: freedom}
}

// inBatches adds neighbours up, since a disturbance lasts longer than one reading.
func inBatches(values []float64) []float64 {
	batches := make([]float64, min(batchCount, len(values)))
	for i, value := range values {
		batches[i*len(batches)/len(values)] += value
	}
	return batches
}

// nanosPerPeriod returns what a unit of period adds to a run of its program, or 0 if that is unknown.
func (t *timedPrograms) nanosPerPeriod(side int, context *stacks.Context) float64 {
	if t == nil || context.Payer == nil || context.Part == resolve.PartLoad {
		return 0
	}
	s := &t.sides[side]
	program, timed := s.starter[context.Payer]
	if !timed || s.rows[program] == nil || s.sampled[program].Period == 0 {
		return 0
	}
	return s.rows[program].Runs.NanosPerRun() / float64(s.sampled[program].Period)
}

// RunPart is a function or a line of a program, in nanoseconds a run.
type RunPart struct {
	*Row
	PerRun Amount
}

// RunParts returns the functions and the lines of each program of RunCosts, with
// those that changed first. A function includes the helpers that it calls. Without
// call stacks there are none, since helpers take an unknown part of a run.
func (c *Comparison) RunParts() (functions, lines map[*RunCost][]RunPart) {
	if c.timed == nil || !c.HasStacks {
		return nil, nil
	}
	return c.runParts(c.Rows(byCaller)), c.runParts(c.BPFLineRows())
}

func (c *Comparison) runParts(rows []*Row) map[*RunCost][]RunPart {
	costOf := map[Program]*RunCost{}
	for _, cost := range c.timed.costs {
		costOf[cost.Program] = cost
	}
	for i, s := range c.sides() {
		for load, starter := range c.timed.sides[i].starter {
			if costOf[s.ProgramOf(load)] == nil {
				costOf[s.ProgramOf(load)] = costOf[starter]
			}
		}
	}
	parts := map[*RunCost][]RunPart{}
	for _, r := range rows {
		if cost := costOf[r.Program]; cost != nil && c.timed.isSampled(cost) {
			parts[cost] = append(parts[cost], RunPart{r, c.timed.partOf(cost, r)})
		}
	}
	for _, list := range parts {
		slices.SortStableFunc(list, func(a, b RunPart) int {
			return cmp.Or(noiseLast(a.PerRun.Verdict(), b.PerRun.Verdict()), cmp.Compare(math.Abs(b.PerRun.New-b.PerRun.Old), math.Abs(a.PerRun.New-a.PerRun.Old)))
		})
	}
	return parts
}

// isSampled reports whether both sides have enough samples to divide a program's time.
func (t *timedPrograms) isSampled(cost *RunCost) bool {
	const fewest = 20
	return t.sides[0].sampled[cost.Program].Samples >= fewest && t.sides[1].sampled[cost.Program].Samples >= fewest
}

// partOf gives a row of a program the noise of its share of that program, and of the program's time.
func (t *timedPrograms) partOf(cost *RunCost, r *Row) Amount {
	part := Amount{Old: r.Old.nanosPerRun, New: r.New.nanosPerRun}
	var shares [2]estimate
	for i, share := range []float64{part.Old / cost.Old, part.New / cost.New} {
		shares[i] = estimate{share: share, samples: float64(t.sides[i].sampled[cost.Program].Samples)}
	}
	ofShare := margin(shares[0], shares[1], r.drift) * (cost.Old + cost.New) / 2
	part.Noise = math.Hypot(ofShare, cost.Noise*min(shares[0].share, shares[1].share))
	return part
}

func squared(x float64) float64 { return x * x }
