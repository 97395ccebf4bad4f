package cli

import (
	"errors"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/view/stat"
)

func init() { register(newStatCommand) }

func newStatCommand(std *streams) *cobra.Command {
	var flags statFlags
	cmd := &cobra.Command{
		Use:   "stat [flags] [-- COMMAND [ARG...]]",
		Short: "Count events exactly, or time every run of BPF programs",
		Long: `Stat counts events for a command, for processes or for CPUs, and prints them on
standard error in perf's layouts. With no target the whole machine is counted.
With a target and a command, the command only sets the duration. The command's
exit status is passed on.

With -b it times every run of BPF programs instead, and shows the percentiles
and a histogram. -e then counts events inside those programs.`,
		Example: `  bpfprof stat -- make
  bpfprof stat -r 10 -e cycles,instructions -- ./my-app
  bpfprof stat -a -I 1000 -x, -e context-switches
  bpfprof stat -b my_prog -e cycles -- sleep 10
  bpfprof stat -b all --json -- ./my-bpf-app`,
		RunE: func(cmd *cobra.Command, args []string) error { return runStat(std, cmd, &flags, args) },
	}
	flags.addTo(cmd.Flags())
	excludes(cmd, "bpf-prog", "pid", "tid", "cpu", "cgroup", "for-each-cgroup", "no-aggr", "no-inherit", "repeat", "null", "all-user")
	excludes(cmd, "null", "event", "detailed")
	excludes(cmd, "field-separator", "json-output", "json", "big-num")
	excludes(cmd, "interval-print", "repeat", "timeout")
	excludes(cmd, "all-user", "all-kernel")
	excludes(cmd, "cgroup", "for-each-cgroup")
	excludes(cmd, "output", "log-fd")
	excludes(cmd, "all-cpus", "pid", "tid")
	excludes(cmd, "cpu", "pid", "tid") // time on other CPUs would pass for multiplexing
	runsWorkload(cmd)
	return cmd
}

func runStat(std *streams, cmd *cobra.Command, flags *statFlags, args []string) error {
	options, err := flags.options(cmd.Flags(), args)
	if err != nil {
		return err
	}
	output, err := flags.openOutput(std, options.Format)
	if err != nil {
		return err
	}
	commandOutput := std.out
	if output.file == std.out {
		commandOutput = std.err
	}
	if len(args) > 0 {
		options.NewCommand = func() *exec.Cmd { return newRecordedCommand(std, args, commandOutput) }
	} else if options.Interval == 0 && options.Timeout == 0 && isTerminal(std.err) {
		std.say("counting; press Ctrl-C to stop")
	}
	options.Out = output
	options.Indent = isTerminal(output.file)
	options.Notify = std.say
	options.Signals = catchRecordSignals(false)
	status, err := stat.Run(options)
	switch {
	case err != nil && !errors.Is(err, syscall.EPIPE):
		return err
	case status != 0:
		return exitError{status: status}
	}
	return nil
}
