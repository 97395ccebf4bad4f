package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/app/page"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

func init() { register(newExportCommand) }

type exportFormat string

const (
	formatPprof   exportFormat = "pprof"
	formatFolded  exportFormat = "folded"
	formatFirefox exportFormat = "firefox"
	formatHTML    exportFormat = "html"

	exportFormatNames = "pprof, folded, firefox or html"
)

// exportExtensions may each be followed by .gz.
var exportExtensions = map[exportFormat][]string{
	formatPprof:   {".pprof", ".pb", ".prof"},
	formatFolded:  {".folded", ".collapsed", ".txt"},
	formatFirefox: {".json"},
	formatHTML:    {".html", ".htm"},
}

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
	cmd := &cobra.Command{
		Use:   "export [FILE...]",
		Short: "Write a recording as a web page, or for pprof, Firefox or a flame graph tool",
		Long: `Write one or more recordings, named with -i or as arguments, in another format:

  html     one page with a flame graph, a timeline and annotated BPF source (.html)
  pprof    for go tool pprof and profile stores (.pb.gz, .pprof)
  folded   a line for each stack, for flame graph tools (.folded, .txt)
  firefox  for profiler.firefox.com (.json, .json.gz)`,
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
			return f.run(cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.inputs, "input", "i", nil, "read the recording or archive `FILE`; repeat it to merge several; - is standard input (default perf.data)")
	flags.StringVarP(&f.output, "output", "o", standardStream, "write to `FILE`; - is standard output")
	flags.StringVar(&f.format, "format", "", "write this `FORMAT`: "+exportFormatNames+" (default: by the output's extension)")
	flags.StringVarP(&f.event, "event", "e", "", "export only this `EVENT` (default: all for pprof and html, the first for the others)")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print no notes")
	f.in.addForce(flags)
	f.in.symbols.add(flags)
	f.in.filter.add(flags, "cdSC")
	f.stacks.add(flags)
	_ = cmd.RegisterFlagCompletionFunc("format", // fails only for a flag that does not exist
		cobra.FixedCompletions([]string{"html", "pprof", "folded", "firefox"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (f *exportFlags) chooseFormat() (exportFormat, error) {
	if format := exportFormat(f.format); exportExtensions[format] != nil {
		return format, nil
	} else if format != "" {
		return "", fmt.Errorf("--format is %s, not %q", exportFormatNames, format)
	}
	name := strings.TrimSuffix(strings.ToLower(f.output), ".gz")
	for format, extensions := range exportExtensions {
		if slices.ContainsFunc(extensions, func(e string) bool { return strings.HasSuffix(name, e) }) {
			return format, nil
		}
	}
	if exportFile(f.output).isStdout() {
		return "", errors.New("name an output, such as -o profile.html, or give --format " + exportFormatNames)
	}
	return "", fmt.Errorf("the name %s implies no format; end it in .html, .pb.gz, .folded or .json, or give --format %s", f.output, exportFormatNames)
}

func (f *exportFlags) run(stderr io.Writer) error {
	format, err := f.chooseFormat()
	if err != nil {
		return err
	}
	output := exportFile(f.output)
	if output.isStdout() && format != formatFolded && isTerminal(f.std.out) {
		return fmt.Errorf("the %s format is not for a terminal; name a file with -o, or redirect the output", format)
	}
	if len(f.inputs) == 0 {
		f.inputs = []string{f.in.resolvedPath()}
	} else {
		f.in.path = f.inputs[0] // a missing perf.data was asked for by name
	}
	if err := errors.Join(checkOneStdin(f.inputs), output.check(f.std, f.inputs)); err != nil {
		return err
	}
	job := exportJob{format: format}
	defer job.close()
	if err := job.read(f); err != nil {
		return err
	}
	notes := job.profile.Notes()
	events, err := job.chooseEvents(f.event)
	if err != nil {
		return err
	}
	if len(events) > 1 && (format == formatFolded || format == formatFirefox) {
		events = events[:1]
		notes = append(notes, fmt.Sprintf("the %s format holds one event, so this is %s; choose among %s with --event", format, events[0].Name, job.profile.EventNames()))
	}
	render := func(w io.Writer) error { return job.write(w, events) }
	if strings.HasSuffix(strings.ToLower(f.output), ".gz") && format != formatPprof { // which always is
		render = compressed(render)
	}
	if err := output.write(f.std, render); err != nil || f.quiet {
		return err
	}
	if !output.isStdout() {
		var samples uint64
		for _, e := range events {
			samples += e.Samples
		}
		notes = append(notes, fmt.Sprintf("wrote %s (%s, samples: %d)", f.output, format, samples))
	}
	for _, note := range notes {
		say(stderr, note)
	}
	return nil
}

func checkOneStdin(inputs []string) error {
	if i := slices.Index(inputs, standardStream); i >= 0 && slices.Contains(inputs[i+1:], standardStream) {
		return errors.New("only one recording can come from standard input")
	}
	return nil
}

func compressed(render func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		zip := gzip.NewWriter(w)
		if err := render(zip); err != nil {
			return err
		}
		return zip.Close()
	}
}

// exportJob holds the recordings, which stay open since source lines are looked up late.
type exportJob struct {
	format     exportFormat
	profile    export.Profile
	annotator  page.Annotator
	recordings []*recording
	inlines    bool
}

func (j *exportJob) read(f *exportFlags) error {
	var opts resolve.Options
	if err := f.stacks.apply(&opts); err != nil {
		return err
	}
	opts.JoinCores = !perffile.NamesOneCore(f.event)
	if j.format == formatPprof {
		j.inlines, opts.Inline = opts.Inline != resolve.InlineNever, resolve.InlineNever
	} else {
		j.profile.Detail, j.profile.Timed = export.ByFunction, j.format != formatFolded
	}
	for _, path := range f.inputs {
		r, err := f.in.openPath(path, opts)
		if err != nil {
			return err
		}
		j.recordings = append(j.recordings, r)
		if err := f.in.symbols.checkOneKernel(j.recordings[0].Header(), r.Header()); err != nil {
			return err
		}
		part := j.profile.Begin(r.name, r.Session, r.filter)
		err = r.run(resolve.Handler{Sample: func(s *resolve.Sample) error {
			if event := part.Add(s); j.format == formatHTML {
				j.annotator.Add(part, event, s)
			}
			return nil
		}})
		if err != nil {
			return err
		}
		part.Finish()
	}
	j.profile.Seal()
	return nil
}

func (j *exportJob) chooseEvents(name string) ([]*export.Event, error) {
	p := &j.profile
	switch {
	case len(p.Events) == 0 && slices.ContainsFunc(j.recordings, func(r *recording) bool { return r.Reader().Counts()[perffile.RecordSample] > 0 }):
		return nil, errors.New("no sample passes the filters, so there is nothing to export")
	case len(p.Events) == 0:
		return nil, errors.New("there are no samples to export")
	case name == "":
		return p.Events, nil
	case p.FindEvent(name) == nil:
		return nil, fmt.Errorf("there are no samples of %s, only of %s", name, p.EventNames())
	}
	return []*export.Event{p.FindEvent(name)}, nil
}

func (j *exportJob) write(w io.Writer, events []*export.Event) error {
	switch j.format {
	case formatPprof:
		return j.profile.WritePprof(w, events, j.inlines)
	case formatFolded:
		return j.profile.WriteFolded(w, events[0])
	case formatFirefox:
		return j.profile.WriteFirefox(w, events[0])
	}
	return page.WriteProfile(w, &j.profile, events, &j.annotator)
}

func (j *exportJob) close() {
	for _, r := range j.recordings {
		r.close()
	}
}
