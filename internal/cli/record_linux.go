package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
)

func init() { register(newRecordCommand) }

func newRecordCommand(std *streams) *cobra.Command {
	var flags recordFlags
	cmd := &cobra.Command{
		Use:   "record [flags] [-- COMMAND [ARG...]]",
		Short: "Sample a command, processes or the whole machine into a recording",
		Long: `Record samples into perf.data, together with the code, source lines and names of
every BPF program that runs meanwhile and the kernel symbols that the samples use.

With no target the whole machine is recorded. With a target and a command, the
command only sets the duration. The file is valid at every moment, and the
command's exit status is passed on.`,
		Example: `  bpfprof record -g -- ./my-bpf-app
  bpfprof record -a -g -- sleep 10
  bpfprof record -p 1234 --call-graph dwarf
  bpfprof record --off-cpu -- ./my-server
  bpfprof record -a -o - -- sleep 5 | ssh laptop bpfprof annotate -i -`,
		RunE: func(cmd *cobra.Command, args []string) error { return runRecord(std, cmd, &flags, args) },
	}
	flags.addTo(cmd.Flags())
	excludes(cmd, "all-user", "all-kernel")
	excludes(cmd, "user-callchains", "kernel-callchains")
	excludes(cmd, "branch-any", "branch-filter")
	runsWorkload(cmd)
	return cmd
}

func runRecord(std *streams, cmd *cobra.Command, flags *recordFlags, args []string) error {
	options, err := flags.options(cmd.Flags(), &std.config)
	if err != nil {
		return err
	}
	tell := func(text string) { std.say(text) }
	progress := cmd.ErrOrStderr()
	if flags.quiet {
		tell, progress = func(string) {}, io.Discard
	}
	options.Notify, options.Version, options.Cmdline = tell, "bpfprof "+version(), os.Args
	options.Rotation.Finished = func(path string) { fmt.Fprintf(progress, "[ bpfprof record: Dump %s ]\n", path) }

	stream, err := openRecordStream(std, flags.output)
	if err != nil {
		return err
	}
	workloadOutput := std.out
	if stream == nil {
		options.File = flags.output
	} else if options.Stream = stream; stream == std.out {
		workloadOutput = std.err
	}
	if len(args) > 0 {
		options.Target.Command = newRecordedCommand(std, args, workloadOutput)
	}

	var control *recorder.Control
	if flags.control != "" {
		if control, err = recorder.OpenControl(flags.control); err != nil {
			return fmt.Errorf("--control: %w", err)
		}
	}

	signals := catchRecordSignals(options.Rotation.Enabled)
	rec, err := recorder.Start(options)
	if err != nil {
		return err
	}
	keepHeapWithin(25) // only now, so as not to slow the start
	calmRuntimeMonitor()
	if control != nil {
		go control.Serve(rec, tell)
	}
	if flags.verbose > 0 {
		tell("recording " + strings.Join(rec.EventNames(), ", "))
	}
	if len(args) == 0 && isTerminal(std.err) {
		tell("recording; press Ctrl-C to stop")
	}
	interrupted, err := awaitRecording(rec, signals)
	stats := rec.Stats()
	for _, loss := range stats.Losses() {
		tell(loss)
	}
	if options.MaxSize > 0 && stats.Bytes >= uint64(options.MaxSize) {
		tell(fmt.Sprintf("stopped at the size limit of %s", flags.maxSize))
	}
	if err == nil {
		fmt.Fprintln(progress, recordSummary(stats, flags.output, options.Rotation.Enabled))
	}
	status := recorder.EndCommand(options.Target.Command, rec.CommandDone(), signals, interrupted)
	switch {
	case errors.Is(err, syscall.EPIPE): // unlike a report, a recording cannot be had again
		return errors.New("the reader closed the pipe, so the recording stopped early")
	case err != nil && options.File != "":
		return fmt.Errorf("%w; what was written before that can be read", err)
	case err != nil || status == 0:
		return err
	}
	return exitError{status: status}
}

// openRecordStream returns the output if that can only take pipe format, and nil for a file.
func openRecordStream(std *streams, path string) (*os.File, error) {
	info, err := os.Stat(path)
	stdout, stdoutErr := std.out.Stat()
	switch {
	case path == "-" || err == nil && stdoutErr == nil && strings.HasPrefix(path, "/dev/") && path != os.DevNull && os.SameFile(info, stdout):
		if isTerminal(std.out) {
			return nil, errors.New("a recording is binary, and standard output is a terminal: pipe it somewhere, or use -o FILE")
		}
		return std.out, nil
	case path == "":
		return nil, errors.New("-o needs a file name, or - for standard output")
	}
	return files.OpenStream(path)
}

// awaitRecording stops the recording at the first signal. It gives up waiting
// for a stuck output at a later one, if that is not merely an echo: timeout(1)
// and terminals deliver a signal both to the process and to its group.
func awaitRecording(rec *recorder.Recorder, signals <-chan os.Signal) (interrupted bool, err error) {
	var stopped time.Time
	for {
		select {
		case <-rec.Done():
			return !stopped.IsZero(), rec.Wait()
		case received := <-signals:
			switch {
			case received == syscall.SIGUSR2:
				rec.Rotate()
			case stopped.IsZero():
				stopped = time.Now()
				rec.Stop()
			case time.Since(stopped) > 3*time.Second:
				return true, errors.New("interrupted again before the recording was finished")
			}
		}
	}
}

func recordSummary(stats recorder.Stats, output string, rotated bool) string {
	if rotated {
		output += ".<timestamp>"
	}
	summary := fmt.Sprintf("[ bpfprof record: Captured and wrote %.3f MB %s (%d samples) ]", float64(stats.Bytes)/(1<<20), output, stats.Samples)
	if stats.Programs > 0 {
		summary = fmt.Sprintf("[ bpfprof record: BPF programs saved: %d ]\n%s", stats.Programs, summary)
	}
	return summary
}
