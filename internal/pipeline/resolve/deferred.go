package resolve

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// deferredStacks holds samples taken in the kernel whose user frames are
// recorded only when the thread returns to user code.
type deferredStacks struct {
	byThread map[int32][]deferredSample
	count    int
	scratch  []uint64
}

type deferredSample struct {
	*Sample
	cookie uint64
}

// maxDeferred bounds the memory for frames that never come.
const maxDeferred = 1 << 16

func (s *Session) deferStack(sample *Sample, cookie uint64) error {
	d := &s.deferred
	if d.byThread == nil {
		d.byThread = map[int32][]deferredSample{}
	}
	d.byThread[sample.TID] = append(d.byThread[sample.TID], deferredSample{sample.clone(), cookie})
	if d.count++; d.count < maxDeferred {
		return nil
	}
	return s.flushDeferred(func(*Sample) bool { return true })
}

func (s *Session) completeDeferred(rec *perffile.Record) error {
	d := &s.deferred
	cookie, ips, err := rec.DeferredCallchain(&d.scratch)
	if err != nil {
		s.trouble.damaged(s, rec, err)
		return nil
	}
	tid := origin(rec).TID
	waiting := d.byThread[tid]
	delete(d.byThread, tid)
	d.count -= len(waiting)
	for _, held := range waiting {
		if held.cookie == cookie { // otherwise its record was lost
			s.appendFrames(held.Sample, ips, perffile.ModeUser)
		}
		if err := s.deliver(held.Sample); err != nil {
			return err
		}
	}
	return nil
}

// flushDeferred gives up waiting for the threads whose oldest sample is stale.
func (s *Session) flushDeferred(stale func(*Sample) bool) error {
	d := &s.deferred
	var samples []deferredSample
	for tid, waiting := range d.byThread {
		if stale(waiting[0].Sample) {
			samples = append(samples, waiting...)
			delete(d.byThread, tid)
		}
	}
	d.count -= len(samples)
	slices.SortStableFunc(samples, func(a, b deferredSample) int { return cmp.Compare(a.Time, b.Time) })
	for _, held := range samples {
		if err := s.deliver(held.Sample); err != nil {
			return err
		}
	}
	return nil
}
