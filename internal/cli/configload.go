package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/cli/config"
)

// loadConfig returns the configuration of a command whose flags are parsed.
func loadConfig(cmd *cobra.Command) (config.Values, error) {
	// These must work while a file is broken.
	if slices.Contains([]string{"config", "version", "doctor", "help", "completion", cobra.ShellCompRequestCmd}, topCommand(cmd)) {
		return config.Values{}, nil
	}
	c, err := config.Load()
	if err != nil {
		return config.Values{}, fmt.Errorf("configuration: %w\nmend it, or set PERF_CONFIG=%s to do without", err, os.DevNull)
	}
	for _, note := range c.Notes {
		say(cmd.ErrOrStderr(), note)
	}
	if run := cmd.RunE; run != nil && len(c.Settings) > 0 {
		cmd.RunE = func(cmd *cobra.Command, args []string) error { return blameSetting(cmd, c, run(cmd, args)) }
	}
	return c.Values(topCommand(cmd))
}

// topCommand returns "prog" for "bpfprof prog list".
func topCommand(cmd *cobra.Command) string {
	for cmd.HasParent() && cmd.Parent().HasParent() {
		cmd = cmd.Parent()
	}
	return cmd.Name()
}

// blameSetting makes an error about a flag that was not given say which setting stood in for it.
func blameSetting(cmd *cobra.Command, c config.Config, err error) error {
	if err == nil || errors.As(err, &exitError{}) {
		return err
	}
	for _, key := range config.Keys() {
		s, set := c.Lookup(key.Name)
		standsIn := set && key.Flag != "" && key.Concerns(topCommand(cmd)) && !cmd.Flags().Changed(key.Flag)
		if standsIn && strings.Contains(err.Error(), "--"+key.Flag) {
			return fmt.Errorf("%w\n--%s comes from %s at %s", err, key.Flag, s.Key, s.Origin())
		}
	}
	return err
}

// unlessGiven takes a configured value, unless that is zero or the command line has one of the flags.
func unlessGiven[T comparable](flags *pflag.FlagSet, variable *T, configured T, names ...string) {
	var zero T
	if configured != zero && !slices.ContainsFunc(names, flags.Changed) {
		*variable = configured
	}
}

// offUnlessGiven is unlessGiven for a switch that is on by default.
func offUnlessGiven(flags *pflag.FlagSet, variable *bool, off bool, names ...string) {
	if off && !slices.ContainsFunc(names, flags.Changed) {
		*variable = false
	}
}
