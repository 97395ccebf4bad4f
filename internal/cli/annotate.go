package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/annotate"
)

func init() { register(newAnnotateCommand) }

func newAnnotateCommand(std *streams) *cobra.Command {
	flags := annotateFlags{std: std, in: inputFlags{std: std}, out: outputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "annotate [flags] [SYMBOL]",
		Short: "Show the source lines and instructions that took the time",
		Long: `Show code with its share of the samples: source lines, BPF bytecode and machine
instructions. For BPF code everything comes from the recording, so the program
may be long gone. With call stacks, time in helpers and subprograms is charged
to the line that called them.

SYMBOL is a BPF program's name, id or tag, which shows all its functions; a BPF
function's name; or a user or kernel function. Without it, the hottest BPF
program is shown, or the hottest function if there is none.`,
		Example: `  bpfprof annotate
  bpfprof annotate my_prog --show source
  bpfprof annotate 412 --bpf-object my.bpf.o --source-dir src
  bpfprof annotate -M intel --full memcpy`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runAnnotate(cmd.ErrOrStderr(), &flags, args) },
	}
	flags.addTo(cmd.Flags())
	atMostOneOf(cmd, "show-nr-samples", "show-total-period", "percent-type")
	excludes(cmd, "tui", "stdio", "stdio2", "stdio-color", "json")
	excludes(cmd, "json", "percent-type", "stdio-color")
	return cmd
}

// annotation is a recording that has been read, with the listings that were asked for.
type annotation struct {
	recording *recording
	builder   listing.Builder
	options   annotate.Options
	listings  []eventListing
	observe   func(*resolve.Sample) // if set, sees each sample that read counts
}

// eventListing is a listing with the samples that it was made from.
type eventListing struct {
	*listing.Listing
	event     *perffile.Event
	collector *listing.Collector
}

func runAnnotate(stderr io.Writer, flags *annotateFlags, args []string) error {
	a, err := flags.annotation(args)
	if err != nil {
		return err
	}
	if browse, err := useBrowser(flags.std, flags.flags, flags.stdio || flags.json || isGiven(flags.flags, "stdio-color")); err != nil {
		return err
	} else if browse {
		return browseAnnotation(flags, a)
	}
	opts := resolve.Options{NoStacks: !flags.children, BPFStacks: true, JoinCores: true, Inline: resolve.InlineNever}
	if flags.symbol != "" {
		query := listing.NewQuery(flags.symbol)
		opts.Whole = func(f *resolve.Function) bool { return !query.MayMean(f) }
	}
	if a.recording, err = flags.in.open(opts); err != nil {
		return err
	}
	defer a.recording.close()
	if flags.quiet {
		stderr = io.Discard
	}
	skipped, err := a.read(flags.symbol, flags.children)
	for _, note := range a.notes() {
		say(stderr, note)
	}
	if err != nil {
		return err
	}
	for _, reason := range skipped {
		say(stderr, reason.Error())
	}
	if flags.json {
		return writeJSON(&flags.out, a.json())
	}
	return flags.out.write(a.writeText)
}

// read reads the recording and makes the listings for symbol, for each event
// that has samples in it. It returns the matches that cannot be shown apart.
func (a *annotation) read(symbol string, children bool) (skipped []error, err error) {
	collectors := map[*perffile.Event]*listing.Collector{}
	collectorFor := func(event *perffile.Event) *listing.Collector {
		if collectors[event] == nil {
			collectors[event] = listing.NewCollector(a.recording.Session)
			collectors[event].Children = children
		}
		return collectors[event]
	}
	var event *perffile.Event
	var current *listing.Collector
	err = a.recording.run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		if s.Event != event {
			event, current = s.Event, collectorFor(s.Event)
		}
		current.Add(s)
		if a.observe != nil {
			a.observe(s)
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	if current == nil && a.options.Filtered {
		return nil, errors.New(a.recording.whyNoSamples())
	}
	for _, event := range a.recording.Header().Events {
		skipped = append(skipped, a.addListings(event, collectorFor(event), symbol)...)
	}
	sampled := func(l eventListing) bool { return l.Total.Period > 0 }
	if slices.ContainsFunc(a.listings, sampled) {
		a.listings = slices.DeleteFunc(a.listings, func(l eventListing) bool { return !sampled(l) })
	} else {
		a.listings = slices.DeleteFunc(slices.Clone(a.listings), func(l eventListing) bool { return l.event != a.listings[0].event })
	}
	switch {
	case len(a.listings) > 0:
		return skipped, a.checkObjects()
	case len(skipped) > 0:
		return nil, skipped[0]
	}
	return nil, a.nothingToShow(symbol, current)
}

// addListings adds every match for symbol or, without one, the hottest subject that has code.
func (a *annotation) addListings(event *perffile.Event, c *listing.Collector, symbol string) (skipped []error) {
	const maxAttempts = 100
	var subjects []*listing.Subject
	if symbol == "" {
		subjects = c.Hottest()
		subjects = subjects[:min(len(subjects), maxAttempts)]
	} else {
		subjects = c.Search(listing.NewQuery(symbol))
	}
	for _, subject := range subjects {
		listing, err := a.builder.Build(c, subject)
		if err != nil {
			if symbol != "" || len(skipped) == 0 {
				skipped = append(skipped, err)
			}
			continue
		}
		listing.Recorded = a.recording.Totals().Event(event).All // as in report, a filter changes no share
		if a.listings = append(a.listings, eventListing{listing, event, c}); symbol == "" {
			break
		}
	}
	return skipped
}

// notes leaves out what is missing from user code if only BPF code is shown.
func (a *annotation) notes() []string {
	if len(a.listings) == 0 || slices.ContainsFunc(a.listings, func(l eventListing) bool { return len(l.Subject.Loads) == 0 }) {
		return a.recording.Notes()
	}
	return a.recording.KernelNotes()
}

// checkObjects refuses BPF objects that belong to none of the programs shown.
func (a *annotation) checkObjects() error {
	var mismatch error
	for _, l := range a.listings {
		if l.Subject.Program != nil && l.Mismatch == nil {
			return nil
		}
		if mismatch == nil {
			mismatch = l.Mismatch
		}
	}
	if mismatch == nil && len(a.builder.Objects) > 0 {
		return fmt.Errorf("--bpf-object: %s is not a BPF program", a.listings[0].Subject.Name)
	}
	return mismatch
}

// nothingToShow explains an empty result. c is nil if there were no samples.
func (a *annotation) nothingToShow(symbol string, c *listing.Collector) error {
	const maxSuggestions = 5
	var all []*listing.Subject
	if c != nil {
		all = c.Hottest()
	}
	var problem string
	switch {
	case c == nil:
		problem = a.recording.whyNoSamples()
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
			problem, similar = "inlined code is shown within its caller. Those with samples include ", all
		}
		var names []string
		for _, s := range similar {
			if name := listing.BriefName(s.Name); len(names) < maxSuggestions && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		problem += strings.Join(names, ", ")
	}
	return fmt.Errorf("no BPF program and no sampled function is called %q; %s", symbol, problem)
}

func (a *annotation) writeText(w io.Writer) error {
	for i, l := range a.listings {
		if i > 0 {
			if _, err := io.WriteString(w, "\n\n"); err != nil {
				return err
			}
		}
		options := a.options
		options.Event = l.event.Name
		if err := annotate.Write(w, l.Listing, options); err != nil {
			return err
		}
	}
	return nil
}

type annotationJSON struct {
	Listings []listing.ListingJSON `json:"listings"`
	Notes    []string              `json:"notes"`
}

func (a *annotation) json() annotationJSON {
	out := annotationJSON{Notes: append([]string{}, a.notes()...)}
	for _, l := range a.listings {
		listing := l.JSON(a.options.Levels)
		listing.Event = l.event.Name
		out.Listings = append(out.Listings, listing)
	}
	return out
}
