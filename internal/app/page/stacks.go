package page

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// pathData encodes paths and their weights for samples.js, as varints:
//
//	paths, labels in all paths, buckets
//	for each path:   labels shared with the path before, further labels, those labels, its context
//	for each bucket: cells; for each cell: its path less the one before, samples, period
//
// A bucket is a stretch of time, or one side of a comparison.
type pathData struct {
	paths, labels int
	encoded       []byte
	previous      []int32
	buckets       []bucket
}

// addPath returns the path's index.
func (d *pathData) addPath(labels []int32, context int) int32 {
	shared := 0
	for shared < min(len(labels), len(d.previous)) && labels[shared] == d.previous[shared] {
		shared++
	}
	d.encoded = appendVarints(d.encoded, uint64(shared), uint64(len(labels)-shared))
	for _, label := range labels[shared:] {
		d.encoded = binary.AppendUvarint(d.encoded, uint64(label))
	}
	d.encoded = binary.AppendUvarint(d.encoded, uint64(context))
	d.paths++
	d.labels += len(labels)
	d.previous = append(d.previous[:0], labels...)
	return int32(d.paths) - 1
}

// cell is the weight of a path in a bucket.
type cell struct {
	path int32
	resolve.Weight
}

type bucket []cell

func (b *bucket) add(path int32, w resolve.Weight) {
	const worthMerging = 8 << 10
	if len(*b) == cap(*b) && len(*b) >= worthMerging {
		b.merge()
		*b = slices.Grow(*b, len(*b))
	}
	*b = append(*b, cell{path, w})
}

// merge leaves one cell for each path, in order.
func (b *bucket) merge() {
	slices.SortFunc(*b, func(x, y cell) int { return int(x.path - y.path) })
	merged := (*b)[:0]
	for _, c := range *b {
		if n := len(merged); n > 0 && merged[n-1].path == c.path {
			merged[n-1].Add(c.Weight)
		} else {
			merged = append(merged, c)
		}
	}
	*b = merged
}

// addTick adds a sample whose time is on the profile's clock. A wait lasted for its
// period up to that time, so each bucket gets its part, as report --time would cut it.
func (d *pathData) addTick(c clock, path int32, tick stacks.Tick, isWait bool) {
	last := resolve.Weight{Samples: 1, Period: tick.Period}
	end := c.bucketAt(tick.Time)
	if isWait {
		for bucket, part := range c.overlaps(tick.Time-min(tick.Time, tick.Period), tick.Time) {
			if bucket < end {
				d.buckets[bucket].add(path, resolve.Weight{Period: part})
				last.Period -= part
			}
		}
	}
	d.buckets[end].add(path, last)
}

func (d *pathData) encode() []byte {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	write := func(b []byte) { _, _ = zip.Write(b) } // a buffer takes everything
	write(appendVarints(nil, uint64(d.paths), uint64(d.labels), uint64(len(d.buckets))))
	write(d.encoded)
	var encoded []byte
	for _, cells := range d.buckets {
		cells.merge()
		encoded = appendVarints(encoded[:0], uint64(len(cells)))
		var previous int32
		for _, c := range cells {
			encoded = appendVarints(encoded, uint64(c.path-previous), c.Samples, c.Period)
			previous = c.path
		}
		write(encoded)
	}
	_ = zip.Close()
	return out.Bytes()
}

func appendVarints(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.AppendUvarint(b, v)
	}
	return b
}
