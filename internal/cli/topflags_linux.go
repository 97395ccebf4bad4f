package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

// topFrequency is prime, so that samples do not keep step with timers, and low
// enough to leave top running.
const topFrequency = 997

type topFlags struct {
	std      *streams
	sampling samplingFlags
	symbols  symbolFlags
	filter   filterFlags
	stack    stackFlags
	measures measureFlags
	query    top.Query
	columns  hist.Columns     // of --sort
	trees    report.CallGraph // what followed the method in --call-graph

	callGraph, sort, syntax, widths string
	percentage                      percentBase
	sourceDirs                      sourceDirs
	delay, percentLimit             float64
	iterations, entries             uint32

	stacks, children, noInherit, noStats bool
	stdio, json, allCgroups, hierarchy   bool
}

func (f *topFlags) addTo(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.sampling.addTo(flags, topFrequency)
	flags.BoolVar(&f.noStats, "no-bpf-stats", false, "leave off the kernel's run statistics, which slow every BPF program a little")
	flags.BoolVarP(&f.noInherit, "no-inherit", "i", false, "leave out new threads and children (the default with -t)")
	flags.BoolVar(&f.allCgroups, "all-cgroups", false, "keep each sample's cgroup for a saved recording; --sort cgroup implies it")
	flags.BoolVarP(&f.stacks, "stacks", "g", false, "take whole call stacks, for callers and the flame graph")
	flags.StringVar(&f.callGraph, "call-graph", "", "take call stacks by `METHOD`: fp[,DEPTH], dwarf[,SIZE] or lbr; no takes none, even for BPF helpers. Parts of report's -g may follow: graph,THRESHOLD,ORDER,KEY")
	flags.BoolVar(&f.children, "children", true, "with call stacks, add the time of callees to their callers; --no-children turns it off")
	f.stack.add(flags)
	flags.Float64VarP(&f.delay, "delay", "d", 2, "update every `SECONDS`, from 0.2")
	flags.BoolVarP(&f.query.Recent, "zero", "z", false, "show each interval alone, without the earlier ones decaying")
	flags.BoolVarP(&f.query.HideKernel, "hide_kernel_symbols", "K", false, "hide kernel and BPF functions")
	flags.BoolVarP(&f.query.HideUser, "hide_user_symbols", "U", false, "hide user functions")
	flags.StringVarP(&f.sort, "sort", "s", "", "tell rows apart by `KEYS`: "+hist.KeyNames()+" (default dso,sym)")
	flags.StringArrayVar(&f.filter.comms, "comms", nil, "only threads with these `NAMES`")
	flags.StringArrayVar(&f.filter.dsos, "dsos", nil, "only code in these `OBJECTS`, such as [bpf] or libc.so.6")
	flags.StringArrayVar(&f.filter.symbols, "symbols", nil, "only these `FUNCTIONS`")
	f.filter.addProg(flags)
	f.percentage.add(flags)
	percentFlag(flags, &f.percentLimit, "percent-limit", "hide rows below this `PERCENT`")
	f.measures.add(flags)
	flags.BoolVarP(&f.hierarchy, "hierarchy", "H", false, "put the rows of each sort key under those of the key before")
	flags.StringVarP(&f.widths, "column-widths", "w", "", "give the columns of the functions these `WIDTHS`, as in 0,10,20; 0 fits the content")
	f.symbols.add(flags)
	flags.StringVarP(&f.syntax, "disassembler-style", "M", "", "write x86 instructions in `STYLE` att or intel")
	f.sourceDirs.add(flags)
	addTUIFlag(flags)
	flags.BoolVar(&f.stdio, "stdio", false, "print tables for each interval (the default without a terminal)")
	flags.BoolVar(&f.json, "json", false, "print a line of JSON for each interval")
	flags.Uint32Var(&f.iterations, "iterations", 0, "print `N` intervals and exit")
	flags.Uint32VarP(&f.entries, "entries", "E", 0, "print at most `N` rows of each table; 0 for all (default 20, and all in JSON)")
}

// recorderOptions leaves the outputs to the caller.
func (f *topFlags) recorderOptions(flags *pflag.FlagSet, needs keys.Needs) (recorder.Options, error) {
	o, err := f.sampling.options(flags)
	if err != nil {
		return o, err
	}
	s := &o.Sampling
	if s.Frequency == 0 && s.Period == 0 {
		s.Frequency = topFrequency
	}
	if flags.Changed("no-inherit") {
		s.NoInherit = f.noInherit
	}
	s.CPU = needs.Field&perffile.SampleCPU != 0
	s.Cgroup = f.allCgroups || needs.Field&perffile.SampleCgroup != 0
	o.BPFStats, o.Version, o.Cmdline = !f.noStats && !o.NoBPF, "bpfprof "+version(), os.Args
	switch {
	case f.callGraph != "":
		s.CallGraph, err = f.std.config.ParseStacks(f.callGraph)
	case f.stacks || needs.Stacks:
		s.CallGraph = f.std.config.Stacks()
	default: // helpers are charged to the program that is on their stack
		s.CallGraph = perfevent.CallGraph{Unwinder: perfevent.FramePointers, KernelOnly: true}
	}
	return o, err
}

func (f *topFlags) liveOptions(flags *pflag.FlagSet) (o top.LiveOptions, err error) {
	const longestDelay = 24 * time.Hour
	switch {
	case !(f.delay >= top.MinInterval.Seconds() && f.delay <= longestDelay.Seconds()): // also NaN
		return o, fmt.Errorf("-d is from %g to %g seconds, not %g", top.MinInterval.Seconds(), longestDelay.Seconds(), f.delay)
	case f.query.HideKernel && f.query.HideUser:
		return o, errors.New("-K and -U together would hide every function")
	}
	f.query.Relative = f.percentage.isRelative()
	unlessGiven(flags, &f.query.Relative, f.std.config.Relative, "percentage")
	offUnlessGiven(flags, &f.children, f.std.config.NoChildren, "children")
	f.symbols.config = f.std.config
	o.Interval = time.Duration(f.delay * float64(time.Second))
	o.FirstInterval, o.PIDs = o.Interval, f.sampling.target.PIDs
	o.PercentLimit, o.Builder.SourceDirs = f.percentLimit, f.sourceDirs
	o.CallThreshold, o.StackKey = f.trees.Threshold, f.trees.Key
	if err := f.parseSort(); err != nil {
		return o, err
	}
	o.Keys = f.columns.Keys()
	if f.sortsByProgram() {
		o.Keys = top.FunctionKeys
	}
	o.Measures = hist.MeasureColumns(f.columns.Measures()...).With(f.measures.columns()...)
	o.Stacks = f.callGraph != "no" && f.callGraph != "none" && (f.stacks || f.callGraph != "" || o.Keys.Needs().Stacks)
	o.Hierarchy = f.hierarchy
	o.Children = o.Stacks && f.children && !f.hierarchy // the sums would count samples more than once
	o.Widths, err = parseWidths(f.widths)
	if err != nil {
		return o, err
	}
	o.Resolve.Filter.AnyFrame = o.Children
	if o.Builder.Syntax, err = disasm.ParseSyntax(f.syntax); err != nil {
		return o, err
	}
	err = errors.Join(f.symbols.apply(&o.Resolve), f.stack.apply(&o.Resolve), f.filter.apply(&o.Resolve.Filter, nil))
	return o, err
}

// sortsByProgram reports whether --sort asks for the list of programs.
func (f *topFlags) sortsByProgram() bool {
	by := f.columns.Keys()
	return len(by) == 1 && (by.Has(keys.Program) || by.Has(keys.ProgramID))
}

func (f *topFlags) copies() top.Copies {
	switch {
	case f.columns.Keys().Has(keys.ProgramID):
		return top.MergeNone
	case f.columns.Keys().Has(keys.Program):
		return top.MergeAll
	}
	return top.MergeGone
}

func (f *topFlags) parseSort() error {
	list, adds, err := parseList("sort", f.sort)
	if err != nil {
		return err
	}
	if adds || f.sort == "" {
		list = hist.KeyColumns(top.FunctionKeys...).With(list...)
	}
	if len(list.Keys()) == 0 {
		return fmt.Errorf("--sort: %q has nothing that tells rows apart, such as sym", f.sort)
	}
	f.columns = list
	return nil
}
