package diff

import (
	"math"

	"github.com/bpfprof/bpfprof/internal/model/noise"
)

const (
	// falseAlarms is the chance that noise alone makes any row of a comparison
	// look changed. Rows split it in proportion to their shares (a weighted
	// Bonferroni correction), so a long tail does not blunt the test of a hot row.
	falseAlarms = 0.01
	// A recording is cut into slices of equal weight, which are grouped into batches.
	sliceCount = 64
	batchCount = 16
)

// series is how a row's samples spread over one recording.
type series struct {
	// slices has the row's part of each slice, as a fraction of the whole recording.
	slices [sliceCount]float32
	// period and squares sum the periods of its samples, and their squares.
	period, squares float64
}

// add adds samples that are spread evenly over a stretch of a whole.
func (s *series) add(over stretch, sum entrySum, whole uint64) {
	s.period += float64(sum.period)
	s.squares += float64(sum.squares)
	if over.to <= over.from {
		return
	}
	scale := sliceCount / float64(whole)
	density := float64(sum.period) / float64(over.to-over.from)
	from, to := float64(over.from)*scale, min(float64(over.to)*scale, sliceCount)
	for i := int(min(from, sliceCount)); i < sliceCount && float64(i) < to; i++ {
		s.slices[i] += float32(density * (min(to, float64(i+1)) - max(from, float64(i))) / sliceCount)
	}
}

// grain returns the period of a typical sample. Where periods vary, the long ones decide.
func (s *series) grain() float64 { return s.squares / max(s.period, 1) }

// estimate is one side's share of a row.
type estimate struct {
	share float64
	// samples is how many independent samples of equal weight the recording is worth, at best.
	samples float64
	// variance is that of share, judged by how it varies over the recording.
	variance float64
}

// estimate uses batch means, which hold for samples that are not independent.
// A row that runs in one stretch of the recording, as a phase of a benchmark
// does, is judged within that stretch, each end of which is uncertain by a slice.
func (s *series) estimate(whole uint64, grain float64) estimate {
	e := estimate{share: s.period / float64(whole), samples: float64(whole) / max(grain, s.grain(), 1)}
	if e.share == 0 {
		return e
	}
	stretch := s.active(e.share)
	level := sum(stretch) / float64(len(stretch))
	if edges := min(2, sliceCount-len(stretch)); edges > 0 {
		excess := level - e.share/sliceCount
		e.variance = float64(edges) * excess * excess
	}
	// The slices at its ends may be only partly in it, which the edges allow for.
	if last := len(stretch) - 1; last >= batchCount/2 && last < sliceCount-1 {
		if float64(stretch[last]) < level {
			stretch = stretch[:last]
		}
		if float64(stretch[0]) < level {
			stretch = stretch[1:]
		}
		level = sum(stretch) / float64(len(stretch))
	}
	if batches := min(batchCount, len(stretch)); batches > 1 {
		var squares float64
		for i := range batches {
			batch := stretch[i*len(stretch)/batches : (i+1)*len(stretch)/batches]
			deviation := sum(batch) - level*float64(len(batch))
			squares += deviation * deviation
		}
		e.variance += squares * float64(batches) / float64(batches-1)
	}
	return e
}

// active returns the slices from the row's start to its end, ignoring strays.
func (s *series) active(share float64) []float32 {
	strays := float32(share / 200)
	stretch := s.slices[:]
	for skipped := stretch[0]; len(stretch) > 1 && skipped < strays; skipped += stretch[0] {
		stretch = stretch[1:]
	}
	for skipped := stretch[len(stretch)-1]; len(stretch) > 1 && skipped < strays; skipped += stretch[len(stretch)-1] {
		stretch = stretch[:len(stretch)-1]
	}
	return stretch
}

func sum(values []float32) (total float64) {
	for _, v := range values {
		total += float64(v)
	}
	return total
}

// margin returns the largest difference between two shares that chance could explain.
func margin(a, b estimate, drift float64) float64 {
	pooled := min((a.share*a.samples+b.share*b.samples)/(a.samples+b.samples), 1)
	if pooled == 0 {
		return 0
	}
	z := math.Sqrt2 * math.Erfcinv(max(falseAlarms*pooled, 1e-15))
	wander := drift * pooled * (1 - pooled)
	between := 2 * wander * wander

	// If samples were independent. With few of them, counts are coarse, and
	// skewed where the recordings differ in size.
	coarse := (1/a.samples + 1/b.samples) / 2
	skew := z * z / 3 * math.Abs(1/a.samples-1/b.samples)
	independent := z*math.Sqrt(pooled*(1-pooled)*(1/a.samples+1/b.samples)+between) + coarse + skew

	variance := a.variance + b.variance + between
	if variance == 0 {
		return min(independent, 1)
	}
	freedom := (batchCount - 1) * variance * variance / (a.variance*a.variance + b.variance*b.variance) // Welch's
	return min(max(independent, noise.StudentQuantile(z, freedom)*math.Sqrt(variance)), 1)
}
