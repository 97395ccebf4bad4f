package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/app/page"
	"github.com/bpfprof/bpfprof/internal/view/diff"
)

func init() { register(newDiffCommand) }

const gateFailedStatus = 1

// diffLevels has each level's name, and the sort keys of report that are closest to it.
var diffLevels = map[string]diff.Level{
	"function": diff.ByFunction, "sym": diff.ByFunction, "dso,sym": diff.ByFunction,
	"program": diff.ByProgram, "prog": diff.ByProgram,
	"line": diff.ByLine, "srcline": diff.ByLine, "srcline,sym": diff.ByLine, "dso,srcline": diff.ByLine, "dso,srcline,sym": diff.ByLine,
	"object": diff.ByObject, "dso": diff.ByObject,
	"command": diff.ByCommand, "comm": diff.ByCommand,
}

// diffLevel takes sort keys in any order.
func diffLevel(list string) (level diff.Level, known bool) {
	keys := strings.Split(strings.ReplaceAll(list, "symbol", "sym"), ",")
	slices.Sort(keys)
	level, known = diffLevels[strings.Join(keys, ",")]
	return level, known
}

type diffFlags struct {
	std   *streams
	flags *pflag.FlagSet
	in    inputFlags
	out   outputFlags
	diff.Options

	by, html                                   string
	percentage                                 percentBase
	failAbove, failSlower, drift, percentLimit float64
	json, csv, quiet                           bool
}

func newDiffCommand(std *streams) *cobra.Command {
	f := diffFlags{std: std, in: inputFlags{std: std}, out: outputFlags{std: std}, drift: 100 * diff.DefaultDrift}
	cmd := &cobra.Command{
		Use:   "diff [[OLD] NEW]",
		Short: "Compare two recordings, and fail if something grew",
		Long: `Compare each function, BPF program or source line in two recordings: by its share,
in nanoseconds a run where both have run statistics, and with --same-work by its time.
Code is matched across rebuilds, reboots and small edits, and a change that
noise could explain is marked as such. As in perf, a single argument is NEW.
OLD defaults to perf.data.old, which record keeps, and NEW to perf.data.

A gate takes both recordings or neither. The exit status is 1 if it finds a
regression, 2 after an error or if it cannot see, and 0 otherwise.`,
		Example: `  bpfprof diff old.data new.data
  bpfprof diff --fail-slower 5 old.data new.data   # a gate for CI
  bpfprof diff old.data new.data --html diff.html`,
		Args:        cobra.MaximumNArgs(2),
		Annotations: map[string]string{errorStatusKey: "2"},
		RunE:        func(cmd *cobra.Command, args []string) error { return f.run(cmd, args) },
	}
	flags := cmd.Flags()
	f.flags = flags
	flags.StringVar(&f.by, "by", "function", "compare each `KIND` of row: function, program, line, object or command")
	flags.StringVarP(&f.by, "sort", "s", "function", "the same as --by, with report's `KEY`: sym, prog, srcline, dso or comm")
	flags.Var((*unboundedPercent)(&f.failSlower), "fail-slower", "exit with 1 if a BPF program's run, or with --same-work the job, surely takes over `PERCENT` more time")
	flags.BoolVar(&f.SameWork, "same-work", false, "the recordings are two runs of one job, so compare their time and not their shares")
	flags.Float64Var(&f.failAbove, "fail-above", 0, "exit with 1 if a row's share grew by more than `N` percentage points and by more than noise")
	percentFlag(flags, &f.drift, "drift", "count as noise that a share varies by this `PERCENT` of itself from run to run; 0 for sampling noise alone")
	flags.StringVar(&f.html, "html", "", "also write a page with a differential flame graph to `FILE`; without one, only that, to standard output")
	takesNextWord(flags, "html", standardStream)
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	flags.StringVarP(&f.Event, "event", "e", "", "compare this `EVENT` (default: the first that both recordings have)")
	f.percentage.add(flags)
	percentFlag(flags, &f.percentLimit, "percent-limit", "hide rows that are below this `PERCENT` and within noise (default 0.1 for text)")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print only the rows, without headings or notes")
	f.in.addForce(flags)
	f.in.symbols.add(flags)
	f.in.filter.add(flags, "dS") // in perf diff, -c and -C mean other things
	f.out.add(flags)
	excludes(cmd, "json", "csv")
	excludes(cmd, "by", "sort")
	_ = cmd.RegisterFlagCompletionFunc("by", // fails only for a flag that does not exist
		cobra.FixedCompletions([]string{"function", "program", "line", "object", "command"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// gate returns the limits that the flags set.
func (f *diffFlags) gate() (gate diff.Gate, err error) {
	gate.OnlyLevel = f.flags.Changed("by") || f.flags.Changed("sort")
	if f.flags.Changed("fail-above") {
		gate.FailAbove = &f.failAbove
	}
	if f.flags.Changed("fail-slower") {
		gate.FailSlower = &f.failSlower
	}
	if inRange := f.failAbove >= 0 && f.failAbove < 100; !inRange {
		return gate, fmt.Errorf("--fail-above takes percentage points, from 0 to under 100, not %g", f.failAbove)
	}
	return gate, nil
}

// paths returns the old and the new recording, once it is sure that the outputs will not harm them.
func (f *diffFlags) paths(cmd *cobra.Command, args []string) ([]string, error) {
	paths := []string{defaultRecording + ".old", defaultRecording}
	copy(paths[2-len(args):], args)
	file, gate := exportFile(f.html), firstGiven(f.flags, "fail-above", "fail-slower")
	switch {
	case file.isStdout() && (f.json || f.csv || isTerminal(f.std.out)) || file == "" && f.flags.Changed("html"):
		return nil, errors.New("--html needs a file to write to, as in --html diff.html")
	case gate != "" && len(args) == 1:
		return nil, fmt.Errorf("--%s needs both recordings, the old one first, or neither; alone, %s would be the new one", gate, args[0])
	}
	if file != "" {
		if err := file.checkFor(f.std, cmd, "html", paths); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(paths[0]); err != nil && len(args) < 2 {
		return nil, fmt.Errorf("there is no %s to compare with; name two recordings, the old one first", paths[0])
	}
	return paths, checkOneStdin(paths)
}

func (f *diffFlags) run(cmd *cobra.Command, args []string) error {
	level, known := diffLevel(f.by)
	if !known {
		return fmt.Errorf("diff compares by function, program, line, object or command, not by %q", f.by)
	}
	gate, err := f.gate()
	if err != nil {
		return err
	}
	paths, err := f.paths(cmd, args)
	if err != nil {
		return err
	}
	comparison, err := f.compare(paths)
	if err != nil {
		return err
	}
	view := comparison.View(level, gate)
	view.Color = f.std.useColor()
	view.Quiet = f.quiet
	view.PercentLimit = f.percentLimit
	// The gate's answer does not depend on whether anyone read the table to its end.
	if err := f.write(view); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	for _, note := range append(view.Notes, view.Outcome.Doubt) {
		if note != "" && !f.quiet {
			f.std.say(note)
		}
	}
	if err := view.Outcome.Err(); err != nil {
		return exitError{gateFailedStatus, err}
	}
	return view.Outcome.Blind
}

func (f *diffFlags) compare(paths []string) (*diff.Comparison, error) {
	f.Drift = f.drift / 100
	f.Relative = f.percentage.isRelative()
	unlessGiven(f.flags, &f.Relative, f.std.config.Relative, "percentage")
	f.in.path = paths[1]
	var sides [2]*diff.Side
	for i, path := range paths {
		r, err := f.in.openPath(path, f.Reading(f.html != ""))
		if err != nil {
			return nil, err
		}
		sides[i], err = f.Read(r.name, r.Session, r.filter, r.run)
		r.close()
		if err != nil {
			return nil, err
		}
	}
	if err := f.in.symbols.checkOneKernel(sides[0].Header, sides[1].Header); err != nil {
		return nil, err
	}
	return diff.Compare(sides[0], sides[1], f.Options)
}

func (f *diffFlags) write(view *diff.View) error {
	if file := exportFile(f.html); file != "" {
		err := file.write(f.std, func(w io.Writer) error { return page.WriteDiff(w, view) })
		if err != nil || file.isStdout() {
			return err
		}
	}
	switch {
	case f.json:
		return f.out.write(func(w io.Writer) error { return view.WriteJSON(w, f.std.indentJSON()) })
	case f.csv:
		return f.out.write(view.WriteCSV)
	case !f.flags.Changed("percent-limit"):
		view.PercentLimit = 0.1
	}
	return f.out.write(view.WriteText)
}

// unboundedPercent is a flag of 0 or more, with or without the sign.
type unboundedPercent float64

func (p *unboundedPercent) Type() string   { return "percent" }
func (p *unboundedPercent) String() string { return formatPercent(float64(*p)) }

func (p *unboundedPercent) Set(text string) error {
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if inRange := n >= 0 && n < math.MaxFloat64; err != nil || !inRange {
		return expected("a percentage of 0 or more")
	}
	*p = unboundedPercent(n)
	return nil
}
