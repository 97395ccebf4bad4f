package noise

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestStudentQuantileMatchesTables(t *testing.T) {
	for _, row := range []struct{ confidence, freedom, want float64 }{
		{0.95, 5, 2.571}, {0.99, 10, 3.169}, {0.999, 7, 5.408}, {0.999, 60, 3.460},
	} {
		got := StudentQuantile(NormalQuantile(row.confidence), row.freedom)
		if math.Abs(got/row.want-1) > 0.02 {
			t.Errorf("%+v: got %.3f", row, got)
		}
	}
}

func TestIntervalsHoldTheTruthAsOftenAsTheyClaim(t *testing.T) {
	const trials, confidence = 4000, 0.9
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(count int, mean, deviation float64) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = mean + deviation*random.NormFloat64()
		}
		return values
	}
	for _, c := range []struct {
		name     string
		truth    float64
		estimate func() Estimate
	}{
		{"mean", 100, func() Estimate { return Mean(draw(6, 100, 5)) }},
		{"ratio", 1.5, func() Estimate { return Ratio(Mean(draw(6, 100, 8)), Mean(draw(20, 150, 2))) }},
		{"rate", 1.02, func() Estimate {
			before := draw(10, 100, 20)
			after := draw(10, 0, 1)
			for i := range after {
				after[i] += 1.02 * before[i]
			}
			return Rate(after, before)
		}},
	} {
		held := 0
		for range trials {
			interval := c.estimate().Interval(confidence)
			if interval.Low <= c.truth && c.truth <= interval.High {
				held++
			}
		}
		if share := float64(held) / trials; math.Abs(share-confidence) > 0.025 {
			t.Errorf("%s: %.3f of the intervals held the truth, want %.2f", c.name, share, confidence)
		}
	}
}

func TestOneObservationBoundsNothing(t *testing.T) {
	got := Ratio(Mean([]float64{2}), Mean([]float64{3, 3})).Interval(0.99).Percent()
	if want := (Interval{50, math.Inf(-1), math.Inf(1)}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
