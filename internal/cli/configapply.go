package cli

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/cli/config"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

// flagDefaults changes the defaults of a command's flags after they were parsed.
type flagDefaults struct {
	flags *pflag.FlagSet
	set   []string // the flags that a key has set
}

// applyConfig gives cmd the defaults in the configuration files.
func applyConfig(cmd *cobra.Command, c config.Config) error {
	if len(c.Settings) == 0 {
		return nil
	}
	d := flagDefaults{flags: cmd.Flags()}
	for _, key := range configKeys() {
		if key.command != "" && key.command != topCommand(cmd) || key.flag != "" && d.flags.Lookup(key.flag) == nil {
			continue
		}
		s, set, err := key.lookup(c)
		if err != nil {
			return err
		} else if !set {
			continue
		}
		if err := key.apply(&d, key, s.Value); err != nil {
			return fmt.Errorf("%s: %s: %w", s.Origin(), key.name, err)
		}
	}
	return nil
}

// decided reports whether the command line or an earlier key has set a flag.
func (d *flagDefaults) decided(flag string) bool {
	return d.flags.Changed(flag) || slices.Contains(d.set, flag)
}

func (d *flagDefaults) value(flag string) string {
	return d.flags.Lookup(flag).Value.String()
}

// overwrite leaves the flag's Changed alone, which commands read as the user's own wish.
func (d *flagDefaults) overwrite(flag, value string) error {
	d.set = append(d.set, flag)
	return d.flags.Lookup(flag).Value.Set(value)
}

func (d *flagDefaults) setDefault(flag, value string) error {
	if d.decided(flag) {
		return nil
	}
	return d.overwrite(flag, value)
}

type applyFunc func(d *flagDefaults, key configKey, value string) error

// unless drops a key when another flag, which would contradict it, is set.
func unless(flag string, apply applyFunc) applyFunc {
	return func(d *flagDefaults, key configKey, value string) error {
		if d.decided(flag) {
			return nil
		}
		return apply(d, key, value)
	}
}

func setValue(d *flagDefaults, key configKey, value string) error {
	return d.setDefault(key.flag, value)
}

func setOpposite(d *flagDefaults, key configKey, value string) error {
	return d.setDefault(key.flag, strconv.FormatBool(value == "false"))
}

func turnOn(d *flagDefaults, key configKey, value string) error {
	if value == "false" {
		return nil
	}
	return d.setDefault(key.flag, value)
}

// setGroup handles report.group, whose true is the default rather than --group.
func setGroup(d *flagDefaults, key configKey, value string) error {
	if value == "true" || d.decided(key.flag) || d.decided("json") || d.decided("csv") {
		return nil
	}
	return d.flags.Set(key.flag, value)
}

// setBuildIDDir passes the directory on as perf does. The variable, like a flag, wins.
func setBuildIDDir(d *flagDefaults, _ configKey, dir string) error {
	const variable = "PERF_BUILDID_DIR"
	if os.Getenv(variable) != "" {
		return nil
	}
	if dir == os.DevNull && d.flags.Lookup("no-buildid-cache") != nil {
		if err := d.setDefault("no-buildid-cache", "true"); err != nil {
			return err
		}
	}
	return os.Setenv(variable, dir)
}

func setBuildIDMode(d *flagDefaults, key configKey, mode string) error {
	switch mode {
	case "cache":
		return nil
	case "skip":
		return d.setDefault("no-buildid", "true")
	}
	return d.setDefault(key.flag, "true") // with "mmap" too, perf copies nothing
}

// setUnwinder chooses how -g gets its stacks. It does not turn them on.
func setUnwinder(d *flagDefaults, key configKey, method string) error {
	if d.value(key.flag) != "true" || d.flags.Lookup("call-graph") == nil {
		return nil
	}
	return d.setDefault("call-graph", method)
}

func setDumpSize(d *flagDefaults, _ configKey, size string) error {
	if d.flags.Lookup("call-graph") == nil || d.value("call-graph") != "dwarf" {
		return nil
	}
	return d.overwrite("call-graph", "dwarf,"+size)
}

// addCallGraphWord puts a word before those of report's -g, of which the later win.
func addCallGraphWord(d *flagDefaults, key configKey, word string) error {
	return d.flags.Lookup(key.flag).Value.Set(strings.TrimSuffix(word+","+d.value(key.flag), ","))
}

// addCallGraphThreshold and addCallGraphLimit fill in the first and second numbers of -g.
func addCallGraphThreshold(d *flagDefaults, key configKey, threshold string) error {
	if countNumbers(d.value(key.flag)) > 0 {
		return nil
	}
	return addCallGraphWord(d, key, threshold)
}

func addCallGraphLimit(d *flagDefaults, key configKey, limit string) error {
	threshold := formatPercent(report.UsualCallGraph.Threshold)
	if d.decided("percent-limit") {
		threshold = d.value("percent-limit")
	}
	if err := addCallGraphThreshold(d, key, threshold); err != nil || countNumbers(d.value(key.flag)) > 1 {
		return err
	}
	return d.flags.Lookup(key.flag).Value.Set(d.value(key.flag) + "," + limit)
}

func countNumbers(list string) (n int) {
	for word := range strings.SplitSeq(list, ",") {
		if _, err := strconv.ParseFloat(word, 64); err == nil {
			n++
		}
	}
	return n
}
