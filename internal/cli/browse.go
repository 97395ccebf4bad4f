package cli

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/app/tui"
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

func addTUIFlag(flags *pflag.FlagSet) {
	flags.Bool("tui", false, "open the browser, and fail if there is no terminal")
}

// useBrowser follows --tui or --no-tui, and without them chooses the browser where it can.
func useBrowser(std *streams, flags *pflag.FlagSet, prefersText bool) (bool, error) {
	switch {
	case !flags.Changed("tui"):
		return !prefersText && canBrowse(std), nil
	case isGiven(flags, "tui") && !canBrowse(std):
		return false, errors.New("--tui needs a terminal")
	}
	return isGiven(flags, "tui"), nil
}

// canBrowse reports whether there is a terminal to draw on, and to read keys from.
func canBrowse(std *streams) bool {
	if !isTerminal(std.out) || os.Getenv("TERM") == "dumb" {
		return false
	}
	if isTerminal(std.in) {
		return true
	}
	keyboard, err := os.Open("/dev/tty")
	return err == nil && keyboard.Close() == nil
}

func browseReport(f *reportFlags) error {
	sums := f.options
	syntax, err := disasm.ParseSyntax(f.syntax)
	if err != nil {
		return err
	}
	model := top.Options{
		Stacks: f.children || sums.CallGraph.Style != "none", Children: f.children, StackKey: sums.CallGraph.Key, FullPaths: f.fullPaths,
		PercentLimit: sums.PercentLimit, CallThreshold: sums.CallGraph.Threshold, Builder: listing.Builder{Syntax: syntax},
	}
	opts := resolve.Options{NoStacks: !model.Stacks, BPFStacks: true, JoinCores: true}
	opts.Filter.SymbolPart, opts.Filter.AnyFrame = f.symbolFilter, f.children && !sums.ByProgram()
	if err := f.stacks.apply(&opts); err != nil {
		return err
	}
	r, err := f.input.open(opts)
	if err != nil {
		return err
	}
	defer r.close()
	if len(report.Keys(sums.Sort)) == 0 {
		sums.Sort = append(sums.Sort, defaultSort(r)...)
	}
	model.Keys, model.Programs = report.Keys(sums.Named()), r.filter.Programs
	view := tui.Options{
		Start: tui.Functions, Copies: top.MergeAll, Query: top.Query{Relative: sums.Relative},
		Extras:       top.TopExtras{Samples: sums.ShowSamples, Period: sums.ShowPeriod, Modes: sums.ShowModes},
		CallersFirst: sums.CallGraph.Order == "callee",
	}
	view.Extras.Add(sums.Named())
	if slices.Contains(model.Keys, hist.KeyProgramID) {
		view.Copies = top.MergeNone
	}
	if sums.ByProgram() {
		view.Start, model.Keys = tui.Programs, functionKeys()
	}
	view.Profile = top.New(r.Session, model)
	if err := r.run(f.handler(func(s *resolve.Sample) error { view.Profile.Add(s); return nil })); err != nil {
		return err
	}
	sampled := func(e *perffile.Event) bool { return r.Totals().Event(e).All.Samples > 0 }
	view.Query.Event = max(0, slices.IndexFunc(r.Header().Events, sampled))
	if f.header.show { // it is on the screen again when the browser ends
		if err := f.header.write(f.std.out, r); err != nil {
			return err
		}
	}
	return browseRecording(r, view, f.header, unrecorded(r, &sums))
}

func browseAnnotation(f *annotateFlags, a *annotation) (err error) {
	if a.recording, err = f.in.open(resolve.Options{JoinCores: true, Inline: resolve.InlineNever}); err != nil {
		return err
	}
	r := a.recording
	defer r.close()
	view := tui.Options{Annotation: a.options, Copies: top.MergeAll}
	if len(f.show) == 0 && f.source && !f.rawBytes && a.builder.Syntax == (listing.Builder{}).Syntax {
		view.Annotation.Levels = 0
	}
	view.Profile = top.New(r.Session, top.Options{
		Keys: functionKeys(), Stacks: true, Children: true, CallThreshold: usualCallThreshold,
		Programs: r.filter.Programs, Builder: a.builder, AnnotateChildren: f.children,
	})
	a.observe = view.Profile.Add
	skipped, err := a.read(f.symbol, f.children)
	if err != nil {
		r.sayNotes()
		return err
	}
	var notes []string
	for _, reason := range skipped {
		notes = append(notes, reason.Error())
	}
	for _, l := range a.listings {
		view.Code = append(view.Code, tui.EventCode{Event: l.event.Index, Code: top.CodeOf(l.Subject)})
	}
	return browseRecording(r, view, headerFlags{}, notes)
}

// functionKeys are the sort keys of perf top.
func functionKeys() []hist.Key { return []hist.Key{hist.KeyObject, hist.KeySymbol} }

// browseRecording shows a recording whose samples are all in view.Profile.
func browseRecording(r *recording, view tui.Options, description headerFlags, notes []string) error {
	view.Profile.Finish(notes...)
	var header strings.Builder
	if err := description.write(&header, r); err != nil {
		return err
	}
	for line := range strings.Lines(header.String()) {
		if line = strings.TrimSpace(strings.TrimPrefix(line, "#")); strings.Trim(line, "=") != "" {
			view.Info = append(view.Info, line)
		}
	}
	view.Title = r.name
	return tui.Run(view)
}
