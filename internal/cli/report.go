package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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

	stdio, json, csv          bool
	stats, tasks, mmaps, dump bool
	symbolFilter, syntax      string
	color                     colorChoice
	sort, fields, callGraph   string
	inverted, group           bool
	widths                    string
	skipEmpty                 bool
	percentage                percentBase
	measures                  measureFlags
	parent, ignoreCallees     patternValue
	excludeOther              bool
	options                   report.Options
}

// textOnlyFlags ask for what the browser cannot show.
var textOnlyFlags = []string{"stdio", "stdio-color", "hierarchy", "column-widths", "verbose", "field-separator", "group", "quiet"}

// listingFlags ask about a recording's records, and not about where its samples are.
var listingFlags = []string{"stats", "tasks", "mmaps", "dump-raw-trace", "header-only"}

// rowFlags choose samples or shape rows.
var rowFlags = []string{
	"comms", "pid", "tid", "dsos", "symbols", "symbol-filter", "prog", "cpu", "time", "hide-unresolved", "parent", "exclude-other", "ignore-callees",
	"sort", "fields", "call-graph", "inverted", "hierarchy", "percent-limit", "percentage", "column-widths", "field-separator",
	"show-nr-samples", "show-total-period", "show-cpu-utilization",
}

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
	f.stacks.addWall(flags)
	f.header.add(flags)
	flags.BoolVar(&f.stdio, "stdio", false, "print text, even on a terminal")
	f.color.add(flags)
	addTUIFlag(flags)
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	flags.BoolVar(&f.stats, "stats", false, "count the records of each type")
	flags.BoolVar(&f.tasks, "tasks", false, "list the threads, each under its parent")
	flags.BoolVar(&f.mmaps, "mmaps", false, "list the threads, and the mappings of each process")
	flags.BoolVarP(&f.dump, "dump-raw-trace", "D", false, "print each record, as bytes and decoded")
	flags.StringVarP(&f.sort, "sort", "s", "", "tell rows apart by `KEYS`: "+hist.KeyNames()+" (default comm,dso,sym)")
	flags.StringVarP(&f.fields, "fields", "F", "", "show and order by these `COLUMNS`: "+hist.MeasureNames()+", and the sort keys")
	flags.StringVarP(&f.callGraph, "call-graph", "g", "", "show call graphs in this `STYLE`: graph|fractal|flat|folded|none,THRESHOLD[,LIMIT],caller|callee,function|srcline|address,percent|period|count")
	takesNextWord(flags, "call-graph", "graph")
	negatesTo(flags, "call-graph", "none")
	flags.BoolVar(&f.options.Children, "children", true, "add the time of callees to their callers; --no-children turns it off")
	flags.BoolVarP(&f.inverted, "inverted", "G", false, "same as -g caller")
	flags.BoolVar(&f.group, "group", false, "show all events side by side; --no-group shows even a recorded group one by one")
	flags.BoolVar(&f.skipEmpty, "skip-empty", true, "leave out events without samples")
	f.percentage.add(flags)
	percentFlag(flags, &f.options.PercentLimit, "percent-limit", "hide rows and branches below this `PERCENT`")
	f.measures.add(flags)
	flags.BoolVar(&f.measures.modes, "show-cpu-utilization", false, "add columns for kernel and user mode")
	flags.VarP(&f.parent, "parent", "p", "add the key parent: the innermost caller whose name matches `REGEX`")
	flags.BoolVarP(&f.excludeOther, "exclude-other", "x", false, "leave out the samples that have no such parent")
	flags.Var(&f.ignoreCallees, "ignore-callees", "charge the functions that match `REGEX` with all that they call")
	flags.DurationVar(&f.options.Values.Quantum, "time-quantum", 100*time.Millisecond, "the `LENGTH` of a row of --sort time, as in 10ms")
	flags.StringVarP(&f.options.Style.Separator, "field-separator", "t", "", "put `SEP` between columns")
	flags.BoolVarP(&f.options.Style.NoTitles, "quiet", "q", false, "print only the rows, without headings or notes")
	flags.BoolVarP(&f.options.Edits.HideUnresolved, "hide-unresolved", "U", false, "leave out samples and frames that are in no known function")
	flags.BoolVarP(&f.options.Hierarchy, "hierarchy", "H", false, "put the rows of each sort key under those of the key before")
	flags.StringVarP(&f.widths, "column-widths", "w", "", "give the columns these `WIDTHS`, as in 0,10,20; 0 fits the content")
	flags.BoolVarP(&f.options.Verbose, "verbose", "v", false, "show each object's path and each function's address")
	flags.BoolVar(&f.options.Values.FullPaths, "full-source-path", false, "keep the whole path in srcline and srcfile")
	flags.StringVar(&f.symbolFilter, "symbol-filter", "", "only functions with `TEXT` in their name")
	flags.StringVarP(&f.syntax, "disassembler-style", "M", "", "in the browser, write x86 instructions in `STYLE` att or intel")
	atMostOneOf(cmd, "tui", "json", "csv", "stats", "tasks", "dump-raw-trace", "header-only")
	excludes(cmd, "mmaps", "tui", "json", "csv", "stats", "dump-raw-trace", "header-only")
	excludes(cmd, "hierarchy", "fields", "field-separator", "column-widths")
	for _, flag := range listingFlags {
		excludes(cmd, flag, rowFlags...)
	}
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
	}
	if browse {
		return browseReport(f)
	}
	f.header.sayIfUnused(f.std)
	if f.syntax != "" {
		f.std.say("-M is for the code that the browser shows; for code as text, run 'bpfprof annotate --stdio'")
	}
	if f.showsRecords() {
		return f.describeRecording()
	}
	return f.print()
}

// open opens the recording, with what the flags add to opts.
func (f *reportFlags) open(opts resolve.Options) (*recording, error) {
	opts.Filter.SymbolPart = f.symbolFilter
	if err := f.stacks.apply(&opts); err != nil {
		return nil, err
	}
	return f.input.open(opts)
}

func (f *reportFlags) print() error {
	r, err := f.open(f.options.Reading())
	if err != nil {
		return err
	}
	defer r.close()
	sums := report.New(r.Session, r.filter, f.options)
	if err := r.run(resolve.Handler{Sample: sums.Add}); err != nil {
		return err
	}
	if err := f.output.write(func(w io.Writer) error { return f.write(w, r, sums) }); err != nil || f.options.Style.NoTitles {
		return err
	}
	for _, note := range slices.Concat(sums.Lacks(r.Header()), sums.Notes()) {
		f.std.say(note)
	}
	if !sums.HasSamples() {
		f.sayWhyEmpty(r)
	}
	return nil
}

func (f *reportFlags) write(w io.Writer, r *recording, sums *report.Report) error {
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
}

func (f *reportFlags) usesBrowser() (bool, error) {
	graphAsText := f.options.WantsGraphs && f.options.CallGraph.NeedsText()
	if graphAsText && isGiven(f.flags, "tui") {
		return false, errors.New("--tui shows call graphs as whole trees, in percent; the other styles, values and limits of -g are for text")
	}
	return useBrowser(f.std, f.flags, graphAsText || firstGiven(f.flags, textOnlyFlags...) != "" ||
		f.stdio || f.json || f.csv || f.showsRecords() || f.header.wanted() || f.fields != "")
}

func (f *reportFlags) sayWhyEmpty(r *recording) {
	reason := r.whyNoSamples()
	if f.symbolFilter != "" {
		reason += fmt.Sprintf("; %q is taken for part of a function's name, and a recording is named with -i", f.symbolFilter)
	}
	f.std.say(reason)
}
