package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/view/report"
)

// usualCallThreshold is the percentage under which the branches of call trees are left out.
const usualCallThreshold = 0.5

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
	if more, adds := strings.CutPrefix(f.sort, "+"); adds {
		f.sort = usualSort + "," + more
	}
	if f.sort != "" {
		if o.Sort, err = report.ParseColumns(f.sort); err != nil {
			return fmt.Errorf("--sort: %w", err)
		}
	}
	if more, adds := strings.CutPrefix(f.fields, "+"); adds {
		if o.Added, err = report.ParseColumns(more); err != nil {
			return fmt.Errorf("--fields: %w", err)
		}
	} else if f.fields != "" {
		if o.Fields, err = report.ParseColumns(f.fields); err != nil {
			return fmt.Errorf("--fields: %w", err)
		}
		if len(o.Sort) == 0 && len(report.Keys(o.Fields)) > 0 {
			o.Sort = o.Fields
		}
		// Callers without samples of their own would be rows of zeros.
		f.children = f.children && (f.flags.Changed("children") || strings.Contains(f.fields, "overhead_c"))
	}
	if o.Hierarchy {
		if f.children && f.flags.Changed("children") {
			return errors.New("--hierarchy adds rows up, which with --children would count samples more than once")
		}
		f.children = false
	}
	if o.Widths, err = parseWidths(f.widths); err != nil {
		return err
	}
	threshold := usualCallThreshold
	if f.flags.Changed("percent-limit") || o.PercentLimit != 0 {
		threshold = o.PercentLimit
	}
	if o.CallGraph, err = report.ParseCallGraph(f.callGraph, threshold); err != nil {
		return fmt.Errorf("--call-graph: %w", err)
	}
	o.WantsGraphs = (f.flags.Changed("call-graph") || f.inverted) && o.CallGraph.Style != "none"
	if f.csv && o.WantsGraphs {
		return errors.New("CSV cannot hold call graphs; use --json, or 'bpfprof export --format folded'")
	}
	if f.inverted {
		o.CallGraph.Order = "caller"
	}
	if f.group {
		o.Grouping = report.GroupAll
	} else if f.flags.Changed("group") {
		o.Grouping = report.GroupNone
	}
	o.TimeSlices = f.input.filter.time
	o.Relative, o.ShowEmpty, o.Color = f.percentage.isRelative(), !f.skipEmpty, f.color.isOn(f.std) && o.Separator == ""
	return nil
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
