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
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/annotate"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

func addTUIFlag(flags *pflag.FlagSet) {
	flags.Bool("tui", false, "open the browser, and fail if there is no terminal")
}

// useBrowser follows --tui or --no-tui, and without them chooses the browser where it can.
func useBrowser(std *streams, flags *pflag.FlagSet, prefersText bool) (bool, error) {
	switch {
	case !flags.Changed("tui"):
		return !prefersText && (!std.config.NoBrowser || flags.Changed("stdio")) && canBrowse(std), nil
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
	o := f.options
	syntax, err := disasm.ParseSyntax(f.syntax)
	if err != nil {
		return err
	}
	model := top.Options{
		Stacks: o.Children || o.CallGraph.Style != "none" || o.Named().Keys().Needs().Stacks, Children: o.Children, StackKey: o.CallGraph.Key, Values: o.Values,
		PercentLimit: o.PercentLimit, CallThreshold: o.CallGraph.Threshold, Builder: listing.Builder{Syntax: syntax},
	}
	opts := resolve.Options{NoStacks: !model.Stacks && o.Edits.IgnoreCallees == nil, BPFStacks: true, JoinCores: true}
	opts.Filter.AnyFrame = o.Children && !o.ByProgram()
	opts.Filter.Loading = o.ByProgram()
	r, err := f.open(opts)
	if err != nil {
		return err
	}
	defer r.close()
	o.UseDefaultSort(r.Session)
	model.Filter = r.filter
	model.Keys = o.Named().Keys()
	model.Measures = hist.MeasureColumns(o.Named().Measures()...)
	view := tui.Options{
		Start: tui.Functions, Copies: top.MergeAll, Query: top.Query{Relative: o.Relative}, Measures: model.Measures, CallersFirst: o.CallGraph.Order == "callee",
	}
	if model.Keys.Has(keys.ProgramID) {
		view.Copies = top.MergeNone
	}
	if o.ByProgram() {
		view.Start = tui.Programs
		model.Keys = top.FunctionKeys
	} else if len(model.Keys) == 0 {
		model.Keys = report.UsualSort.Keys()
	}
	view.Profile = top.New(r.Session, model)
	err = r.run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		if edited := o.Edits.Apply(s); edited != nil {
			view.Profile.Add(edited)
		}
		return nil
	}})
	if err != nil {
		return err
	}
	sampled := func(e *perffile.Event) bool { return r.Totals().Event(e).All.Samples > 0 }
	view.Query.Event = max(0, slices.IndexFunc(r.Header().Events, sampled))
	if f.header.show { // it is on the screen again when the browser ends
		if err := f.header.write(f.std.out, r); err != nil {
			return err
		}
	}
	return browseRecording(r, view, f.header, o.Lacks(r.Header()))
}

func browseAnnotation(f *annotateFlags, a *annotation) error {
	r, err := f.in.open(resolve.Options{JoinCores: true, Inline: resolve.InlineNever})
	if err != nil {
		return err
	}
	defer r.close()
	request := a.request
	view := tui.Options{Annotation: request.Options, Copies: top.MergeAll}
	if len(f.show) == 0 && f.source && !f.rawBytes && request.Builder.Syntax == (listing.Builder{}).Syntax {
		view.Annotation.Levels = 0
	}
	view.Profile = top.New(r.Session, top.Options{
		Keys: top.FunctionKeys, Stacks: true, Children: true, CallThreshold: report.UsualCallGraph.Threshold,
		Filter: r.filter, Builder: request.Builder, AnnotateChildren: f.children,
	})
	request.Observe = view.Profile.Add
	result, err := annotate.Read(r.forAnnotate(), request)
	if err != nil {
		r.sayNotes()
		return err
	}
	var notes []string
	for _, reason := range result.Skipped {
		notes = append(notes, reason.Error())
	}
	for _, l := range result.Listings {
		view.Code = append(view.Code, tui.EventCode{Event: l.Event.Index, Code: top.CodeOf(l.Subject)})
	}
	return browseRecording(r, view, headerFlags{}, notes)
}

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
