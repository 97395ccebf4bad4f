// Package top is the model behind the terminal browser and the top command: a
// profile, saved or live, that answers queries with snapshots.
//
// A Profile keeps each distinct stack once and replays the stacks into hist or
// annotate for each view. A snapshot never changes, so it can be drawn while
// samples arrive. Names in it are as recorded: escape them for the medium.
package top

import (
	"slices"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Options configures a Profile.
type Options struct {
	// Keys tell the rows of the functions view apart.
	Keys []hist.Key
	// Stacks keeps whole call stacks. Those within BPF programs are always kept.
	Stacks bool
	// Children charges a sample to the rows of its callers too.
	Children bool
	// StackKey tells the frames of call trees apart.
	StackKey hist.StackKey
	// FullPaths keeps the directories of source files in rows and call trees.
	FullPaths bool
	// PercentLimit hides lighter rows of functions and programs, and
	// CallThreshold the branches that are a smaller percentage of their row.
	PercentLimit, CallThreshold float64
	// Programs, if not empty, are the only programs to list.
	Programs []string
	// Notes go before the session's.
	Notes []string

	// Builder makes the annotations, and AnnotateChildren is listing.Collector.Children.
	Builder          listing.Builder
	AnnotateChildren bool
}

// Profile holds the samples of a session. Its queries may come from any goroutine.
type Profile struct {
	opts                              Options
	byCPU, byCgroup, byTrace, byLines bool
	live                              *Live // nil for a saved profile

	// mu guards the session too, since its locations and loads are filled lazily.
	mu       sync.Mutex
	session  *resolve.Session
	events   []*eventSamples
	programs programSet
	span     time.Duration // of the last interval, or of the recording
	cached   *histogram
}

// eventSamples holds the samples of one event.
type eventSamples struct {
	sites table // by address, with the frames of BPF programs and their helpers
	calls table // with whole stacks; empty without Options.Stacks
	whole tally // all samples, filtered or not

	counted, recent resolve.EventTotals // up to the end of the last interval, and in it
}

// New returns a Profile for a saved recording. Pass the session's samples to
// Add, and call Finish before the first query.
func New(session *resolve.Session, opts Options) *Profile {
	has := func(k hist.Key) bool { return slices.Contains(opts.Keys, k) }
	return &Profile{
		opts: opts, session: session, byCPU: has(hist.KeyCPU), byCgroup: has(hist.KeyCgroup), byTrace: has(hist.KeyTrace),
		byLines: has(hist.KeySourceLine) || has(hist.KeySourceFile) || opts.StackKey != hist.ByFunction,
	}
}

// Add counts a sample. It allocates only for a stack that it has not seen.
func (p *Profile) Add(s *resolve.Sample) {
	from := origin{thread: s.Thread, load: s.Load}
	if p.byCPU {
		from.cpu = s.CPU
	}
	if p.byCgroup {
		from.cgroup = s.Cgroup
	}
	if p.byTrace {
		from.trace = string(p.session.AppendTrace(nil, s))
	}
	e := p.event(s.Event.Index)
	if p.opts.AnnotateChildren {
		e.sites.add(from, s, s.Stack)
	} else {
		e.sites.add(from, s, bpfFrames(s))
	}
	if p.opts.Stacks {
		e.calls.add(from, s, s.Stack)
	}
}

// bpfFrames returns a sample's stack up to the outermost BPF program.
func bpfFrames(s *resolve.Sample) []resolve.Frame {
	if s.Load == nil {
		return nil
	}
	end := len(s.Stack)
	for end > 0 && s.Stack[end-1].Object.Load == nil {
		end--
	}
	return s.Stack[:end]
}

func (p *Profile) event(index int) *eventSamples {
	for index >= len(p.events) {
		p.events = append(p.events, &eventSamples{sites: newTable(true), calls: newTable(p.byLines)})
	}
	return p.events[index]
}

// Finish makes the samples of a saved recording visible to queries, and adds notes to those of the Options.
func (p *Profile) Finish(notes ...string) {
	p.opts.Notes = append(p.opts.Notes, notes...)
	totals := p.session.Totals()
	p.advance(time.Duration(totals.Last-totals.First), false)
}

// advance ends an interval. With discard the views stay as they are.
func (p *Profile) advance(span time.Duration, discard bool) {
	for _, event := range p.session.Header().Events {
		e, totals := p.event(event.Index), p.session.Totals().Event(event)
		for _, t := range []*table{&e.sites, &e.calls} {
			if p.live == nil {
				t.finish()
			} else {
				t.advance(discard)
			}
		}
		if !discard {
			e.recent = since(totals, e.counted)
			e.whole.advance(amount{float64(e.recent.All.Samples), float64(e.recent.All.Period)})
		}
		e.counted = totals
	}
	if !discard {
		p.span, p.cached = span, nil
	}
	p.advancePrograms(discard)
}

func since(now, before resolve.EventTotals) resolve.EventTotals {
	sub := func(a, b resolve.Weight) resolve.Weight {
		return resolve.Weight{Samples: a.Samples - b.Samples, Period: a.Period - b.Period}
	}
	return resolve.EventTotals{
		All: sub(now.All, before.All), InBPF: sub(now.InBPF, before.InBPF), CalledByBPF: sub(now.CalledByBPF, before.CalledByBPF),
		Trampolines: sub(now.Trampolines, before.Trampolines), Interpreter: sub(now.Interpreter, before.Interpreter),
	}
}

// scale is the factor that keeps the fractions of decayed amounts when they are replayed as integers.
func (p *Profile) scale() float64 {
	if p.live != nil {
		return 256
	}
	return 1
}
