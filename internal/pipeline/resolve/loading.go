package resolve

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// loadingThreads holds the samples of threads that are loading a program, whose
// record comes only when the verifier and the JIT compiler are done.
type loadingThreads struct {
	byThread map[int32]*loadAttempt
	held     int
	// announced is the program that the record at hand says was loaded, by the thread loader.
	announced *Load
	loader    int32
}

// loadAttempt is a thread's samples from the first that was in a load.
type loadAttempt struct {
	samples []*Sample
	// isOver says that the thread has been seen at other work since.
	isOver bool
}

func (a *loadAttempt) last() *Sample { return a.samples[len(a.samples)-1] }

// maxLoadSamples bounds the memory for records that never come.
const maxLoadSamples = 1 << 16

func (t *loadingThreads) has(tid int32) bool { return t.held > 0 && t.byThread[tid] != nil }

func (t *loadingThreads) announce(load *Load, loader int32) {
	t.announced = load
	t.loader = loader
}

func (t *loadingThreads) noteElsewhere(tid int32) {
	if t.has(tid) {
		t.byThread[tid].isOver = true
	}
}

// followsLoads reports whether the recording has a record for each load that succeeded.
func (s *Session) followsLoads() bool {
	return slices.ContainsFunc(s.header.Events, func(e *perffile.Event) bool { return e.Attr.Flags&perffile.FlagBPFEvent != 0 }) || len(s.programs.all) > 0
}

// markLoadSample marks a sample whose frames end in the loading of a program.
func (s *Session) markLoadSample(sample *Sample, frames []*Location) {
	if s.opts.AsRecorded {
		return
	}
	sample.charge(PartLoad, s.programs.standInFor(unknownLoadStandIn))
	sample.inVerifier = frames[len(frames)-1].rule().role == verifier
	isAfter := slices.ContainsFunc(frames, func(l *Location) bool { return l.rule().role == afterLoad })
	if last := s.lastLoadBy(sample); isAfter && last != nil {
		sample.Payer = last
	}
}

// loadMargin bounds what a load does before it notes its time, and after it announces its program.
const loadMargin = uint64(2 * time.Millisecond)

// lastLoadBy returns the program that a sample's thread loaded last, or nil.
// Where records name no thread, only one that was loaded just before can be it.
func (s *Session) lastLoadBy(sample *Sample) *Load {
	if last := sample.Thread.history().lastLoad; last != nil && last.Loader != nil {
		return last
	}
	if all := s.programs.all; len(all) > 0 {
		if last := all[len(all)-1]; last.Loader == nil && sample.Time-last.LoadedAt < loadMargin {
			return last
		}
	}
	return nil
}

// awaitsLoad reports whether a sample has yet to learn which program it was loading.
func (s *Sample) awaitsLoad() bool {
	return s.Part == PartLoad && s.Payer.standIn == unknownLoadStandIn
}

// holdForLoad keeps a sample of a load, and those after it in its thread, until
// the load has ended. It reports whether it did.
func (s *Session) holdForLoad(sample *Sample) (held bool, err error) {
	t := &s.marker.loading
	attempt := t.byThread[sample.TID]
	if attempt != nil && (attempt.isOver || sample.Mode() == perffile.ModeUser) {
		if err := s.endAttempt(sample.TID, nil); err != nil {
			return false, err
		}
		attempt = nil
	}
	if attempt == nil {
		if !sample.awaitsLoad() || !s.followsLoads() {
			return false, nil
		}
		// A sample that waited for its user frames comes after the record.
		if last := sample.Thread.history().lastLoad; last != nil && sample.Time <= last.LoadedAt {
			sample.Payer = s.payerOfLoad(sample, last)
			return false, nil
		}
		attempt = &loadAttempt{}
		t.byThread[sample.TID] = attempt
	}
	attempt.samples = append(attempt.samples, sample.cloneWithChain())
	t.held++
	if t.held < maxLoadSamples {
		return true, nil
	}
	return true, s.releaseLoads(func(*loadAttempt) (release, rejected bool) { return true, false })
}

// releaseLoaded hands out the samples that waited for the record at hand.
func (s *Session) releaseLoaded() error {
	load := s.marker.loading.announced
	if load == nil {
		return nil
	}
	s.marker.loading.announced = nil
	tid := s.marker.loading.loader
	thread := load.Loader
	if attempt := s.marker.loading.byThread[tid]; attempt != nil {
		thread = attempt.last().Thread
	}
	err := s.endAttempt(tid, load)
	thread.history().lastLoad = load
	return err
}

// guessLoader is for a record that names no thread, as on kernels where that would
// disturb other listeners. The loader is the one that was last sampled in a load
// on the record's CPU, if that is known, and while this program was being verified.
func (s *Session) guessLoader(load *Load, cpu int32) {
	var latest *Sample
	for _, attempt := range s.marker.loading.byThread {
		last := attempt.last()
		elsewhere := cpu >= 0 && last.CPU >= 0 && last.CPU != cpu
		if attempt.isOver || elsewhere || last.Time < s.verifierStart(last.Event, load) {
			continue
		}
		if latest == nil || last.Time > latest.Time {
			latest = last
		}
	}
	if latest != nil {
		s.marker.loading.announce(load, latest.TID)
	}
}

// endAttempt hands out a thread's samples. load is the program that it has just loaded, or nil.
func (s *Session) endAttempt(tid int32, load *Load) error {
	attempt := s.marker.loading.byThread[tid]
	if attempt == nil {
		return nil
	}
	if attempt.isOver {
		load = nil
	}
	for _, sample := range attempt.samples {
		if sample.awaitsLoad() {
			sample.Payer = s.payerOfLoad(sample, load)
		}
	}
	return s.release(tid)
}

// payerOfLoad returns who pays for a sample in a load. next is the program that
// its thread announced next, or nil if the thread went on without one.
func (s *Session) payerOfLoad(sample *Sample, next *Load) *Load {
	last := s.lastLoadBy(sample)
	switch {
	case next != nil && sample.Time >= s.verifierStart(sample.Event, next):
		return next
	case sample.inVerifier:
	case last != nil && sample.Time-last.LoadedAt < loadMargin:
		return last
	case next != nil:
		return next
	}
	if s.totals.LostSideBand > 0 {
		return sample.Payer
	}
	return s.programs.standInFor(rejectedStandIn)
}

// verifierStart returns when the kernel began to verify a program, or 0 if an
// event's clock cannot tell. Earlier samples were in a load that it rejected.
func (s *Session) verifierStart(event *perffile.Event, load *Load) uint64 {
	const clockMonotonic, clockBoottime = 1, 7
	attr := &event.Attr
	p := load.Program()
	if p == nil || attr.Flags&perffile.FlagUseClockID == 0 || attr.ClockID != clockMonotonic && attr.ClockID != clockBoottime {
		return 0
	}
	// The kernel notes the time since boot. After a suspend that is ahead of the monotonic clock.
	if start := uint64(p.LoadTime); start <= load.LoadedAt {
		return start
	}
	return 0
}

func (s *Session) release(tid int32) error {
	t := &s.marker.loading
	samples := t.byThread[tid].samples
	delete(t.byThread, tid)
	t.held -= len(samples)
	for _, sample := range samples {
		if err := s.handOut(sample); err != nil {
			return err
		}
	}
	return nil
}

// releaseLoads gives up waiting for the attempts that judge picks.
func (s *Session) releaseLoads(judge func(*loadAttempt) (release, rejected bool)) error {
	t := &s.marker.loading
	byTime := func(a, b int32) int {
		return cmp.Or(cmp.Compare(t.byThread[a].samples[0].Time, t.byThread[b].samples[0].Time), cmp.Compare(a, b))
	}
	for _, tid := range slices.SortedFunc(maps.Keys(t.byThread), byTime) {
		var err error
		if release, rejected := judge(t.byThread[tid]); rejected {
			err = s.endAttempt(tid, nil)
		} else if release {
			err = s.release(tid)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// releaseQuietLoads ends the attempts whose threads have exited or were last
// sampled a while ago. At the end of a recording it also lets go of the rest.
func (s *Session) releaseQuietLoads(atEnd bool) error {
	if s.marker.loading.held == 0 {
		return nil
	}
	const quiet = uint64(2 * time.Second)
	return s.releaseLoads(func(attempt *loadAttempt) (release, rejected bool) {
		last := attempt.last()
		return atEnd, attempt.isOver || last.Thread.exited != 0 || s.now-last.Time > quiet
	})
}
