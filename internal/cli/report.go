package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

func init() { register(newReportCommand) }

type reportFlags struct {
	std    *streams
	input  inputFlags
	output outputFlags
	stacks stackFlags
	header headerFlags
	flags  *pflag.FlagSet

	stdio, json, csv, stats bool
	symbolFilter, syntax    string
	color                   colorChoice
	sort, fields, callGraph string
	children, inverted      bool
	hideUnresolved, verbose bool
	fullPaths               bool
	widths                  string
	group, skipEmpty        bool
	percentage              percentBase
	options                 report.ReportOptions
}

// textOnlyFlags ask for what the browser cannot show.
var textOnlyFlags = []string{"stdio", "stdio-color", "hierarchy", "column-widths", "verbose", "field-separator", "group", "quiet"}

func newReportCommand(std *streams) *cobra.Command {
	f := reportFlags{std: std, input: inputFlags{std: std}, output: outputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "report [flags] [TEXT]",
		Short: "Show where a recording's time went",
		Long: `Sums up a recording by function, source line, BPF program or any other key.
On a terminal it opens a browser; otherwise it prints perf's layout.
TEXT is the same as --symbol-filter.`,
		Example: `  bpfprof report --sort prog                                   # the cost of each BPF program
  bpfprof report --sort srcline --prog my_prog --no-children   # its hot lines
  bpfprof report --stdio --no-children -g none                 # a flat list of functions`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return f.run(args) },
	}
	flags := cmd.Flags()
	f.flags = flags
	f.input.add(flags)
	f.input.filter.add(flags, "cdSC")
	f.output.add(flags)
	f.stacks.add(flags)
	f.header.add(flags)
	flags.BoolVar(&f.stdio, "stdio", false, "print text, even on a terminal")
	f.color.add(flags)
	addTUIFlag(flags)
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	flags.BoolVar(&f.stats, "stats", false, "count the records of each type")
	flags.StringVarP(&f.sort, "sort", "s", "", "tell rows apart by `KEYS`: comm, pid, tid, tgid, cpu, dso, sym, srcline, srcfile, prog, prog_id, cgroup, trace (default comm,dso,sym)")
	flags.StringVarP(&f.fields, "fields", "F", "", "show and order by these `COLUMNS`: overhead, overhead_children, overhead_sys, overhead_us, sample, period, and the sort keys")
	flags.StringVarP(&f.callGraph, "call-graph", "g", "", "show call graphs in this `STYLE`: graph|fractal|flat|folded|none,THRESHOLD[,LIMIT],caller|callee,function|srcline|address,percent|period|count")
	takesNextWord(flags, "call-graph", "graph")
	negatesTo(flags, "call-graph", "none")
	flags.BoolVar(&f.children, "children", true, "add the time of callees to their callers; --no-children turns it off")
	flags.BoolVarP(&f.inverted, "inverted", "G", false, "same as -g caller")
	flags.BoolVar(&f.group, "group", false, "show all events side by side; --no-group shows even a recorded group one by one")
	flags.BoolVar(&f.skipEmpty, "skip-empty", true, "leave out events without samples")
	f.percentage.add(flags)
	percentFlag(flags, &f.options.PercentLimit, "percent-limit", "hide rows and branches below this `PERCENT`")
	flags.BoolVarP(&f.options.ShowSamples, "show-nr-samples", "n", false, "add a column of sample counts")
	flags.BoolVar(&f.options.ShowPeriod, "show-total-period", false, "add a column of event counts")
	flags.BoolVar(&f.options.ShowModes, "show-cpu-utilization", false, "add columns for kernel and user mode")
	flags.StringVarP(&f.options.Separator, "field-separator", "t", "", "put `SEP` between columns")
	flags.BoolVarP(&f.options.Quiet, "quiet", "q", false, "print only the rows, without headings or notes")
	flags.BoolVarP(&f.hideUnresolved, "hide-unresolved", "U", false, "leave out samples and frames that are in no known function")
	flags.BoolVarP(&f.options.Hierarchy, "hierarchy", "H", false, "put the rows of each sort key under those of the key before")
	flags.StringVarP(&f.widths, "column-widths", "w", "", "give the columns these `WIDTHS`, as in 0,10,20; 0 fits the content")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show each object's path and each function's address")
	flags.BoolVar(&f.fullPaths, "full-source-path", false, "keep the whole path in srcline and srcfile")
	flags.StringVar(&f.symbolFilter, "symbol-filter", "", "only functions with `TEXT` in their name")
	flags.StringVarP(&f.syntax, "disassembler-style", "M", "", "in the browser, write x86 instructions in `STYLE` att or intel")
	atMostOneOf(cmd, "tui", "json", "csv", "stats", "header-only")
	excludes(cmd, "hierarchy", "fields", "field-separator", "column-widths")
	excludes(cmd, "tui", textOnlyFlags...)
	for _, data := range []string{"json", "csv"} {
		excludes(cmd, data, "hierarchy", "column-widths", "verbose", "header", "show-info", "field-separator", "group", "stdio-color")
	}
	return cmd
}

func (f *reportFlags) run(args []string) error {
	if err := f.parse(args); err != nil {
		return err
	}
	browse, err := f.usesBrowser()
	if err != nil {
		return err
	} else if browse {
		return browseReport(f)
	}
	if f.header.sayIfUnused(f.std); f.syntax != "" {
		f.std.say("-M is for the code that the browser shows; for code as text, run 'bpfprof annotate --stdio'")
	}
	if f.stats || f.header.only {
		return f.describeRecording()
	}
	r, sums, err := f.open()
	if err != nil {
		return err
	}
	defer r.close()
	add := sums.Set.Add
	if f.verbose {
		sums.Paths = report.ObjectPaths{}
		add = func(s *resolve.Sample) error { sums.Paths.Add(s); return sums.Set.Add(s) }
	}
	if err := r.run(f.handler(add)); err != nil {
		return err
	}
	err = f.output.write(func(w io.Writer) error {
		switch {
		case f.json:
			return sums.WriteJSON(w, f.std.indentJSON())
		case f.csv:
			return sums.WriteCSV(w)
		case f.header.wanted():
			if err := f.header.write(w, r); err != nil {
				return err
			}
		}
		return sums.WriteText(w, f.header.wanted())
	})
	if err == nil && !f.options.Quiet {
		r.sayNotes()
		f.sayIfEmpty(r, sums)
	}
	return err
}

func (f *reportFlags) usesBrowser() (bool, error) {
	graphAsText := f.options.WantsGraphs && f.options.CallGraph.NeedsText()
	if graphAsText && isGiven(f.flags, "tui") {
		return false, errors.New("--tui shows call graphs as whole trees, in percent; the other styles, values and limits of -g are for text")
	}
	return useBrowser(f.std, f.flags, graphAsText || firstGiven(f.flags, textOnlyFlags...) != "" ||
		f.stdio || f.json || f.csv || f.stats || f.header.wanted() || f.fields != "")
}

func (f *reportFlags) handler(add func(*resolve.Sample) error) resolve.Handler {
	if f.hideUnresolved {
		add = withoutUnresolved(add)
	}
	return resolve.Handler{Sample: add}
}

// sayIfEmpty explains a report without rows.
func (f *reportFlags) sayIfEmpty(r *recording, sums *report.Report) {
	passed := func(e *perffile.Event) bool { return sums.Set.Profile(e).Sum().Samples > 0 }
	if slices.ContainsFunc(r.Header().Events, passed) {
		return
	}
	reason := r.whyNoSamples()
	if f.symbolFilter != "" {
		reason += fmt.Sprintf("; %q is taken for part of a function's name, and a recording is named with -i", f.symbolFilter)
	}
	f.std.say(reason)
}

func (f *reportFlags) describeRecording() error {
	r, err := f.input.open(resolve.Options{NoStacks: true})
	if err != nil {
		return err
	}
	defer r.close()
	if f.header.only {
		sayHeaderNotes(r)
		return f.output.write(func(w io.Writer) error { return f.header.write(w, r) })
	}
	if err := r.run(resolve.Handler{}); err != nil {
		return err
	}
	sayFileNotes(r)
	return f.output.write(func(w io.Writer) error {
		if f.header.wanted() {
			if err := f.header.write(w, r); err != nil {
				return err
			}
		}
		return report.WriteStats(w, r.Session)
	})
}

// open opens the recording, and returns a report whose Set is ready for its samples.
func (f *reportFlags) open() (*recording, *report.Report, error) {
	sums := &report.Report{ReportOptions: f.options}
	histOpts := hist.Options{
		Children: f.children && !sums.ByProgram(), StackKey: sums.CallGraph.Key, FullPaths: f.fullPaths,
		Stacks: sums.CallGraph.Style != "none" && !sums.ByProgram() && !f.csv && (!f.json || sums.WantsGraphs),
	}
	opts := resolve.Options{NoStacks: !histOpts.Children && !histOpts.Stacks, JoinCores: sums.ByProgram()}
	byLine := func(k hist.Key) bool { return k == hist.KeySourceLine || k == hist.KeySourceFile }
	if histOpts.StackKey == hist.ByFunction && !slices.ContainsFunc(report.Keys(sums.Named()), byLine) {
		opts.Whole = func(*resolve.Function) bool { return true }
	}
	opts.Filter.SymbolPart, opts.Filter.AnyFrame = f.symbolFilter, histOpts.Children
	if err := f.stacks.apply(&opts); err != nil {
		return nil, nil, err
	}
	r, err := f.input.open(opts)
	if err != nil {
		return nil, nil, err
	}
	if !samplesHave(r.Header(), perffile.SampleCallchain) {
		histOpts.Children, histOpts.Stacks = false, false
	}
	if len(sums.Sort) == 0 {
		sums.Sort = defaultSort(r)
	}
	histOpts.Keys = report.Keys(sums.Named())
	if !f.options.Quiet {
		for _, note := range unrecorded(r, &sums.ReportOptions) {
			f.std.say(note)
		}
	}
	histOpts.Cgroup = func(id uint64) string { return cmp.Or(r.Cgroup(id), "unknown") }
	histOpts.Trace = func(s *resolve.Sample) string { return string(r.AppendTrace(nil, s)) }
	sums.Session, sums.Set, sums.Filter = r.Session, hist.NewSet(histOpts), r.filter
	return r, sums, nil
}

func samplesHave(h *perffile.Header, field perffile.SampleType) bool {
	return slices.ContainsFunc(h.Events, func(e *perffile.Event) bool { return e.Attr.SampleType&field != 0 })
}

const noCPUs = "the samples do not say which CPU took them; record with --sample-cpu or -a"

// unrecorded returns a note for each thing that a report asks for and the samples lack.
func unrecorded(r *recording, o *report.ReportOptions) (notes []string) {
	keys := report.Keys(o.Named())
	if o.WantsGraphs && !samplesHave(r.Header(), perffile.SampleCallchain) {
		notes = append(notes, "there are no call graphs: the recording has no call stacks; record with -g")
	}
	if slices.Contains(keys, hist.KeyCPU) && !samplesHave(r.Header(), perffile.SampleCPU) {
		notes = append(notes, noCPUs)
	}
	if slices.Contains(keys, hist.KeyCgroup) && !samplesHave(r.Header(), perffile.SampleCgroup) {
		notes = append(notes, "the samples do not say which cgroup they are of; record with --all-cgroups")
	}
	return notes
}

const usualSort = "comm,dso,symbol"

// defaultSort is perf's: a recording of tracepoints alone is summed up by their fields.
func defaultSort(r *recording) []report.Column {
	keys := "trace"
	for _, e := range r.Header().Events {
		if !e.Attr.IsDummy() && r.TraceFormat(e) == nil {
			keys = usualSort
		}
	}
	columns, _ := report.ParseColumns(keys) // both lists are valid
	return columns
}
