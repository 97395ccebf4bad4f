package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/app/page"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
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
	view  diff.Diff
	diff.Options

	by, html         string
	percentage       percentBase
	failAbove, drift float64
	json, csv        bool
}

func newDiffCommand(std *streams) *cobra.Command {
	f := diffFlags{std: std, in: inputFlags{std: std}, out: outputFlags{std: std}, drift: 100 * diff.DefaultDrift}
	cmd := &cobra.Command{
		Use:   "diff [[OLD] NEW]",
		Short: "Compare two recordings, and fail if something grew",
		Long: `Compare the share of each function, BPF program or source line in two recordings.
Code is matched across rebuilds, reboots and small edits, and a change that
sampling noise could explain is marked as such. As in perf, a single argument is
NEW. OLD defaults to perf.data.old, which record keeps, and NEW to perf.data.

--fail-above takes both recordings or neither. Unless --by is given, it watches
both functions and the lines of BPF programs. The exit status is 1 if it finds
a regression, 2 after an error, and 0 otherwise.`,
		Example: `  bpfprof diff old.data new.data
  bpfprof diff --fail-above 2 old.data new.data   # a gate for CI
  bpfprof diff old.data new.data --html diff.html`,
		Args:        cobra.MaximumNArgs(2),
		Annotations: map[string]string{errorStatusKey: "2"},
		RunE:        func(cmd *cobra.Command, args []string) error { return f.run(args, cmd.ErrOrStderr()) },
	}
	flags := cmd.Flags()
	f.flags = flags
	flags.StringVar(&f.by, "by", "function", "compare each `KIND` of row: function, program, line, object or command")
	flags.StringVarP(&f.by, "sort", "s", "function", "the same as --by, with report's `KEY`: sym, prog, srcline, dso or comm")
	flags.Float64Var(&f.failAbove, "fail-above", 0, "exit with 1 if a row grew by more than `N` percentage points and by more than noise")
	percentFlag(flags, &f.drift, "drift", "count as noise that a share varies by this `PERCENT` of itself from run to run; 0 for sampling noise alone")
	flags.StringVar(&f.html, "html", "", "also write a page with a differential flame graph to `FILE`; without one, only that, to standard output")
	takesNextWord(flags, "html", standardStream)
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	flags.StringVarP(&f.Event, "event", "e", "", "compare this `EVENT` (default: the first that both recordings have)")
	f.percentage.add(flags)
	percentFlag(flags, &f.view.PercentLimit, "percent-limit", "hide rows that are below this `PERCENT` and within noise (default 0.1 for text)")
	flags.BoolVarP(&f.view.Quiet, "quiet", "q", false, "print only the rows, without headings or notes")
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

func (f *diffFlags) check(paths []string) error {
	var known bool
	f.view.Level, known = diffLevel(f.by)
	f.Relative, f.Drift, f.view.Color = f.percentage.isRelative(), f.drift/100, f.std.useColor()
	if f.flags.Changed("fail-above") {
		f.view.FailAbove = &f.failAbove
	}
	if !f.flags.Changed("percent-limit") && !f.json && !f.csv {
		f.view.PercentLimit = 0.1
	}
	file := exportFile(f.html)
	switch {
	case !known:
		return fmt.Errorf("diff compares by function, program, line, object or command, not by %q", f.by)
	case !(f.failAbove >= 0 && f.failAbove < 100):
		return fmt.Errorf("--fail-above takes percentage points, from 0 to under 100, not %g", f.failAbove)
	case file.isStdout() && (f.json || f.csv || isTerminal(f.std.out)) || file == "" && f.flags.Changed("html"):
		return errors.New("--html needs a file to write to, as in --html diff.html")
	case file != "":
		return errors.Join(checkOneStdin(paths), file.check(f.std, paths))
	}
	return checkOneStdin(paths)
}

func (f *diffFlags) run(args []string, stderr io.Writer) error {
	paths := []string{defaultRecording + ".old", defaultRecording}
	copy(paths[2-len(args):], args)
	if err := f.check(paths); err != nil {
		return err
	}
	if f.view.FailAbove != nil && len(args) == 1 {
		return fmt.Errorf("--fail-above needs both recordings, the old one first, or neither; alone, %s would be the new one", args[0])
	}
	if _, err := os.Stat(paths[0]); err != nil && len(args) < 2 {
		return fmt.Errorf("there is no %s to compare with; name two recordings, the old one first", paths[0])
	}
	f.in.path = paths[1]
	var sides [2]*diff.Side
	for i, path := range paths {
		r, err := f.in.openPath(path, resolve.Options{
			NoStacks: f.html == "", BPFStacks: true, JoinCores: !perffile.NamesOneCore(f.Event), Inline: resolve.InlineNever,
		})
		if err != nil {
			return err
		}
		defer r.close() // source lines are looked up late
		side := diff.NewSide(r.name, r.Session, r.filter)
		if err := r.run(resolve.Handler{Sample: func(s *resolve.Sample) error { side.Add(s); return nil }}); err != nil {
			return err
		}
		side.Finish()
		side.Profile.Seal()
		sides[i] = side
	}
	err := f.in.symbols.checkOneKernel(sides[0].Header(), sides[1].Header())
	if err != nil {
		return err
	}
	if f.view.Comparison, err = diff.Compare(sides[0], sides[1], f.Options); err != nil {
		return err
	}
	f.view.Rows = f.view.Comparison.Rows(f.view.Level)
	f.view.Watched = f.view.Rows
	if f.view.FailAbove != nil && !f.flags.Changed("by") && !f.flags.Changed("sort") {
		// A slower loop hardly moves the share of a function that already took most of the time.
		f.view.Watched = append(f.view.BPFLineRows(), f.view.Rows...)
	}
	// The gate's answer does not depend on whether anyone read the table to its end.
	if err := f.write(); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	if !f.view.Quiet {
		for _, note := range f.view.Notes {
			say(stderr, note)
		}
	}
	return f.gate(stderr)
}

func (f *diffFlags) write() error {
	if file := exportFile(f.html); file != "" {
		first := f.view.Level
		if first == diff.ByObject || first == diff.ByCommand { // the page has no such tables
			first = diff.ByFunction
		}
		err := file.write(f.std, func(w io.Writer) error { return page.WriteDiff(w, f.view.Comparison, first) })
		if err != nil || file.isStdout() {
			return err
		}
	}
	render := f.view.Write
	if f.json {
		render = func(w io.Writer) error { return f.view.WriteJSON(w, f.std.indentJSON()) }
	} else if f.csv {
		render = f.view.WriteCSV
	}
	return f.out.write(render)
}

// gate returns the exit status of --fail-above, with the rows that caused it.
func (f *diffFlags) gate(stderr io.Writer) error {
	if f.view.FailAbove == nil {
		return nil
	}
	const listed = 10
	var failures []string
	var undecided *diff.Row
	for _, r := range f.view.Watched {
		if r.Fails(f.failAbove) {
			failures = append(failures, fmt.Sprintf("%v: %.2f%% to %.2f%% (%+.2f, noise ±%.2f)", r, r.Old.Percent, r.New.Percent, r.Change(), r.Noise))
		} else if undecided == nil && r.Change() > f.failAbove && r.Change() > r.Noise/2 {
			undecided = r
		}
	}
	if len(failures) > listed {
		failures = append(failures[:listed], fmt.Sprintf("and %d more", len(failures)-listed))
	}
	if len(failures) > 0 {
		return exitError{gateFailedStatus, fmt.Errorf("grew by more than --fail-above %g:\n%s", f.failAbove, strings.Join(failures, "\n"))}
	}
	if undecided != nil && !f.view.Quiet {
		say(stderr, fmt.Sprintf("%v grew by %.2f points, but noise could explain %.2f; to tell, record a steady load for longer, or lower --drift",
			undecided, undecided.Change(), undecided.Noise))
	}
	return nil
}
