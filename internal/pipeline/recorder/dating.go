//go:build linux

package recorder

import (
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A dater gives sample ids to the records of a side band that does without them, to
// spare other profilers: see perfevent.SharesHeaders. A record gets the time at which
// the CPU's watcher saw it. A real-time watcher runs before the loader's system call
// returns. Otherwise a load is dated back, to come before the program's first samples.
type dater struct {
	layout     perffile.Event // of the sample ids
	drained    uint64         // when the rings were last emptied
	lastUnload uint64
	raw        []byte
}

// maxBackdating is about the longest that an ordinary thread waits for a CPU.
const maxBackdating = uint64(50 * time.Millisecond)

// newDater returns nil for a side band whose records have sample ids.
func newDater(sideBand *perfevent.Event) *dater {
	if sideBand.Attr.Flags&perffile.FlagSampleIDAll != 0 {
		return nil
	}
	d := &dater{layout: perffile.Event{Attr: sideBand.Attr}}
	d.layout.Attr.Flags |= perffile.FlagSampleIDAll
	return d
}

// take is Ring.Take for a side-band ring.
func (d *dater) take(b []byte, r *ring, size int, clock int32) []byte {
	position, now := r.Ring.Position(), perfevent.Now(clock)
	d.raw = r.Ring.Take(d.raw[:0], size)
	for rec := range perffile.Records(d.raw) {
		seen := now
		if r.watch != nil {
			if stamp := r.watch.SeenAt(position); stamp > d.drained && stamp < now {
				seen = stamp
			}
		}
		position += uint64(rec.Size())
		r.dated = max(r.dated, d.date(rec, seen, r.watch != nil && r.watch.Urgent))
		rec.CutSurplus(&perffile.Attr{})
		b = rec.AppendWithID(b, &d.layout, perffile.SampleID{
			PID: -1, TID: -1, CPU: int32(r.Number), Time: r.dated, ID: r.Descriptors[0].ID,
		})
	}
	return b
}

func (d *dater) date(rec *perffile.Record, seen uint64, seenAtOnce bool) uint64 {
	switch {
	case isUnload(rec):
		// A load that is found at the same moment, on another CPU, must sort first.
		d.lastUnload = max(d.lastUnload, seen+uint64(time.Microsecond))
		return seen + uint64(time.Microsecond)
	case seenAtOnce:
		return seen
	}
	// Until the last unload, the addresses may have been another program's.
	return min(seen, max(d.drained, d.lastUnload+1, seen-min(seen, maxBackdating)))
}

func isUnload(rec *perffile.Record) bool {
	switch rec.Type {
	case perffile.RecordKsymbol:
		symbol, _ := rec.Ksymbol()
		return symbol.Unregister
	case perffile.RecordBPFEvent:
		event, _ := rec.BPFEvent()
		return event.Type == perffile.BPFUnload
	}
	return false
}

// ownLoads are the sample ids of the programs that the recorded command loaded in one
// round, by program id. Its tracker reports them where the side band cannot tell the thread.
type ownLoads map[uint32]perffile.SampleID

func (o ownLoads) note(rec *perffile.Record, layout *perffile.Event) {
	if event, _ := rec.BPFEvent(); event.Type == perffile.BPFLoad {
		o[event.ID] = layout.ParseSampleID(rec)
	}
}

// sign gives the thread to the records of each such load: its own, and the
// symbols that came before it on the same ring.
func (o ownLoads) sign(entries []entry, layout *perffile.Event) {
	var loader perffile.SampleID
	for i := len(entries) - 1; i >= 0 && len(o) > 0; i-- {
		rec := &entries[i].record
		if rec.Type != perffile.RecordKsymbol || isUnload(rec) {
			loader = perffile.SampleID{}
		}
		if rec.Type == perffile.RecordBPFEvent && !isUnload(rec) {
			event, _ := rec.BPFEvent()
			loader = o[event.ID]
		}
		if loader.TID > 0 {
			id := layout.ParseSampleID(rec)
			id.PID, id.TID = loader.PID, loader.TID
			rec.CutSurplus(&perffile.Attr{})
			*rec, _, _ = perffile.SplitRecord(rec.AppendWithID(nil, layout, id))
		}
	}
	clear(o)
}
