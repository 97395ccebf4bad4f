package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

// takeArgument takes the symbol filter from an argument, as perf does.
func (f *reportFlags) takeArgument(arg string) error {
	switch {
	case isRecording(arg):
		return fmt.Errorf("%s is a recording; report reads one, which is named with -i", arg)
	case f.symbolFilter != "":
		return fmt.Errorf("both %q and --symbol-filter %q were given; name one", arg, f.symbolFilter)
	}
	f.symbolFilter = arg
	return nil
}

// parse completes f.options.
func (f *reportFlags) parse(args []string) (err error) {
	if len(args) > 0 {
		if err := f.takeArgument(args[0]); err != nil {
			return err
		}
	}
	o := &f.options
	f.takeConfig()
	if err := cmp.Or(f.parseColumns(), f.parsePatterns(), f.parseCallGraph()); err != nil {
		return err
	}
	switch {
	case f.json:
		o.Format = report.JSON
	case f.csv:
		o.Format = report.CSV
	}
	switch {
	case f.group:
		o.Grouping = report.GroupAll
	case f.flags.Changed("group") || f.std.config.Report.NoGroup:
		o.Grouping = report.GroupNone
	}
	o.TimeSlices = f.input.filter.time
	o.ShowEmpty = !f.skipEmpty
	o.Style.Color = f.color.isOn(f.std) && o.Style.Separator == ""
	o.Style.Widths, err = parseWidths(f.widths)
	return err
}

// takeConfig fills in what the flags leave open.
func (f *reportFlags) takeConfig() {
	o, c := &f.options, &f.std.config
	o.Relative = f.percentage.isRelative()
	unlessGiven(f.flags, &o.Relative, c.Relative, "percentage")
	unlessGiven(f.flags, &f.sort, c.Report.Sort, "sort")
	unlessGiven(f.flags, &o.PercentLimit, c.Report.PercentLimit, "percent-limit")
	offUnlessGiven(f.flags, &o.Children, c.NoChildren, "children")
	offUnlessGiven(f.flags, &f.skipEmpty, c.Report.ShowEmpty, "skip-empty")
}

// parseList reads --sort or --fields, and reports whether it adds to the usual columns.
func parseList(flag, text string) (list hist.Columns, adds bool, err error) {
	if text == "" {
		return nil, false, nil
	}
	text, adds = strings.CutPrefix(text, "+")
	list, err = hist.ParseColumns(text)
	if err != nil {
		return nil, false, fmt.Errorf("--%s: %w", flag, err)
	}
	return list, adds, nil
}

func (f *reportFlags) parseColumns() error {
	o := &f.options
	sort, addsToSort, sortErr := parseList("sort", f.sort)
	fields, addsToFields, fieldsErr := parseList("fields", f.fields)
	if err := cmp.Or(sortErr, fieldsErr); err != nil {
		return err
	}
	o.Sort = sort
	if addsToSort {
		o.Sort = report.UsualSort.With(sort...)
	}
	o.WantsTotals = isGiven(f.flags, "children") || fields.Has(hist.Children) || sort.Has(hist.Children)
	if addsToFields {
		o.Added = fields
	} else if len(fields) > 0 {
		o.Fields = fields
		if len(sort) == 0 && len(fields.Keys()) > 0 {
			o.Sort = fields
		}
		// Callers without samples of their own would be rows of zeros.
		o.Children = o.Children && o.WantsTotals
	}
	o.Added = o.Added.With(f.measures.columns()...)
	if o.Hierarchy && isGiven(f.flags, "children") {
		return errors.New("--hierarchy adds rows up, which with --children would count samples more than once")
	}
	o.Children = o.Children && !o.Hierarchy
	return nil
}

func (f *reportFlags) parsePatterns() error {
	o := &f.options
	o.Values.Parent = f.parent.Regexp
	o.Edits.IgnoreCallees = f.ignoreCallees.Regexp
	if f.parent.Regexp != nil && len(o.Sort) == 0 {
		o.Sort = report.UsualSort
	}
	if f.parent.Regexp != nil {
		o.Sort = o.Sort.With(hist.Column{Key: keys.Parent})
	}
	switch {
	case f.excludeOther && !o.Named().Keys().Has(keys.Parent):
		return errors.New("--exclude-other goes by the key parent; give --parent too")
	case f.excludeOther:
		o.Edits.OnlyUnder = o.Values.ParentPattern()
	}
	switch {
	case o.Values.Quantum <= 0:
		return errors.New("--time-quantum needs a length above 0")
	case f.flags.Changed("time-quantum") && !o.Named().Keys().Has(keys.Time):
		return errors.New("--time-quantum is the length of a row of --sort time; give that too")
	}
	return nil
}

func (f *reportFlags) parseCallGraph() (err error) {
	o, c := &f.options, f.std.config.Report.CallGraph
	usual := report.UsualCallGraph
	usual.Limit = c.Limit
	switch {
	case c.Threshold != nil && !f.flags.Changed("percent-limit"):
		usual.Threshold = *c.Threshold
	case f.flags.Changed("percent-limit") || o.PercentLimit != 0:
		usual.Threshold = o.PercentLimit
	}
	o.CallGraph, err = usual.With(strings.Join([]string{c.Style, c.Order, c.Key, f.callGraph}, ","))
	if err != nil {
		return fmt.Errorf("--call-graph: %w", err)
	}
	if f.inverted {
		o.CallGraph.Order = "caller"
	}
	o.WantsGraphs = (f.flags.Changed("call-graph") || f.inverted) && o.CallGraph.Style != "none"
	if f.csv && o.WantsGraphs {
		return errors.New("CSV cannot hold call graphs; use --json, or 'bpfprof export --format folded'")
	}
	return nil
}

// measureFlags add columns of figures.
type measureFlags struct{ modes, samples, period bool }

func (f *measureFlags) add(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.samples, "show-nr-samples", "n", false, "add a column of sample counts")
	flags.BoolVar(&f.period, "show-total-period", false, "add a column of event counts")
}

func (f *measureFlags) columns() (list hist.Columns) {
	if f.modes {
		list = hist.MeasureColumns(hist.System, hist.User)
	}
	if f.samples {
		list = list.With(hist.Column{Measure: hist.Samples})
	}
	if f.period {
		list = list.With(hist.Column{Measure: hist.Period})
	}
	return list
}

func parseWidths(list string) (widths []int, err error) {
	const widest = 4096
	if list == "" {
		return nil, nil
	}
	for word := range strings.SplitSeq(list, ",") {
		width, err := strconv.Atoi(cmp.Or(strings.TrimSpace(word), "0"))
		if err != nil || width < 0 || width > widest {
			return nil, fmt.Errorf("--column-widths: %q is not a width from 0 to %d", word, widest)
		}
		widths = append(widths, width)
	}
	return widths, nil
}
