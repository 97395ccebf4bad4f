package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/cli/config"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

// configKey is a key of perf's configuration that has a meaning here.
type configKey struct {
	name  string
	unset string // what holds when no file sets it
	check valueCheck
	// command is the only one that the key concerns; if empty, all that have the flag.
	command string
	flag    string
	apply   applyFunc
}

// valueCheck returns a value in its usual spelling.
type valueCheck func(value string) (string, error)

// configKeys lists the keys in the order in which they are applied.
func configKeys() []configKey {
	keys := []configKey{
		{"annotate.demangle", "true", isSwitch, "annotate", "no-demangle", setOpposite},
		{"annotate.disassembler_style", "att", isOneOf("att", "intel"), "annotate", "disassembler-style", setValue},
		{"annotate.hide_src_code", "false", isSwitch, "annotate", "source", unless("show", setOpposite)},
		{"annotate.show_total_period", "false", isSwitch, "annotate", "show-total-period", unless("show-nr-samples", turnOn)},
		{"annotate.show_nr_samples", "false", isSwitch, "annotate", "show-nr-samples", unless("show-total-period", turnOn)},
		{"buildid.dir", "~/.debug", isDirectory, "", "", setBuildIDDir},
		{"record.build-id", "cache", isOneOf("cache", "no-cache", "skip", "mmap"), "record", "no-buildid-cache", setBuildIDMode},
		{"record.call-graph", "", isUnwinder, "record", "stacks", setUnwinder},
		{"top.call-graph", "", isUnwinder, "top", "stacks", setUnwinder},
		{"call-graph.record-mode", "fp", isUnwinder, "", "stacks", setUnwinder},
		{"call-graph.dump-size", "8192", isCount, "", "stacks", setDumpSize},
		{"call-graph.print-type", "graph", isOneOf("graph", "fractal", "flat", "folded", "none"), "report", "call-graph", addCallGraphWord},
		{"call-graph.order", "", isOneOf("caller", "callee"), "report", "call-graph", unless("inverted", addCallGraphWord)},
		{"call-graph.sort-key", "function", isOneOf("function", "address", "srcline"), "report", "call-graph", addCallGraphWord},
		{"call-graph.threshold", formatPercent(report.UsualCallGraph.Threshold), isPercent, "report", "call-graph", unless("percent-limit", addCallGraphThreshold)},
		{"call-graph.print-limit", "0", isCount, "report", "call-graph", addCallGraphLimit},
		{"hist.percentage", "absolute", isOneOf("absolute", "relative"), "", "percentage", setValue},
		{"kernel.symbols", "kallsyms", isOneOf("kallsyms", "vmlinux"), "", "kernel-symbols", setValue},
		{"report.children", "true", isSwitch, "report", "children", setValue},
		{"report.group", "true", isSwitch, "report", "group", setGroup},
		{"report.percent-limit", "0", isPercent, "report", "percent-limit", setValue},
		{"report.skip-empty", "true", isSwitch, "report", "skip-empty", setValue},
		{"report.sort_order", "comm,dso,sym", isList, "report", "sort", setValue},
		{"top.children", "true", isSwitch, "top", "children", setValue},
	}
	for _, command := range []string{"annotate", "report", "top"} {
		keys = append(keys, configKey{"tui." + command, "true", isSwitch, command, "stdio", unless("tui", setOpposite)})
	}
	for _, command := range []string{"annotate", "buildid-list", "diff", "prog", "report", "script"} {
		keys = append(keys, configKey{"pager." + command, "true", isSwitch, command, "no-pager", unless("pager", setOpposite)})
	}
	return keys
}

// lookup returns the key's setting, with a value that has been checked.
func (key configKey) lookup(c config.Config) (s config.Setting, set bool, err error) {
	if s, set = c.Lookup(key.name); !set {
		return s, false, nil
	}
	value, err := key.check(s.Value)
	if err != nil {
		return s, false, fmt.Errorf("%s: %s is %q: %w", s.Origin(), key.name, s.Value, err)
	}
	s.Value = value
	return s, true, nil
}

func isSwitch(value string) (string, error) {
	on, err := config.ParseBool(value)
	return strconv.FormatBool(on), err
}

func isOneOf(words ...string) valueCheck {
	return func(value string) (string, error) {
		if value = strings.ToLower(value); !slices.Contains(words, value) {
			return "", fmt.Errorf("expected one of %s", strings.Join(words, ", "))
		}
		return value, nil
	}
}

func isCount(value string) (string, error) {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return "", errors.New("expected a whole number")
	}
	return strconv.FormatUint(n, 10), nil
}

func isPercent(value string) (string, error) {
	var percent percentValue
	err := percent.Set(value)
	return percent.String(), err
}

// isList leaves the words to the command, which knows them.
func isList(value string) (string, error) {
	words := strings.Fields(strings.ReplaceAll(value, ",", " "))
	if len(words) == 0 {
		return "", errors.New("expected a list such as dso,sym")
	}
	return strings.Join(words, ","), nil
}

func isUnwinder(value string) (string, error) {
	method, size, hasSize := strings.Cut(strings.ReplaceAll(value, " ", ""), ",")
	method, err := isOneOf("fp", "dwarf", "lbr")(method)
	if err != nil || !hasSize {
		return method, err
	}
	size, err = isCount(size)
	return method + "," + size, err
}

func isDirectory(value string) (string, error) {
	if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if value == "" {
		return "", errors.New("expected a directory")
	}
	return filepath.Abs(value)
}
