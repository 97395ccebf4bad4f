package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/view/annotate"
)

type annotateFlags struct {
	std   *streams
	flags *pflag.FlagSet
	in    inputFlags
	out   outputFlags

	symbol, syntax string
	show           []string
	sourceDirs     sourceDirs
	percentType    string
	color          colorChoice
	limit          float64

	stdio, json, quiet, children bool
	source, summary, full        bool
	samples, period              bool
	fullPaths, rawBytes          bool
}

func (f *annotateFlags) addTo(flags *pflag.FlagSet) {
	f.flags = flags
	f.in.add(flags)
	f.in.filter.add(flags, "dC")
	f.out.add(flags)
	flags.StringVarP(&f.symbol, "symbol", "s", "", "annotate `SYMBOL`, as the argument does")
	flags.StringSliceVar(&f.show, "show", nil, "show only these `LEVELS`: source, bytecode, asm (default all)")
	flags.BoolVar(&f.source, "source", true, "show source lines; --no-source leaves them out")
	flags.BoolVar(&f.full, "full", false, "show cold code too")
	percentFlag(flags, &f.limit, "percent-limit", "fold code that took less than `PERCENT` (default 0.5, less in a flat profile)")
	flags.BoolVar(&f.children, "children", false, "charge callees to their calls in user and kernel functions too, as always in BPF")
	f.sourceDirs.add(flags)
	flags.StringVarP(&f.syntax, "disassembler-style", "M", "", "write x86 instructions in `STYLE` att or intel")
	flags.BoolVar(&f.rawBytes, "asm-raw", false, "show the bytes of each machine instruction")
	flags.BoolVarP(&f.summary, "print-line", "l", true, "start with the hottest lines; --no-print-line leaves them out")
	flags.BoolVarP(&f.fullPaths, "full-paths", "P", false, "show the whole path of source files")
	flags.BoolVarP(&f.samples, "show-nr-samples", "n", false, "show numbers of samples instead of percentages")
	flags.BoolVar(&f.period, "show-total-period", false, "show sums of periods instead of percentages")
	choiceFlag(flags, &f.percentType, "percent-type", "`TYPE` of percentages: local-period, local-hits, global-period or global-hits; local ones are of the listing, and hits count samples",
		"local-period", "local-hits", "global-period", "global-hits")
	addTUIFlag(flags)
	flags.BoolVar(&f.stdio, "stdio", false, "print text, even on a terminal")
	flags.BoolVar(&f.stdio, "stdio2", false, "the same as --stdio")
	f.color.add(flags)
	flags.BoolVar(&f.json, "json", false, "print JSON, with nothing folded")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no warnings")
}

// annotation checks the flags.
func (f *annotateFlags) annotation(args []string) (*annotation, error) {
	if len(args) > 0 {
		if f.symbol != "" && f.symbol != args[0] {
			return nil, fmt.Errorf("both %q and --symbol %q were given; name one", args[0], f.symbol)
		}
		f.symbol = args[0]
	}
	f.applyConfig()
	options, err := f.textOptions()
	if err != nil {
		return nil, err
	}
	syntax, err := disasm.ParseSyntax(f.syntax)
	if err != nil {
		return nil, err
	}
	return &annotation{request: annotate.Request{
		Symbol: f.symbol, Children: f.children, NeedsProgram: f.flags.Changed(bpfObjectFlagName),
		Builder: listing.Builder{Syntax: syntax, SourceDirs: f.sourceDirs}, Options: options,
	}}, nil
}

func (f *annotateFlags) applyConfig() {
	c := f.std.config.Annotate
	unlessGiven(f.flags, &f.syntax, c.Syntax, "disassembler-style")
	offUnlessGiven(f.flags, &f.source, c.NoSource, "source", "show")
	unlessGiven(f.flags, &f.period, c.ShowPeriod, "show-total-period", "show-nr-samples")
	unlessGiven(f.flags, &f.samples, c.ShowSamples && !c.ShowPeriod, "show-total-period", "show-nr-samples")
}

func (f *annotateFlags) textOptions() (annotate.Options, error) {
	options := annotate.Options{
		View:      listing.View{Full: f.full, Limit: f.limit},
		NoSummary: !f.summary, FullPaths: f.fullPaths, RawBytes: f.rawBytes,
		Color: f.color.isOn(f.std), Filtered: f.in.filter.selects(),
	}
	switch {
	case f.flags.Changed("percent-type"): // it wins over the configuration's choice of the others
		options.OfRecording, options.BySamples = strings.HasPrefix(f.percentType, "global"), strings.HasSuffix(f.percentType, "hits")
	case f.samples:
		options.Figure = annotate.ShowSamples
	case f.period:
		options.Figure = annotate.ShowPeriod
	}
	var err error
	if options.Levels, err = listing.ParseLevels(f.show); err != nil {
		return options, fmt.Errorf("--show: %w", err)
	}
	if !f.source {
		if options.Levels &^= listing.SourceLevel; options.Levels == 0 {
			return options, errors.New("--show source and --no-source leave nothing to show")
		}
	}
	return options, nil
}
