// Package top is the model behind the terminal browser and the top command: a
// profile, saved or live, that answers queries with snapshots.
//
// A Profile keeps each distinct stack once and replays the stacks into a histogram,
// a ledger or a listing for each view. A snapshot never changes, so it can be drawn
// while samples arrive. Names in it are as recorded: escape them for the medium.
package top

import (
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// FunctionKeys are the sort keys of perf top.
var FunctionKeys = keys.List{keys.Object, keys.Symbol}

// Options configures a Profile.
type Options struct {
	// Keys tell the rows of the functions view apart.
	Keys   keys.List
	Values keys.Options
	// Measures are shown besides the shares.
	Measures hist.Columns
	// Hierarchy puts the rows of each key under those of the key before. It excludes Children.
	Hierarchy bool
	// Widths are those of the columns of the functions view, left to right; 0 fits the content.
	Widths []int
	// Stacks keeps whole call stacks. Those within BPF programs are always kept.
	Stacks bool
	// Children charges a sample to the rows of its callers too.
	Children bool
	// StackKey tells the frames of call trees apart.
	StackKey hist.StackKey
	// PercentLimit hides lighter rows of functions and programs, and
	// CallThreshold the branches that are a smaller percentage of their row.
	PercentLimit, CallThreshold float64
	// Filter is the session's. It chooses the programs to list, and the times of their run statistics.
	Filter resolve.Filter
	// Notes go before the session's.
	Notes []string

	// Builder makes the annotations, and AnnotateChildren is listing.Collector.Children.
	Builder          listing.Builder
	AnnotateChildren bool
}

// Profile holds the samples of a session. Its queries may come from any goroutine.
type Profile struct {
	opts Options
	live *Live // nil for a saved profile

	// mu guards the session too, since its locations and loads are filled lazily.
	mu       sync.Mutex
	session  *resolve.Session
	events   []*eventSamples
	programs programSet
	spans    // of the last interval, or of the recording
	cached   *histogram
}

// spans are the lengths of time that the samples and the run statistics cover.
// Live, the second ends one round later, which under load can be much later.
type spans struct{ span, runSpan time.Duration }

// eventSamples holds the samples of one event.
type eventSamples struct {
	addresses *decayingStore // with the frames of BPF programs and their helpers
	calls     *decayingStore // with whole stacks; empty without Options.Stacks
	whole     tally          // all samples, filtered or not
	costs     *ledger.Ledger // of the last interval

	counted, recent       resolve.EventTotals // up to the end of the last interval, and in it
	cpuCounted, cpuRecent resolve.CPUTime     // likewise
}

// New returns a Profile for a saved recording. Pass the session's samples to
// Add, and call Finish before the first query.
func New(session *resolve.Session, opts Options) *Profile {
	return &Profile{opts: opts, session: session}
}

// Add counts a sample. It allocates only for a stack that it has not seen.
func (p *Profile) Add(s *resolve.Sample) {
	e := p.event(s.Event.Index)
	if p.opts.AnnotateChildren {
		e.addresses.add(s, s.Stack)
	} else {
		e.addresses.add(s, bpfFrames(s))
	}
	if p.opts.Stacks {
		e.calls.add(s, s.Stack)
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
		p.events = append(p.events, p.newEvent())
	}
	return p.events[index]
}

func (p *Profile) newEvent() *eventSamples {
	var newTags func() *keys.Tuples
	if ofSamples, _ := p.opts.Keys.Split(); len(ofSamples) > 0 {
		newTags = func() *keys.Tuples { return keys.NewTuples(keys.NewReader(p.session, p.opts.Values), ofSamples) }
	}
	detail := stacks.ByLoadedFunction
	if p.opts.Keys.Needs().Addresses || p.opts.StackKey != hist.ByFunction {
		detail = stacks.ByAddress
	}
	return &eventSamples{addresses: newDecayingStore(stacks.ByAddress, newTags), calls: newDecayingStore(detail, newTags), costs: &ledger.Ledger{}}
}

// Finish makes the samples of a saved recording visible to queries, and adds notes to those of the Options.
func (p *Profile) Finish(notes ...string) {
	p.opts.Notes = append(p.opts.Notes, notes...)
	totals := p.session.Totals()
	span := time.Duration(totals.Last - totals.First)
	p.advance(spans{span, span}, false)
}

// advance ends an interval. With discard the views stay as they are.
func (p *Profile) advance(covered spans, discard bool) {
	for _, event := range p.session.Header().Events {
		e, totals := p.event(event.Index), p.session.Totals().Event(event)
		for _, store := range []*decayingStore{e.addresses, e.calls} {
			if p.live == nil {
				store.finish()
			} else {
				store.advance(discard)
			}
		}
		if !discard {
			e.recent = totals.Since(e.counted)
			e.cpuRecent = p.session.CPUTime(event).Since(e.cpuCounted)
			e.whole.advance(amountOf(e.recent.All))
			e.costs = p.ledgerFor(Query{Event: event.Index, Recent: true}, false)
		}
		e.counted = totals
		e.cpuCounted = p.session.CPUTime(event)
	}
	if !discard {
		p.spans = covered
		p.cached = nil
	}
	p.advancePrograms(discard)
}

// ledgerFor replays the samples of a query that are BPF's. With lines, its weights are scaled.
func (p *Profile) ledgerFor(q Query, withLines bool) *ledger.Ledger {
	costs := &ledger.Ledger{KeepLines: withLines}
	scale := 1.0
	if withLines {
		scale = p.scale()
	}
	store := p.event(q.Event).addresses
	var sample resolve.Sample
	for i, a := range store.selected(&q) {
		if entry := store.At(i); store.Contexts[entry.Context].Payer != nil {
			store.Replay(&sample, entry, a.scaled(scale))
			costs.Add(&sample)
		}
	}
	return costs
}

// scale is the factor that keeps the fractions of decayed amounts when they are replayed as integers.
func (p *Profile) scale() float64 {
	if p.live != nil {
		return 256
	}
	return 1
}
