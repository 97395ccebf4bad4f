package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// isGiven reports whether the command line has a flag, other than to turn it off.
func isGiven(flags *pflag.FlagSet, name string) bool {
	flag := flags.Lookup(name)
	return flag.Changed && (flag.Value.Type() != "bool" || flag.Value.String() == "true")
}

// firstGiven returns the first of some flags that is given, or "".
func firstGiven(flags *pflag.FlagSet, names ...string) string {
	for _, name := range names {
		if isGiven(flags, name) {
			return name
		}
	}
	return ""
}

// excludes makes cmd refuse a flag together with any of the others.
func excludes(cmd *cobra.Command, name string, others ...string) {
	earlier := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if other := firstGiven(cmd.Flags(), others...); other != "" && isGiven(cmd.Flags(), name) {
			return fmt.Errorf("--%s and --%s exclude each other", name, other)
		}
		if earlier == nil {
			return nil
		}
		return earlier(cmd, args)
	}
}

// atMostOneOf makes cmd refuse any two of some flags.
func atMostOneOf(cmd *cobra.Command, names ...string) {
	for i, name := range names {
		excludes(cmd, name, names[i+1:]...)
	}
}
