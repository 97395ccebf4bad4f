// Package histogram holds the distribution of the times of single runs, and draws it.
package histogram

import (
	"math"
	"math/bits"
)

// The buckets are exact up to 2*Steps nanoseconds. Beyond that each doubling has Steps of
// them, so that a bucket's middle is within about 3% of every time in it.
const (
	StepBits = 4
	Steps    = 1 << StepBits
	// Buckets reaches nine minutes. The last also holds all longer times.
	Buckets = 36 * Steps
)

// A Histogram counts times in nanoseconds. The zero value is empty.
type Histogram struct {
	Counts [Buckets]uint64
	Sum    uint64
	Max    uint64
}

// BucketOf returns the bucket of a time.
func BucketOf(ns uint64) int {
	shift := max(0, bits.Len64(ns)-1-StepBits)
	return min(shift*Steps+int(ns>>shift), Buckets-1)
}

// least returns the shortest time of a bucket.
func least(bucket int) uint64 {
	shift := max(0, bucket/Steps-1)
	return uint64(bucket-shift*Steps) << shift
}

// typical returns the time that stands for all in a bucket.
func (h *Histogram) typical(bucket int) uint64 {
	return min((least(bucket)+least(bucket+1))/2, h.Max)
}

// Add counts one time.
func (h *Histogram) Add(ns uint64) {
	h.Counts[BucketOf(ns)]++
	h.Sum += ns
	h.Max = max(h.Max, ns)
}

// Merge adds all times of another histogram.
func (h *Histogram) Merge(other *Histogram) {
	for i, n := range &other.Counts {
		h.Counts[i] += n
	}
	h.Sum += other.Sum
	h.Max = max(h.Max, other.Max)
}

// Since returns the times that h has gained since an earlier reading. Their
// maximum is exact if it is a new record, and otherwise as exact as a percentile.
func (h *Histogram) Since(earlier *Histogram) *Histogram {
	gain := &Histogram{Sum: h.Sum - earlier.Sum}
	for i := range gain.Counts {
		gain.Counts[i] = h.Counts[i] - earlier.Counts[i]
		if gain.Counts[i] > 0 {
			gain.Max = h.typical(i)
		}
	}
	if h.Max > earlier.Max {
		gain.Max = h.Max
	}
	return gain
}

// Count returns the number of times.
func (h *Histogram) Count() (total uint64) {
	for _, n := range &h.Counts {
		total += n
	}
	return total
}

// Percentile returns the time that this percentage of the times do not exceed, or 0 if there are none.
func (h *Histogram) Percentile(percent float64) uint64 {
	const roundingError = 1e-6
	rank := max(1, uint64(math.Ceil(float64(h.Count())*percent/100-roundingError)))
	var seen uint64
	for i, n := range &h.Counts {
		seen += n
		if seen >= rank {
			return h.typical(i)
		}
	}
	return 0
}

// A Range is the times from From up to, but without, To.
type Range struct {
	From  uint64 `json:"from_ns"`
	To    uint64 `json:"to_ns"`
	Count uint64 `json:"runs"`
}

// Ranges divides the times at powers of two, from the shortest to the longest. A
// range spans several doublings if there would be more than limit of them.
func (h *Histogram) Ranges(limit int) []Range {
	var byLength [65]uint64
	first := len(byLength)
	last := -1
	for i, n := range &h.Counts {
		if n > 0 {
			last = max(1, bits.Len64(least(i)))
			first = min(first, last)
			byLength[last] += n
		}
	}
	var ranges []Range
	doublings := (last-first)/max(1, limit) + 1
	for length := first; length <= last; length += doublings {
		r := Range{From: 1 << (length - 1), To: 1 << (length - 1 + doublings)}
		if length == 1 {
			r.From = 0
		}
		for _, n := range byLength[length:min(length+doublings, last+1)] {
			r.Count += n
		}
		ranges = append(ranges, r)
	}
	return ranges
}
