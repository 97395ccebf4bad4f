package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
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

// annotation is a request, with the recording that it is for.
type annotation struct {
	recording *recording
	request   annotate.Request
	objects   bpfObjects

	builder  listing.Builder
	options  annotate.Options
	listings []eventListing
	observe  func(*resolve.Sample) // if set, sees each sample that read counts
}

// eventListing is a listing with the samples that it was made from.
type eventListing struct {
	*listing.Listing
	event *perffile.Event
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
	r.UseBPFObjects(a.objects)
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

// read reads the recording and makes the listings. It returns the matches that cannot be shown.
func (a *annotation) read(string, bool) (skipped []error, err error) {
	a.recording.UseBPFObjects(a.objects)
	a.request.Observe = a.observe
	result, err := annotate.Read(a.recording.forAnnotate(), a.request)
	for _, l := range result.Listings {
		a.listings = append(a.listings, eventListing{l.Listing, l.Event})
	}
	return result.Skipped, err
}
