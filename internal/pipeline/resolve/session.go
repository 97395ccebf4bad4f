// Package resolve turns the records of a recording into samples with names.
//
// Records arrive in time order, so its tables of threads, mappings and BPF
// programs hold the state at the time of the sample at hand. Every view, saved
// or live, is fed by a [Session].
package resolve

import (
	"maps"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// Options configures a Session.
type Options struct {
	Kernel kernelsym.Options
	User   usym.Options
	Filter Filter
	// NoStacks leaves Sample.Stack empty, which is much faster. Sample.Load and the other marks are still set.
	NoStacks bool
	// BPFStacks makes an exception to NoStacks for samples that have a Load:
	// they get their kernel frames, up to the outermost in BPF code.
	BPFStacks bool
	MaxStack  int // frames; 0 for no limit
	Inline    InlineMode
	// Whole, if set, chooses user functions whose addresses the caller does not
	// tell apart, which is much faster. In a sample, any Location in one may stand for another.
	Whole func(*Function) bool
	// BPFObjects name the inlined functions of the programs that were loaded from them.
	BPFObjects []*bpfobj.Object
	// AsRecorded keeps the samples in time order and adds no frame to their stacks.
	// Without it, those in the verifier wait for the record of their program, and
	// a stack that the kernel cut short gets a root that says so.
	AsRecorded bool
	// JoinCores makes one event of those that a hybrid CPU splits a request into.
	JoinCores bool
	// Wall joins the samples of the time on the CPU with the waits, as the event WallEvent.
	Wall bool
	// Live lets go of processes and programs some seconds after they end, so
	// that an endless stream takes flat memory.
	Live bool
}

// InlineMode says which stacks get frames for inlined functions.
type InlineMode uint8

// The inline modes.
const (
	InlineUnwound InlineMode = iota // those unwound with DWARF, as in perf
	InlineAlways
	InlineNever
)

// Handler receives what a Session finds, in time order. Any field may be nil.
// An error ends the run and is returned.
type Handler struct {
	// Sample gets the samples that pass the filter.
	Sample func(*Sample) error
	// Rejected gets the other samples that count in Totals.
	Rejected func(*Sample)
	// Record gets every other record, once the Session has applied it.
	Record func(*perffile.Record) error
	// Round is called each time the recorder has emptied its buffers, even if they held nothing.
	Round func() error
}

// Session reads one recording. It is not safe for concurrent use.
type Session struct {
	reader  *perffile.Reader
	header  *perffile.Header
	sorter  *perffile.Sorter
	opts    Options
	filter  compiledFilter
	handler Handler

	tasks       tasks
	kernel      kernelSpace
	programs    programs
	marker      marker
	user        userSpace
	unwinder    unwinder
	unknown     [perffile.ModeGuestUser + 1]*Object
	cgroups     map[uint64]string
	buildIDs    buildIDIndex
	tracepoints tracepoints
	cpu         cpuAccount
	waits       waits

	sample    Sample
	scratch   []Frame
	deferred  deferredStacks
	cutStacks cutStacks
	counters  map[counterKey]uint64
	locations uint32 // the last Location.ID

	now, lastSweep uint64
	totals         Totals
	trouble        trouble
}

// NewSession prepares to read r. It fails if a file that opts names is unusable.
func NewSession(r *perffile.Reader, opts Options) (*Session, error) {
	if opts.JoinCores {
		r.JoinCores()
	}
	s := &Session{
		reader: r, header: r.Header(), sorter: perffile.NewSorter(r), opts: opts,
		cgroups: map[uint64]string{}, counters: map[counterKey]uint64{},
	}
	s.MergeAddresses(opts.Whole)
	s.filter = opts.Filter.compile()
	s.sample.Stack = make([]Frame, 0, 256)
	s.tasks.init()
	s.programs.init(s.header.Arch)
	s.UseBPFObjects(opts.BPFObjects)
	s.initMarker()
	s.initUser()
	s.nameTracepoints()
	s.initCPUAccount()
	if err := s.initWaits(); err != nil {
		return nil, err
	}
	return s, s.initKernel()
}

// Header returns the recording's header.
func (s *Session) Header() *perffile.Header { return s.header }

// Reader returns the reader that the Session was made with.
func (s *Session) Reader() *perffile.Reader { return s.reader }

// Catalog returns what the recording has told of its BPF programs so far.
func (s *Session) Catalog() *bpfprog.Catalog { return &s.programs.catalog }

// Now returns the time of the latest record.
func (s *Session) Now() uint64 { return s.now }

// Cgroup returns the path of a control group, or "".
func (s *Session) Cgroup(id uint64) string { return s.cgroups[id] }

// Run reads the recording to its end. Damage is an error only if no sample
// came before it; otherwise Notes has it.
func (s *Session) Run(h Handler) error {
	s.handler = h
	for rec := s.sorter.Next(); rec != nil; rec = s.sorter.Next() {
		if rec.Time >= s.cpu.due {
			if err := s.passTime(rec); err != nil {
				return err
			}
		}
		s.now = max(s.now, rec.Time)
		s.lookAhead()
		var err error
		if rec.Type == perffile.RecordSample {
			err = s.takeSample(rec)
		} else {
			err = s.takeRecord(rec)
		}
		if err != nil {
			return err
		}
	}
	s.sample = Sample{} // it would keep a buffer of the reader alive
	if err := s.flushUnwinds(); err != nil {
		return err
	}
	if err := s.flushDeferred(func(*Sample) bool { return true }); err != nil {
		return err
	}
	if err := s.releaseQuietLoads(true); err != nil {
		return err
	}
	if err := s.settleSpans(func(pendingSpan) bool { return true }); err != nil {
		return err
	}
	if err := s.endAllWaits(s.now); err != nil {
		return err
	}
	if err := s.reader.Err(); err != nil {
		return err
	}
	return s.failureWithoutSamples()
}

func (s *Session) takeRecord(rec *perffile.Record) error {
	if err := s.flushUnwinds(); err != nil {
		return err
	}
	if rec.Type == perffile.RecordCallchainDeferred {
		if err := s.completeDeferred(rec); err != nil {
			return err
		}
	} else if err := s.apply(rec); err != nil {
		s.trouble.damaged(s, rec, err)
		return nil
	}
	if err := s.releaseLoaded(); err != nil {
		return err
	}
	if s.waits.event != nil {
		if err := s.followWaits(rec); err != nil {
			return err
		}
	}
	if s.handler.Record != nil {
		if err := s.handler.Record(rec); err != nil {
			return err
		}
	}
	if rec.Type != perffile.RecordFinishedRound {
		return nil
	}
	if err := s.releaseQuietLoads(false); err != nil {
		return err
	}
	if err := s.passRound(); err != nil {
		return err
	}
	if err := s.sweep(); err != nil || s.handler.Round == nil {
		return err
	}
	return s.handler.Round()
}

// grace is how long what has ended is kept: a task still runs for a moment
// after its exit record, and a program's details may trail its unload.
const grace = uint64(5 * time.Second)

// sweep lets go of what ended a while ago.
func (s *Session) sweep() error {
	if s.now-s.lastSweep < grace {
		return nil
	}
	before := s.lastSweep
	s.lastSweep = s.now
	if !s.waits.summed { // those come last, and need every process that there was
		s.tasks.forget(before)
	}
	if s.opts.Live {
		s.programs.forget(before)
		s.kernel.forget(before)
		clear(s.marker.plain[:])
		s.forgetUserObjects()
		clear(s.unknown[:])
		maps.DeleteFunc(s.counters, func(k counterKey, _ uint64) bool { return k.tid != 0 && s.tasks.threads[k.tid] == nil })
	}
	return s.flushDeferred(func(held *Sample) bool { return held.Time < before })
}
