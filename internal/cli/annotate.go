package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/view/annotate"
)

func init() { register(newAnnotateCommand) }

func newAnnotateCommand(std *streams) *cobra.Command {
	flags := annotateFlags{std: std, in: inputFlags{std: std}, out: outputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "annotate [flags] [SYMBOL]",
		Short: "Show the source lines and instructions that took the time",
		Long: `Show code with its share of the samples: source lines, BPF bytecode and machine
instructions. For BPF code everything comes from the recording, so the program
may be long gone. With call stacks, time in helpers and subprograms is charged
to the line that called them.

SYMBOL is a BPF program's name, id or tag, which shows all its functions; a BPF
function's name; or a user or kernel function. Without it, the hottest BPF
program is shown, or the hottest function if there is none.`,
		Example: `  bpfprof annotate
  bpfprof annotate my_prog --show source
  bpfprof annotate 412 --bpf-object my.bpf.o --source-dir src
  bpfprof annotate -M intel --full memcpy`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runAnnotate(cmd.ErrOrStderr(), &flags, args) },
	}
	flags.addTo(cmd.Flags())
	atMostOneOf(cmd, "show-nr-samples", "show-total-period", "percent-type")
	excludes(cmd, "tui", "stdio", "stdio2", "stdio-color", "json")
	excludes(cmd, "json", "percent-type", "stdio-color")
	return cmd
}

// annotation is what the flags ask for.
type annotation struct {
	request annotate.Request
}

func runAnnotate(stderr io.Writer, flags *annotateFlags, args []string) error {
	a, err := flags.annotation(args)
	if err != nil {
		return err
	}
	if browse, err := useBrowser(flags.std, flags.flags, flags.stdio || flags.json || isGiven(flags.flags, "stdio-color")); err != nil {
		return err
	} else if browse {
		return browseAnnotation(flags, a)
	}
	r, err := flags.in.open(a.request.SessionOptions())
	if err != nil {
		return err
	}
	defer r.close()
	if flags.quiet {
		stderr = io.Discard
	}
	result, err := annotate.Read(r.forAnnotate(), a.request)
	for _, note := range result.Notes() {
		say(stderr, note)
	}
	if err != nil {
		return err
	}
	for _, reason := range result.Skipped {
		say(stderr, reason.Error())
	}
	if flags.json {
		return writeJSON(&flags.out, result.JSON())
	}
	return flags.out.write(result.WriteText)
}

func (r *recording) forAnnotate() annotate.Recording {
	return annotate.Recording{Session: r.Session, Run: r.run, WhyNoSamples: r.whyNoSamples}
}
