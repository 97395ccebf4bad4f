package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/archive"
	"github.com/bpfprof/bpfprof/internal/regfile"
)

// noArguments is cobra.NoArgs, which would call the word an unknown command.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument such as %q; see '%s --help'", cmd.Name(), args[0], cmd.CommandPath())
	}
	return nil
}

// explainStrayRecording replaces the error of a command that was given its recording without -i.
func explainStrayRecording(cmd *cobra.Command, err error) error {
	flags := cmd.Flags()
	if err == nil || flags.Lookup("input") == nil || flags.Changed("input") || cmd.Name() == "archive" {
		return err
	}
	for _, arg := range flags.Args() {
		if isRecording(arg) {
			return fmt.Errorf("%s is a recording; name it with -i, as in '%s -i %[1]s'", arg, cmd.CommandPath())
		}
	}
	return err
}

func isRecording(path string) bool {
	file, err := regfile.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic, _ := io.ReadAll(io.LimitReader(file, 8))
	return string(magic) == "PERFILE2" || archive.IsBundle(path)
}
