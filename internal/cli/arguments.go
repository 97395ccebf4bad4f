package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// noArguments is cobra.NoArgs, which would call the word an unknown command.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument such as %q; see '%s --help'", cmd.Name(), args[0], cmd.CommandPath())
	}
	return nil
}

// checkHelpArguments makes cobra's own commands fail on a word that they do not know.
func checkHelpArguments(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	subcommand(root, "help").Args = func(_ *cobra.Command, args []string) error {
		cmd := root
		for _, name := range args {
			sub := subcommand(cmd, name)
			if sub == nil {
				return cmp.Or(lackedCommand(cmd, name), fmt.Errorf("%s has no command %q; see '%[1]s --help'", cmd.CommandPath(), name))
			}
			cmd = sub
		}
		return nil
	}
	root.InitDefaultCompletionCmd()
	completion := subcommand(root, "completion")
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("there are completions for bash, fish, powershell and zsh, not for %q", args[0])
		}
		return cmd.Help()
	}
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

// isRecording reports whether -i could take a path.
func isRecording(path string) bool {
	content, _ := archive.IdentifyFile(path) // what cannot be read is none
	return content != archive.OtherContent
}
