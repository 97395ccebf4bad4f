package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/source/archive"
	"github.com/bpfprof/bpfprof/internal/view/bench"
)

func init() { register(newBenchCommand) }

type benchFlags struct {
	std *streams
	out outputFlags
	bench.Options

	duration, failSlower string
	json, csv            bool
}

func newBenchCommand(std *streams) *cobra.Command {
	f := benchFlags{std: std, out: outputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "bench OLD.o [NEW.o]",
		Short: "Time the programs of a BPF object, or compare two builds",
		Long: `Load BPF objects privately, run their programs on a packet with BPF_PROG_TEST_RUN,
and print the nanoseconds of a run, the return values, the hottest lines and the
verifier's figures. Nothing is attached or pinned. Every run sees the original
packet, while maps keep their state between runs.

With two objects, programs of the same name are compared. The exit status is 1
if --fail-slower finds a regression, 2 after an error, and 0 otherwise.`,
		Example: `  sudo bpfprof bench filter.bpf.o
  sudo bpfprof bench old.o new.o --fail-slower 1   # a gate for CI
  sudo bpfprof bench lb.o --pcap traffic.pcap --map backends=backends.json --set debug=0`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return errors.New("bench takes one BPF object, or an old and a new one, as in 'bpfprof bench old.o new.o'")
			}
			return nil
		},
		Annotations: map[string]string{errorStatusKey: "2"},
		RunE:        f.run,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.Programs, "prog", nil, "only the programs of this `NAME`; may be a list, and repeated (default: all)")
	flags.StringVar(&f.Data, "data", "", "run on the raw packet in `FILE`, from its Ethernet header on (default: a small UDP packet)")
	flags.StringVar(&f.Capture, "pcap", "", "run on each packet of the pcap or pcapng `FILE` in turn")
	flags.StringVar(&f.Context, "ctx", "", "give programs the raw context in `FILE`, such as a struct __sk_buff")
	flags.StringArrayVar(&f.Maps, "map", nil, "fill a map from `NAME=FILE`, with entries as 'bpftool map dump' prints them; may be repeated")
	flags.StringArrayVar(&f.Variables, "set", nil, "set a global or a constant by `NAME=VALUE`, or those in @FILE; may be repeated")
	flags.StringVar(&f.duration, "duration", "", "take about this `TIME` in all, such as 10s (default 2s for each object)")
	flags.IntVar(&f.CPU, "cpu", 0, "run on CPU `N` (default: the first that is allowed)")
	flags.StringVarP(&f.Recording, "output", "o", "", "keep the samples as a recording in `FILE`, for annotate and export")
	flags.StringVar(&f.failSlower, "fail-slower", "", "exit with 1 if a program is surely more than `PCT` percent slower")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	f.out.add(flags)
	excludes(cmd, "json", "csv")
	excludes(cmd, "data", "pcap")
	return cmd
}

// settle checks the flags and completes the options. It returns the gate's limit, or nil.
func (f *benchFlags) settle(cmd *cobra.Command) (*float64, error) {
	flags := cmd.Flags()
	for _, name := range []string{"data", "pcap", "ctx", "output", "duration", "fail-slower"} {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" {
			return nil, fmt.Errorf("--%s needs a value", name)
		}
	}
	if !flags.Changed("cpu") {
		f.CPU = -1
	} else if f.CPU < 0 {
		return nil, fmt.Errorf("--cpu takes the number of a CPU, not %d", f.CPU)
	}
	if f.duration != "" {
		f.Duration = cmp.Or(parseDuration(f.duration), parseDuration(f.duration+"s")) // a bare number is seconds
		if f.Duration <= 0 {
			return nil, fmt.Errorf("--duration takes a time such as 10s or 500ms, not %q", f.duration)
		}
	}
	if err := f.checkRecording(cmd); err != nil {
		return nil, err
	}
	if f.failSlower == "" {
		return nil, nil
	}
	limit, err := strconv.ParseFloat(strings.TrimSuffix(f.failSlower, "%"), 64)
	if inRange := limit >= 0 && !math.IsInf(limit, 0); err != nil || !inRange {
		return nil, fmt.Errorf("--fail-slower takes a percentage of 0 or more, not %q", f.failSlower)
	}
	if len(f.Objects) < 2 {
		return nil, errors.New("--fail-slower needs two objects, the old one first")
	}
	return &limit, nil
}

func (f *benchFlags) checkRecording(cmd *cobra.Command) error {
	if f.Recording == "" {
		return nil
	}
	if f.Recording == standardStream {
		return errors.New("-o needs a file name; standard output has the results")
	}
	inputs := inputsOf(cmd, "output", nil)
	for _, path := range f.Inputs() {
		inputs = append(inputs, namedInput{path, "an input of bench"})
	}
	return checkOutput(f.std, f.Recording, archive.RecordingContent, inputs)
}

func (f *benchFlags) run(cmd *cobra.Command, args []string) error {
	f.Objects = args
	f.Version = version()
	f.Cmdline = os.Args
	limit, err := f.settle(cmd)
	if err != nil {
		return err
	}
	result, err := f.measure()
	if err != nil {
		return err
	}
	// The gate's answer does not depend on whether anyone read the results to their end.
	if err := f.out.write(func(w io.Writer) error { return f.write(w, result) }); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	if f.json || f.csv {
		for _, warning := range result.Warnings() {
			f.std.say("warning: " + warning)
		}
	}
	for _, note := range result.Notes {
		f.std.say(note)
	}
	if limit == nil {
		return nil
	}
	failures, notes, err := result.Gate(*limit)
	for _, note := range notes {
		f.std.say(note)
	}
	if len(failures) > 0 {
		return exitError{1, fmt.Errorf("slower by more than --fail-slower %g:\n%s", *limit, strings.Join(failures, "\n"))}
	}
	return err
}

func (f *benchFlags) measure() (*bench.Result, error) {
	if !isTerminal(f.std.err) {
		return bench.Measure(f.Options)
	}
	var next time.Time
	f.Progress = func(done float64) {
		const width = 40
		if time.Now().After(next) {
			fmt.Fprintf(f.std.err, "\rTiming [%-*s] %3.0f%%", width, strings.Repeat("=", int(done*width)), 100*done)
			next = time.Now().Add(progressInterval)
		}
	}
	defer fmt.Fprint(f.std.err, "\r\x1b[K")
	return bench.Measure(f.Options)
}

func (f *benchFlags) write(w io.Writer, result *bench.Result) error {
	switch {
	case f.json:
		return result.WriteJSON(w, f.std.indentJSON())
	case f.csv:
		return result.WriteCSV(w)
	}
	return result.WriteText(w, f.std.useColor())
}
