//go:build linux

package recorder

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/bpfwatch"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// While an output is slow, records wait in memory. Samples beyond the first
// limit are dropped, so that what names later samples still has room.
const (
	maxWaitingSamples = 8 << 20
	maxWaitingRecords = 64 << 20
)

// worthWriting is how much is written without waiting for the next flush.
const worthWriting = 512 << 10

// drainSize is about how much may gather in all rings together. On a large machine,
// waiting for their watermarks would make rounds that fit in no cache.
const drainSize = 2 << 20

// A round is what the rings have yielded since the editor last asked.
type round struct {
	records  blocks // from the sampling rings
	sideBand []byte
	dropped  uint64 // samples for which there was no room
	crowded  bool   // a sampling ring was so full that a record may not have fitted
	// overflows are the offsets in sideBand after which a ring was full.
	overflows []int
	// newIDs are the descriptors of CPUs that came online.
	newIDs []perfevent.Descriptor
	// replugged is the time just before the first of those was opened.
	replugged     uint64
	cpuTimes      []perffile.CPUTime
	resumed       uint64 // when the waitEvent was last enabled, if in this round
	lossesCounted bool   // the editor has asked the events
}

// A ring is one CPU's events of one kind.
type ring struct {
	*perfevent.CPU
	generation uint64
	watch      *bpfwatch.Watch // nil unless it is a side band whose programs can be read
	unread     int
	dated      uint64 // the time that a dater gave to its last record
}

func (r *ring) close() {
	if r.watch != nil {
		r.watch.Stop()
	}
	r.Close()
}

// A source owns the events, and keeps their rings empty.
type source struct {
	events    []*perfevent.Event
	waitEvent *perfevent.Event // the last of events; nil unless waits are recorded
	tracker   *perfevent.Event
	sideBand  *perfevent.Event  // nil when there is none
	watcher   *bpfwatch.Watcher // nil when programs cannot be read
	coverage  coverage
	clock     int32
	notes     *notebook
	poller    *perfevent.Poller

	mu             sync.Mutex
	dater          *dater // nil if the side band has its own times
	pages          int
	sidePages      int
	sampling, side []*ring
	threads        int // the trackers that hang up when their thread ends
	enabled        []*perfevent.Event
	ended          bool // no event is enabled again
	closed         bool
	drained        int // bytes, since run last woke
	meter          meter
	listed         bool // the descriptors are in the header, so new ones must be announced
	pending        round
	lostByClosed   losses
}

// run empties the rings whenever one fills, until the source is closed. It calls
// filled when much has gathered, and ended when all sampled threads have ended.
func (s *source) run(cpuCheckInterval time.Duration, filled, ended func()) {
	woke := time.Now()
	nextCheck := woke.Add(cpuCheckInterval)
	for pause := cpuCheckInterval; ; {
		s.poller.Wait(time.Now().Add(min(pause, time.Until(nextCheck))))
		if !time.Now().Before(nextCheck) {
			s.followCPUs()
			nextCheck = time.Now().Add(cpuCheckInterval)
		}
		s.mu.Lock()
		s.drain()
		closed, threads, waiting := s.closed, s.threads, s.pending.records.size()+len(s.pending.sideBand)
		// Long enough for drainSize to gather, at the present rate.
		pause = time.Duration(min(float64(time.Since(woke))*drainSize/float64(max(s.drained, 1)), float64(cpuCheckInterval)))
		woke = time.Now()
		s.drained = 0
		s.mu.Unlock()
		switch {
		case closed:
			return
		case threads > 0 && s.poller.Ended() >= threads:
			ended()
		case waiting >= worthWriting:
			filled()
		}
	}
}

// take empties the rings, and moves all that has gathered to the end of r.
func (s *source) take(r *round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	p := &s.pending
	r.records = append(r.records, p.records...)
	for _, offset := range p.overflows {
		r.overflows = append(r.overflows, len(r.sideBand)+offset)
	}
	r.sideBand = append(r.sideBand, p.sideBand...)
	r.dropped, r.replugged = r.dropped+p.dropped, cmp.Or(r.replugged, p.replugged)
	r.crowded = r.crowded || p.crowded
	r.newIDs = append(r.newIDs, p.newIDs...)
	r.cpuTimes = append(r.cpuTimes, p.cpuTimes...)
	r.resumed = max(r.resumed, p.resumed)
	*p = round{}
}

// drain reads the side band after it has noted how far the samples go, so that
// every program that one of them hit has been announced.
func (s *source) drain() {
	p := &s.pending
	waiting := p.records.size()
	if waiting+len(p.sideBand) > maxWaitingRecords+s.ringBytes() {
		return // the kernel counts what no longer fits
	}
	unread := 0
	for _, r := range s.sampling {
		const largestSample = 64 << 10
		r.unread = r.Ring.Unread()
		unread += r.unread
		p.crowded = p.crowded || r.unread > r.Ring.Size()-largestSample
	}
	s.drainSideBand()
	s.drained += unread
	full := waiting > maxWaitingSamples+s.ringBytes()
	for _, r := range s.sampling {
		if r.unread == 0 {
			continue
		}
		block := p.records.withRoom(r.unread, 2*r.Ring.Size())
		start := len(*block)
		*block = r.Ring.Take(*block, r.unread)
		if full {
			*block = p.dropSamples(*block, start)
		}
	}
}

func (s *source) drainSideBand() {
	const largestRecord = 1024
	p := &s.pending
	began := perfevent.Now(s.clock)
	for _, r := range s.side {
		unread := r.Ring.Unread()
		if s.dater == nil {
			p.sideBand = r.Ring.Take(p.sideBand, unread)
		} else if unread > 0 {
			p.sideBand = s.dater.take(p.sideBand, r, unread, s.clock)
		}
		if unread > r.Ring.Size()-largestRecord {
			p.overflows = append(p.overflows, len(p.sideBand))
		}
	}
	if s.dater != nil {
		s.dater.drained = began
	}
}

func (s *source) ringBytes() int {
	if len(s.sampling) == 0 {
		return 0
	}
	return len(s.sampling) * s.sampling[0].Ring.Size()
}

// dropSamples removes the samples of a block from an offset on.
func (r *round) dropSamples(block []byte, start int) []byte {
	kept := block[:start]
	for rec := range perffile.Records(block[start:]) {
		if rec.Type == perffile.RecordSample {
			r.dropped++
		} else {
			kept = append(kept, block[start:start+rec.Size()]...)
		}
		start += rec.Size()
	}
	return kept
}

// descriptors returns every open descriptor. From then on, CPUs are followed.
func (s *source) descriptors() []perfevent.Descriptor {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = true
	var all []perfevent.Descriptor
	for _, r := range slices.Concat(s.sampling, s.side) {
		all = append(all, r.Descriptors...)
	}
	return all
}

// close ends run and frees the events.
func (s *source) close() {
	s.mu.Lock()
	for _, r := range slices.Concat(s.sampling, s.side) {
		r.close()
	}
	s.sampling, s.side, s.closed = nil, nil, true
	s.mu.Unlock()
	s.poller.Wake()
	if s.watcher != nil {
		s.watcher.Close()
	}
	s.coverage.close()
}
