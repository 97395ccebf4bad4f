package page

import "iter"

// clock divides a profile's time, in nanoseconds, into the buckets that a reader can select.
type clock struct {
	Duration uint64 `json:"duration"`
	Width    uint64 `json:"width"`
	Buckets  int    `json:"buckets"`
}

const mostBuckets = 300

func newClock(duration, samples uint64) clock {
	const samplesPerBucket = 20
	width := duration/min(mostBuckets, max(samples/samplesPerBucket, 1)) + 1
	return clock{Duration: duration, Width: width, Buckets: int(duration/width) + 1}
}

func (c clock) bucketAt(time uint64) int { return min(int(time/c.Width), c.Buckets-1) }

// overlaps yields each bucket that has some of the time from start to end, and how much.
func (c clock) overlaps(start, end uint64) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		last := c.bucketAt(end)
		for bucket := c.bucketAt(start); bucket <= last; bucket++ {
			until := end
			if bucket < last {
				until = uint64(bucket+1) * c.Width
			}
			if !yield(bucket, until-start) {
				return
			}
			start = until
		}
	}
}
