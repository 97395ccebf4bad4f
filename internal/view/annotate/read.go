package annotate

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Request says what to annotate, and how.
type Request struct {
	// Symbol names the code. Without one, it is the hottest that can be shown.
	Symbol string
	// Children charges callees to their calls in user and kernel functions too.
	Children bool
	// NeedsProgram refuses a result in which no program fits the session's BPF objects.
	NeedsProgram bool
	Builder      listing.Builder
	Options      Options
	// Observe, if set, sees each sample too.
	Observe func(*resolve.Sample)
}

// SessionOptions returns the cheapest way to read a recording for the request.
func (r *Request) SessionOptions() resolve.Options {
	opts := resolve.Options{NoStacks: !r.Children, BPFStacks: true, JoinCores: true, Inline: resolve.InlineNever}
	if r.Symbol != "" {
		query := listing.NewQuery(r.Symbol)
		opts.Whole = func(f *resolve.Function) bool { return !query.MayMean(f) }
	}
	return opts
}

// Recording is a session that has not run yet.
type Recording struct {
	Session      *resolve.Session
	Run          func(resolve.Handler) error
	WhyNoSamples func() string
}

// Result is the listings of a request.
type Result struct {
	Listings []EventListing
	// Skipped says why each further match cannot be shown.
	Skipped []error

	session *resolve.Session
	options Options
}

// EventListing is a listing with the event whose samples it has.
type EventListing struct {
	*listing.Listing
	Event *perffile.Event
}

// Read makes the listings of each event that has samples in what is asked for.
// Even with an error there is a Result, for its Notes.
func Read(recording Recording, request Request) (*Result, error) {
	session := recording.Session
	result := &Result{session: session, options: request.Options}
	collectors := map[*perffile.Event]*listing.Collector{}
	collectorFor := func(event *perffile.Event) *listing.Collector {
		if collectors[event] == nil {
			collectors[event] = listing.NewCollector(session)
			collectors[event].Children = request.Children
		}
		return collectors[event]
	}
	var event *perffile.Event
	var current *listing.Collector
	err := recording.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		if s.Event != event {
			event = s.Event
			current = collectorFor(event)
		}
		current.Add(s)
		if request.Observe != nil {
			request.Observe(s)
		}
		return nil
	}})
	if err != nil {
		return result, err
	}
	if current == nil && request.Options.Filtered {
		return result, errors.New(recording.WhyNoSamples())
	}
	for _, event := range session.Header().Events {
		result.addListings(&request, event, collectorFor(event))
	}
	result.dropUnsampled()
	switch {
	case len(result.Listings) > 0 && request.NeedsProgram:
		return result, result.checkObjects()
	case len(result.Listings) > 0:
		return result, nil
	case len(result.Skipped) > 0:
		return result, result.Skipped[0]
	}
	return result, nothingToShow(recording, request.Symbol, current)
}

// addListings adds every match for the symbol or, without one, the hottest subject that has code.
func (r *Result) addListings(request *Request, event *perffile.Event, c *listing.Collector) {
	const maxAttempts = 100
	hottestOnly := request.Symbol == ""
	var subjects []*listing.Subject
	if hottestOnly {
		subjects = c.Hottest()
		subjects = subjects[:min(len(subjects), maxAttempts)]
	} else {
		subjects = c.Search(listing.NewQuery(request.Symbol))
	}
	for i, subject := range subjects {
		built, err := request.Builder.Build(c, subject)
		if err != nil {
			if !hottestOnly || i == 0 {
				r.Skipped = append(r.Skipped, err)
			}
			continue
		}
		built.Recorded = r.session.Totals().Event(event).All // as in report, a filter changes no share
		r.Listings = append(r.Listings, EventListing{built, event})
		if hottestOnly {
			return
		}
	}
}

// dropUnsampled keeps the listings that have samples or, if none has, those of one event.
func (r *Result) dropUnsampled() {
	keep := func(l EventListing) bool { return l.Total.Period > 0 || l.Hook.Period > 0 }
	if len(r.Listings) > 0 && !slices.ContainsFunc(r.Listings, keep) {
		first := r.Listings[0].Event
		keep = func(l EventListing) bool { return l.Event == first }
	}
	r.Listings = slices.DeleteFunc(r.Listings, func(l EventListing) bool { return !keep(l) })
}

// checkObjects refuses BPF objects that belong to none of the programs shown.
func (r *Result) checkObjects() error {
	var mismatch error
	for _, l := range r.Listings {
		if l.Subject.Program != nil && l.Mismatch == nil {
			return nil
		}
		if mismatch == nil {
			mismatch = l.Mismatch
		}
	}
	if mismatch == nil {
		return fmt.Errorf("--bpf-object: %s is not a BPF program", r.Listings[0].Subject.Name)
	}
	return mismatch
}

// nothingToShow explains an empty result. c is nil if there were no samples.
func nothingToShow(recording Recording, symbol string, c *listing.Collector) error {
	const maxSuggestions = 5
	var all []*listing.Subject
	if c != nil {
		all = c.Hottest()
	}
	var problem string
	switch {
	case c == nil:
		problem = recording.WhyNoSamples()
	case len(all) == 0:
		problem = "no sample is in a function with a known name"
	}
	if symbol == "" {
		return errors.New(problem)
	}
	if problem == "" {
		problem = "did you mean "
		similar := slices.DeleteFunc(slices.Clone(all), func(s *listing.Subject) bool {
			return !strings.Contains(strings.ToLower(s.Name), strings.ToLower(symbol))
		})
		if len(similar) == 0 {
			problem = "inlined code is shown within its caller. Those with samples include "
			similar = all
		}
		var names []string
		for _, s := range similar {
			if name := ident.Shorten(s.Name, ident.UsualWidth); len(names) < maxSuggestions && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		problem += strings.Join(names, ", ")
	}
	return fmt.Errorf("no BPF program and no sampled function is called %q; %s", symbol, problem)
}

// Notes leaves out what is missing from user code if only BPF code is shown.
func (r *Result) Notes() []string {
	isNative := func(l EventListing) bool { return len(l.Subject.Loads) == 0 }
	var notes []string
	if len(r.Listings) == 0 || slices.ContainsFunc(r.Listings, isNative) {
		notes = r.session.Notes()
	} else {
		notes = r.session.KernelNotes()
	}
	// Objects that do not fit are an error here.
	return slices.DeleteFunc(notes, func(note string) bool { return strings.HasPrefix(note, "--bpf-object: ") })
}

// WriteText writes the listings, one after another.
func (r *Result) WriteText(w io.Writer) error {
	for i, l := range r.Listings {
		if i > 0 {
			if _, err := io.WriteString(w, "\n\n"); err != nil {
				return err
			}
		}
		options := r.options
		options.Event = l.Event.Name
		if err := Write(w, l.Listing, options); err != nil {
			return err
		}
	}
	return nil
}
