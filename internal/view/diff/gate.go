package diff

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Gate says which changes are regressions. Either limit may be nil.
type Gate struct {
	FailAbove  *float64 // percentage points of a share
	FailSlower *float64 // percent of an absolute cost
	// OnlyLevel says that the user chose the level, so that the gate watches those rows.
	OnlyLevel bool
}

// Outcome is what a Gate found.
type Outcome struct {
	Gate
	// Failed has the rows that tripped it, in order.
	Failed []*Row
	// Failures say what tripped it: those rows, programs that run slower, or the total.
	Failures []string
	// Blind, if set, says why the gate cannot answer. It matters only without Failures.
	Blind error
	// Doubt, if set, names a change that noise hides.
	Doubt string

	failedRows map[*Row]bool
	failedRuns map[*RunCost]bool
}

// Judge applies a gate to a comparison whose rows at a level these are.
func (c *Comparison) Judge(g Gate, level Level, rows []*Row) *Outcome {
	o := &Outcome{Gate: g, failedRows: map[*Row]bool{}, failedRuns: map[*RunCost]bool{}}
	if g.FailAbove != nil {
		c.judgeShares(o, level, rows)
	}
	if g.FailSlower != nil {
		c.judgeRuns(o)
	}
	if g.FailSlower != nil && c.SameWork {
		c.judgeAmounts(o, level, rows)
	}
	return o
}

func (o *Outcome) fail(r *Row, reason string) {
	o.Failures = append(o.Failures, reason)
	if !o.failedRows[r] {
		o.failedRows[r] = true
		o.Failed = append(o.Failed, r)
	}
}

func (c *Comparison) judgeShares(o *Outcome, level Level, rows []*Row) {
	limit := *o.FailAbove
	if !o.OnlyLevel {
		// A slower loop hardly moves the share of a function that already took most of the time.
		rows = append(c.BPFLineRows(), rows...)
	}
	inflation := c.inflation()
	for _, r := range rows {
		switch {
		case r.Change() <= limit || !c.mayHaveGrown(r, limit, inflation):
		case r.Change() > r.Noise:
			o.fail(r, fmt.Sprintf("%v: %.2f%% to %.2f%% (%+.2f, noise ±%.2f)", r, r.Old.Percent, r.New.Percent, r.Change(), r.Noise))
		case o.Doubt == "" && r.Change() > r.Noise/2:
			o.Doubt = fmt.Sprintf("%v grew by %.2f points, but noise could explain %.2f; to tell, record a steady load for longer, or lower --drift",
				r, r.Change(), r.Noise)
		}
	}
	if objects, percent := c.Unseen(); percent > limit && (level == ByFunction || level == ByLine) {
		o.Blind = fmt.Errorf("the gate cannot see into %.1f%% of the samples: only one recording has names for %s; "+
			"give the missing files with --symfs or DEBUGINFOD_URLS, or keep each recording as a bundle, made by 'bpfprof archive' where it was recorded",
			percent, strings.Join(objects, ", "))
	}
}

// mayHaveGrown reports false for a row whose share grew only because other code got faster.
func (c *Comparison) mayHaveGrown(r *Row, limit, inflation float64) bool {
	if r.Old.Samples == 0 {
		return true
	}
	const nearlyAll = 0.9
	isTimed := func(m Measure) bool { return float64(m.timedPeriod) >= nearlyAll*float64(m.Period) }
	growth := r.New.Percent / r.Old.Percent / inflation
	switch {
	case r.Amount != nil:
		growth = r.Amount.New / r.Amount.Old
	case c.HasStacks && isTimed(r.Old) && isTimed(r.New):
		growth = r.New.nanosPerRun / r.Old.nanosPerRun
	case inflation == 1:
		return true
	}
	// This is how far its share would have moved if all else had stayed as it was.
	change := r.Old.Percent * (growth - 1)
	return change > limit && change > r.Noise/2
}

// inflation returns the factor by which the shares of unchanged code grow, when
// programs that surely got faster leave the same work less to share out.
func (c *Comparison) inflation() float64 {
	remaining := 1.0
	for _, cost := range c.RunCosts() {
		if cost.Verdict() == Shrank {
			share := float64(c.timed.sides[0].sampled[cost.Program].Period) / float64(c.Old.Whole.Period)
			remaining -= share * (1 - cost.New/cost.Old)
		}
	}
	return 1 / remaining
}

func (c *Comparison) judgeRuns(o *Outcome) {
	switch {
	case c.SameWork:
	case c.timed == nil:
		o.Blind = errors.New("--fail-slower needs run statistics in both recordings: record both with --bpf-stats, " +
			"or give --same-work if they are two runs of one job")
	case len(c.timed.costs) == 0:
		o.Blind = errors.New("--fail-slower has nothing to compare: no BPF program that passes the filters ran in both recordings")
	}
	for _, cost := range c.RunCosts() {
		if o.isSlower(&cost.Amount, cost.Program.Label(), unit.Nanoseconds, " a run") {
			o.failedRuns[cost] = true
		}
	}
}

// judgeAmounts watches the total and each BPF program, or the rows of a level that the user chose.
func (c *Comparison) judgeAmounts(o *Outcome, level Level, rows []*Row) {
	u := resolve.UnitOf(c.Old.Event.Event)
	o.isSlower(c.Total(), "the total", u, "")
	if !o.OnlyLevel && level != ByProgram {
		rows = c.Rows(ByProgram)
	}
	for _, r := range rows {
		if r.Amount.SurelyAbove(*o.FailSlower) {
			o.fail(r, r.String()+": "+r.Amount.describe(u, ""))
		}
	}
}

// isSlower notes a failure, or a doubt.
func (o *Outcome) isSlower(a *Amount, name string, u unit.Unit, per string) bool {
	if a.SurelyAbove(*o.FailSlower) {
		o.Failures = append(o.Failures, name+": "+a.describe(u, per))
		return true
	}
	if o.Doubt == "" && a.Old > 0 && a.Change().Value > *o.FailSlower {
		o.Doubt = fmt.Sprintf("%s went from %s, which noise could explain; to tell, record a steady load for longer, or lower --drift", name, a.describe(u, per))
	}
	return false
}

func (a *Amount) describe(u unit.Unit, per string) string {
	change := a.Change()
	return fmt.Sprintf("%s to %s%s (%+.1f%%, from %+.1f%% to %+.1f%%)", u.Format(a.Old), u.Format(a.New), per, change.Value, change.Low, change.High)
}

// Err returns the regressions, or nil.
func (o *Outcome) Err() error {
	if len(o.Failures) == 0 {
		return nil
	}
	const listed = 10
	failures := o.Failures
	if len(failures) > listed {
		failures = append(failures[:listed:listed], fmt.Sprintf("and %d more", len(failures)-listed))
	}
	var limits []string
	if o.FailAbove != nil {
		limits = append(limits, fmt.Sprintf("--fail-above %g", *o.FailAbove))
	}
	if o.FailSlower != nil {
		limits = append(limits, fmt.Sprintf("--fail-slower %g", *o.FailSlower))
	}
	return fmt.Errorf("grew by more than %s:\n%s", strings.Join(limits, " or "), strings.Join(failures, "\n"))
}
