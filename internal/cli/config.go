package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/cli/config"
)

func init() { register(newConfigCommand) }

type configFlags struct {
	list, user, system bool
}

func newConfigCommand(*streams) *cobra.Command {
	var f configFlags
	cmd := &cobra.Command{
		Use:   "config [KEY[=VALUE]]...",
		Short: "Show or change the defaults in ~/.perfconfig",
		Long: `Shows each setting, its value and where that came from. With arguments it shows
or sets those keys. The files are perf's: /etc/perfconfig and then ~/.perfconfig,
or $PERF_CONFIG alone. A flag on the command line wins over all of them.`,
		Example: `  bpfprof config
  bpfprof config report.children=false call-graph.record-mode=dwarf`,
		RunE: f.run,
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			for _, key := range config.Keys() {
				names = append(names, key.Name)
			}
			return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		},
	}
	cmd.Flags().BoolVarP(&f.list, "list", "l", false, "print what the files set, as KEY=VALUE")
	cmd.Flags().BoolVar(&f.user, "user", false, "use only ~/.perfconfig")
	cmd.Flags().BoolVar(&f.system, "system", false, "use only "+config.SystemFile)
	excludes(cmd, "user", "system")
	return cmd
}

func (f *configFlags) run(cmd *cobra.Command, args []string) error {
	if f.list && len(args) > 0 {
		return errors.New("--list takes no keys")
	}
	file := config.UserFile()
	if f.system {
		file = config.SystemFile
	}
	var asked []string
	for _, arg := range args {
		if name, value, assigns := strings.Cut(arg, "="); !assigns {
			asked = append(asked, name)
		} else if err := setConfig(cmd, file, name, value); err != nil {
			return err
		}
	}
	if len(args) > 0 && len(asked) == 0 {
		return nil
	}

	load := config.Load
	if f.user || f.system {
		load = func() (config.Config, error) { return config.LoadFiles(file) }
	}
	c, err := load()
	if err != nil {
		return err
	}
	for _, note := range c.Notes {
		say(cmd.ErrOrStderr(), note)
	}
	if f.list {
		for _, s := range c.Settings {
			asked = append(asked, s.Key)
		}
	} else if len(asked) == 0 {
		return writeConfigTable(cmd.OutOrStdout(), c)
	}
	return writeConfigValues(cmd.OutOrStdout(), c, asked)
}

func setConfig(cmd *cobra.Command, file, name, value string) error {
	if file == "" {
		return errors.New("there is no file to write: set HOME or PERF_CONFIG")
	}
	key, known := config.FindKey(name)
	if !known {
		if err := config.Set(file, name, value); err != nil {
			return err
		}
		say(cmd.ErrOrStderr(), name+" is saved, but has no meaning to bpfprof")
		return nil
	}
	if err := key.Check(value); err != nil {
		return fmt.Errorf("%s=%s: %w", name, value, err)
	}
	return config.Set(file, key.Name, value)
}

func writeConfigValues(w io.Writer, c config.Config, names []string) error {
	for _, name := range names {
		key, known := config.FindKey(name)
		value := key.Default
		if s, set := c.Lookup(name); set {
			value = s.Value
		} else if !known {
			return fmt.Errorf("%s is not set, and has no meaning to bpfprof; 'bpfprof config' lists the keys", name)
		}
		if known {
			name = key.Name
		}
		if _, err := fmt.Fprintln(w, safetext.String(name+"="+value)); err != nil {
			return err
		}
	}
	return nil
}

// writeConfigTable also returns the values that a command would refuse.
func writeConfigTable(w io.Writer, c config.Config) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(name, value, origin string) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", safetext.String(name), safetext.String(value), safetext.String(origin))
	}
	row("Key", "Value", "From")
	var bad []error
	for _, key := range config.Keys() {
		if s, set := c.Lookup(key.Name); set {
			row(key.Name, s.Value, s.Origin())
			bad = append(bad, key.CheckSetting(s))
		} else if !strings.HasPrefix(key.Name, "pager.") || key.Name == "pager.report" {
			row(key.Name, key.Default, "default")
		}
	}
	for _, s := range c.Settings {
		if _, known := config.FindKey(s.Key); !known {
			row(s.Key, s.Value, s.Origin()+" (no meaning to bpfprof)")
		}
	}
	return errors.Join(append(bad, table.Flush())...)
}
