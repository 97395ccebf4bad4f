//go:build linux

package recorder

import (
	"encoding/binary"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// losses are the records that the kernel could not write.
type losses struct{ samples, mappings, sideBand uint64 }

// lost asks the kernel for its count of losses, which includes those that no
// later record had the chance to report.
func (s *source) lost() losses {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.addLosses(s.lostByClosed, slices.Concat(s.sampling, s.side))
}

func (s *source) addLosses(sum losses, rings []*ring) losses {
	for _, r := range rings {
		sum.mappings += r.Lost(func(e *perfevent.Event) bool { return e == s.tracker })
		sum.sideBand += r.Lost(func(e *perfevent.Event) bool { return e == s.sideBand })
		sum.samples += r.Lost(func(e *perfevent.Event) bool { return e != s.sideBand && e != s.tracker })
	}
	return sum
}

// takeLost counts a sampling ring's RecordLost. The kernel's number takes in the tracker's
// records too, so where each event has a count of its own, it is cut down to the samples.
func (e *editor) takeLost(b *batch, rec *perffile.Record) {
	lost, _ := rec.Lost()
	if e.first.Attr.ReadFormat&perffile.ReadLost == 0 {
		b.stats.LostAnyRecords = true
	} else {
		if e.reportedLost.samples+lost.Count > e.countedLost.samples && !e.round.lossesCounted {
			e.countLosses(b)
		}
		lost.Count = min(lost.Count, e.countedLost.samples-e.reportedLost.samples)
		binary.NativeEndian.PutUint64(rec.Body[8:], lost.Count)
	}
	b.stats.LostSamples += lost.Count
	e.reportedLost.samples += lost.Count
}

func (e *editor) countLosses(b *batch) {
	e.countedLost = e.source.lost()
	e.round.lossesCounted = true
	b.stats.LostMappings += e.countedLost.mappings - e.reportedLost.mappings
	e.reportedLost.mappings = e.countedLost.mappings
}

// countUnreported adds the losses after which no record came to report them.
func (e *editor) countUnreported(b *batch) {
	e.countLosses(b)
	counted, reported := e.countedLost, e.reportedLost
	b.stats.LostSideBand += counted.sideBand - min(counted.sideBand, reported.sideBand)
	e.addLost(b, counted.samples-min(counted.samples, reported.samples))
}

func (e *editor) addLost(b *batch, count uint64) {
	if count > 0 {
		b.stats.LostSamples += count
		id := e.first.IDs[0]
		lost := perffile.Lost{ID: id, Count: count, Skipped: !e.overflowed}
		b.samples.add(lost.Append(nil, e.first, perffile.SampleID{Time: e.now(), ID: id}))
	}
	b.stats.Overflowed = e.overflowed && b.stats.LostSamples > 0
}
