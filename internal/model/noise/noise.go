// Package noise says how far a measured mean, or the ratio of two, may be from the truth.
package noise

import "math"

// Interval is a measured value, and the range that holds the true one at some confidence.
// The range is infinite where the data cannot bound it.
type Interval struct {
	Value, Low, High float64
}

// Percent turns a ratio into a change in percent.
func (i Interval) Percent() Interval {
	return Interval{100 * (i.Value - 1), 100 * (i.Low - 1), 100 * (i.High - 1)}
}

// Estimate is a measured value and what is known of its error.
type Estimate struct {
	Value    float64
	Variance float64 // of Value, not of one observation
	Freedom  float64 // the degrees of freedom of Variance; 0 if that is unknown
}

// Mean estimates the mean of independent observations.
func Mean(values []float64) Estimate {
	ones := make([]float64, len(values))
	for i := range ones {
		ones[i] = 1
	}
	return Rate(values, ones)
}

// Rate estimates sum(amounts) / sum(per) from independent pairs, such as the
// nanoseconds and the runs of each interval of a recording. What moves both
// members of a pair in proportion adds no noise.
func Rate(amounts, per []float64) Estimate {
	var amountSum, perSum float64
	for i := range amounts {
		amountSum += amounts[i]
		perSum += per[i]
	}
	if perSum == 0 {
		return Estimate{}
	}
	rate := amountSum / perSum
	count := float64(len(amounts))
	if count < 2 {
		return Estimate{Value: rate}
	}
	var squares float64
	for i := range amounts {
		residual := amounts[i] - rate*per[i]
		squares += residual * residual
	}
	return Estimate{Value: rate, Variance: squares * count / (count - 1) / (perSum * perSum), Freedom: count - 1}
}

// Ratio estimates after / before, which must have been measured independently.
func Ratio(before, after Estimate) Estimate {
	if before.Value == 0 {
		return Estimate{}
	}
	ratio := after.Value / before.Value
	if before.Freedom == 0 || after.Freedom == 0 {
		return Estimate{Value: ratio}
	}
	scale := before.Value * before.Value
	fromBefore := ratio * ratio * before.Variance / scale
	fromAfter := after.Variance / scale
	variance := fromBefore + fromAfter
	if variance == 0 {
		return Estimate{Value: ratio, Freedom: before.Freedom + after.Freedom}
	}
	welch := variance * variance / (fromBefore*fromBefore/before.Freedom + fromAfter*fromAfter/after.Freedom)
	return Estimate{Value: ratio, Variance: variance, Freedom: welch}
}

// Interval returns the two-sided interval at a confidence such as 0.99.
func (e Estimate) Interval(confidence float64) Interval {
	if e.Freedom == 0 {
		return Interval{e.Value, math.Inf(-1), math.Inf(1)}
	}
	margin := StudentQuantile(NormalQuantile(confidence), e.Freedom) * math.Sqrt(e.Variance)
	return Interval{e.Value, e.Value - margin, e.Value + margin}
}

// NormalQuantile returns how many standard deviations to either side hold a share of the normal distribution.
func NormalQuantile(confidence float64) float64 {
	return math.Sqrt2 * math.Erfinv(confidence)
}

// StudentQuantile converts a quantile of the normal distribution to Student's,
// by Wallace's approximation, which errs on the wide side.
func StudentQuantile(z, freedom float64) float64 {
	freedom = min(freedom, 1e6)
	u := z * (8*freedom + 3) / (8*freedom + 1)
	return math.Sqrt(freedom * math.Expm1(u*u/freedom))
}
