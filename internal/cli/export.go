package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/app/page"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

func init() { register(newExportCommand) }

type exportFlags struct {
	std            *streams
	in             inputFlags
	stacks         stackFlags
	inputs         []string
	format, output string
	event          string
	quiet          bool
}

func newExportCommand(std *streams) *cobra.Command {
	f := exportFlags{std: std, in: inputFlags{std: std}}
	formats := append(slices.Clone(export.Builtin), page.Format())
	cmd := &cobra.Command{
		Use:   "export [FILE...]",
		Short: "Write a recording as a web page, or for pprof, Firefox or a flame graph tool",
		Long:  "Write one or more recordings, named with -i or as arguments, in another format:\n" + formats.Help(),
		Example: `  bpfprof export -o profile.html
  bpfprof export -i a.data -i b.data --prog my_prog -o both.pb.gz
  bpfprof export -o night.html /var/lib/bpfprof/agent.data.2026122503*
  bpfprof export --format folded | flamegraph.pl > flame.svg`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, path := range args { // as a shell's pattern gives them
				if err := cmd.Flags().Set("input", path); err != nil {
					return err
				}
			}
			return f.run(cmd, formats)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.inputs, "input", "i", nil, "read the recording or archive `FILE`; repeat it to merge several; - is standard input (default perf.data)")
	flags.StringVarP(&f.output, "output", "o", standardStream, "write to `FILE`; - is standard output")
	flags.StringVar(&f.format, "format", "", "write this `FORMAT`: "+formats.String()+" (default: by the output's extension)")
	flags.StringVarP(&f.event, "event", "e", "", "export only this `EVENT` (default: all for pprof and html, the first for the others)")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no notes")
	f.in.addForce(flags)
	f.in.symbols.add(flags)
	f.in.filter.add(flags, "cdSC")
	f.stacks.add(flags)
	f.stacks.addWall(flags)
	_ = cmd.RegisterFlagCompletionFunc("format", // fails only for a flag that does not exist
		cobra.FixedCompletions(formats.Names(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *exportFlags) run(cmd *cobra.Command, formats export.Formats) error {
	output := exportFile(f.output)
	if f.format == "" && output.isStdout() {
		return fmt.Errorf("name an output, such as -o profile.html, or give --format %v", formats)
	}
	format, err := formats.Choose(f.format, f.output)
	if err != nil {
		return err
	}
	if output.isStdout() && !format.Readable && isTerminal(f.std.out) {
		return fmt.Errorf("the %s format is not for a terminal; name a file with -o, or redirect the output", format.Name)
	}
	if len(f.inputs) == 0 {
		f.inputs = []string{f.in.resolvedPath()}
	} else {
		f.in.path = f.inputs[0] // a missing perf.data was asked for by name
	}
	if err := errors.Join(checkOneStdin(f.inputs), output.checkFor(f.std, cmd, "output", f.inputs)); err != nil {
		return err
	}
	job, err := f.read(format)
	if err != nil {
		return err
	}
	notes := job.AllNotes()
	if err := output.write(f.std, func(w io.Writer) error { return job.Write(w, f.output) }); err != nil || f.quiet {
		return err
	}
	if !output.isStdout() {
		notes = append(notes, fmt.Sprintf("wrote %s (%s, samples: %d)", f.output, format.Name, job.Samples()))
	}
	for _, note := range notes {
		f.std.say(note)
	}
	return nil
}

// read has one recording open at a time.
func (f *exportFlags) read(format *export.Format) (*export.Job, error) {
	var opts resolve.Options
	if err := f.stacks.apply(&opts); err != nil {
		return nil, err
	}
	job := export.NewJob(format, f.event, &opts)
	for _, path := range f.inputs {
		r, err := f.in.openPath(path, opts)
		if err != nil {
			return nil, err
		}
		err = job.Read(r.name, r.Session, r.filter, r.run)
		r.close()
		if err != nil {
			return nil, err
		}
		if err := f.in.symbols.checkOneKernel(job.Recordings[0].Header, r.Header()); err != nil {
			return nil, err
		}
	}
	return job, job.Choose()
}

func checkOneStdin(inputs []string) error {
	if i := slices.Index(inputs, standardStream); i >= 0 && slices.Contains(inputs[i+1:], standardStream) {
		return errors.New("only one recording can come from standard input")
	}
	return nil
}
