package page

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// stackData encodes paths and their weights for profile.js, as varints:
//
//	paths, labels in all paths, buckets
//	for each path:   labels shared with the path before, further labels, those labels, program + 1
//	for each bucket: cells; for each cell: its path less the one before, samples, period
//
// A bucket is a stretch of time, or one side of a comparison.
type stackData struct {
	paths, labels, buckets int
	pathData, bucketData   []byte
	previous               []int32
}

// addPath returns the path's index.
func (d *stackData) addPath(labels []int32, program int) int32 {
	shared := 0
	for shared < min(len(labels), len(d.previous)) && labels[shared] == d.previous[shared] {
		shared++
	}
	d.pathData = appendVarints(d.pathData, uint64(shared), uint64(len(labels)-shared))
	for _, label := range labels[shared:] {
		d.pathData = binary.AppendUvarint(d.pathData, uint64(label))
	}
	d.pathData = binary.AppendUvarint(d.pathData, uint64(program))
	d.paths, d.labels, d.previous = d.paths+1, d.labels+len(labels), append(d.previous[:0], labels...)
	return int32(d.paths) - 1
}

type cell struct {
	path int32
	resolve.Weight
}

// addBucket sums up the cells of each path. It reorders them.
func (d *stackData) addBucket(cells []cell) {
	slices.SortFunc(cells, func(a, b cell) int { return int(a.path - b.path) })
	merged := cells[:0]
	for _, c := range cells {
		if n := len(merged); n > 0 && merged[n-1].path == c.path {
			merged[n-1].Add(c.Weight)
		} else {
			merged = append(merged, c)
		}
	}
	d.buckets, d.bucketData = d.buckets+1, appendVarints(d.bucketData, uint64(len(merged)))
	var previous int32
	for _, c := range merged {
		d.bucketData, previous = appendVarints(d.bucketData, uint64(c.path-previous), c.Samples, c.Period), c.path
	}
}

func (d *stackData) encode() []byte {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	for _, part := range [][]byte{appendVarints(nil, uint64(d.paths), uint64(d.labels), uint64(d.buckets)), d.pathData, d.bucketData} {
		_, _ = zip.Write(part) // a buffer takes everything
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
