package diff

import (
	"math"

	"github.com/bpfprof/bpfprof/internal/model/noise"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Amount is a cost in absolute terms: nanoseconds a run, or an event's period.
type Amount struct {
	Old, New float64
	// Noise is the largest difference that chance could explain.
	Noise float64
}

// Verdict returns Noise unless the change is larger than that.
func (a *Amount) Verdict() Verdict { return verdictOf(a.New-a.Old, a.Noise) }

// Change returns by how many percent the cost grew. It is infinite for a cost that is new.
func (a *Amount) Change() noise.Interval {
	ratio := func(current float64) float64 { return max(current, 0) / a.Old }
	return noise.Interval{Value: ratio(a.New), Low: ratio(a.New - a.Noise), High: ratio(a.New + a.Noise)}.Percent()
}

// SurelyAbove reports whether an old cost grew by more than a percentage, noise allowed for.
func (a *Amount) SurelyAbove(percent float64) bool { return a.Old > 0 && a.Change().Low > percent }

// speedDrift returns the standard deviation, between runs, of the time that the same
// work takes as a whole. Much of what moves single rows cancels out in their sum.
func (c *Comparison) speedDrift() float64 { return c.Drift / 2 }

// speedMargin returns the difference of two amounts that speedDrift could explain.
func (c *Comparison) speedMargin(old, current float64) float64 {
	return noise.NormalQuantile(1-falseAlarms) * c.speedDrift() * math.Sqrt2 * min(old, current)
}

// amount returns a period, with what a starved timer missed of it.
func (s *Side) amount(w resolve.Weight) float64 {
	return float64(w.Period) * s.Session.CPUTime(s.Event.Event).Scale()
}

// Total returns the period of all samples that pass the filters.
func (c *Comparison) Total() *Amount {
	total := &Amount{Old: c.Old.amount(c.Old.Event.Weight), New: c.New.amount(c.New.Event.Weight)}
	var variance float64
	for _, s := range c.sides() {
		// Samples are evenly spaced, so only the part that passes the filters is left to chance.
		all := s.Event.Recorded
		grain := s.amount(all) / float64(all.Samples)
		kept := float64(s.Event.Period) / float64(all.Period)
		variance += grain * grain * (1 + float64(all.Samples)*kept*(1-kept))
	}
	total.Noise = math.Hypot(noise.NormalQuantile(1-falseAlarms)*math.Sqrt(variance), c.speedMargin(total.Old, total.New))
	return total
}

// amountOf returns a row's period. Its noise is that of its share, and that of the whole.
func (c *Comparison) amountOf(r *Row) *Amount {
	a := &Amount{Old: c.Old.amount(r.Old.Weight), New: c.New.amount(r.New.Weight)}
	ofShare := r.Noise / 100 * (c.Old.amount(c.Old.Whole) + c.New.amount(c.New.Whole)) / 2
	a.Noise = math.Hypot(ofShare, c.speedMargin(a.Old, a.New))
	return a
}
