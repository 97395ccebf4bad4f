package cli

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func init() { register(newEvlistCommand) }

type evlistFlags struct {
	input                     inputFlags
	verbose, frequency, group bool
}

func newEvlistCommand(std *streams) *cobra.Command {
	f := evlistFlags{input: inputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "evlist",
		Short: "List the events of a recording",
		Args:  noArguments,
		RunE:  func(*cobra.Command, []string) error { return f.run() },
	}
	flags := cmd.Flags()
	f.input.addInput(flags)
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show all of each event's attributes")
	flags.BoolVarP(&f.frequency, "freq", "F", false, "show the sampling frequency or period")
	flags.BoolVarP(&f.group, "group", "g", false, "show which events form a group")
	excludes(cmd, "group", "verbose", "freq")
	return cmd
}

func (f *evlistFlags) run() error {
	r, err := f.input.open(resolve.Options{})
	if err != nil {
		return err
	}
	defer r.close()
	sayHeaderNotes(r)
	w := bufio.NewWriter(f.input.std.out)
	for events := r.Header().Events; len(events) > 0; {
		e, size := events[0], 1
		line := e.Name
		switch {
		case f.group && e.GroupSize > 1:
			size = min(e.GroupSize, len(events))
			for _, member := range events[1:size] {
				line += "," + member.Name
			}
			line = e.GroupName + "{" + line + "}"
		case f.verbose:
			line += ": " + e.Attr.Describe(": ")
		case f.frequency && e.Attr.Flags&perffile.FlagFreq != 0:
			line += fmt.Sprintf(": sample_freq=%d", e.Attr.Period)
		case f.frequency:
			line += fmt.Sprintf(": sample_period=%d", e.Attr.Period)
		}
		w.WriteString(safetext.String(line) + "\n")
		events = events[size:]
	}
	return w.Flush()
}
