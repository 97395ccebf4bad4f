package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// Key is a key of perf's configuration that has a meaning here.
type Key struct {
	Name     string
	Default  string   // what holds when no file sets it
	Commands []string // those that it concerns; nil for all
	Flag     string   // the one that wins over it, if any

	set setter
}

// setter parses a value into its place.
type setter func(v *Values, text string) error

// Keys lists the keys. Of two that set one value, the later wins.
func Keys() []Key {
	annotate := []string{"annotate"}
	record := []string{"record"}
	report := []string{"report"}
	top := []string{"top"}
	recorders := []string{"record", "top"}
	keys := []Key{
		{"annotate.demangle", "true", annotate, "no-demangle", onOff(func(v *Values, on bool) { v.Annotate.NoDemangle = !on })},
		{"annotate.disassembler_style", "att", annotate, "disassembler-style", oneOf(func(v *Values, word string) { v.Annotate.Syntax = word }, "att", "intel")},
		{"annotate.hide_src_code", "false", annotate, "source", onOff(func(v *Values, on bool) { v.Annotate.NoSource = on })},
		{"annotate.show_total_period", "false", annotate, "show-total-period", onOff(func(v *Values, on bool) { v.Annotate.ShowPeriod = on })},
		{"annotate.show_nr_samples", "false", annotate, "show-nr-samples", onOff(func(v *Values, on bool) { v.Annotate.ShowSamples = on })},
		{"buildid.dir", "~/.debug", nil, "", setBuildIDDir},
		{"record.build-id", "cache", record, "no-buildid-cache", oneOf(setBuildIDMode, "cache", "no-cache", "skip", "mmap")},
		{"call-graph.record-mode", "fp", recorders, "call-graph", setUnwinder},
		{"record.call-graph", "", record, "call-graph", setUnwinder},
		{"top.call-graph", "", top, "call-graph", setUnwinder},
		{"call-graph.dump-size", "8192", recorders, "call-graph", setDumpSize},
		{"call-graph.print-type", "graph", report, "call-graph", oneOf(func(v *Values, word string) { v.Report.CallGraph.Style = word }, "graph", "fractal", "flat", "folded", "none")},
		{"call-graph.order", "", report, "call-graph", oneOf(func(v *Values, word string) { v.Report.CallGraph.Order = word }, "caller", "callee")},
		{"call-graph.sort-key", "function", report, "call-graph", oneOf(func(v *Values, word string) { v.Report.CallGraph.Key = word }, "function", "address", "srcline")},
		{"call-graph.threshold", "0.5", report, "call-graph", percent(func(v *Values, n float64) { v.Report.CallGraph.Threshold = &n })},
		{"call-graph.print-limit", "0", report, "call-graph", count(func(v *Values, n int) { v.Report.CallGraph.Limit = n })},
		{"hist.percentage", "absolute", []string{"diff", "report", "top"}, "percentage", oneOf(func(v *Values, word string) { v.Relative = word == "relative" }, "absolute", "relative")},
		{"kernel.symbols", "kallsyms", nil, "", oneOf(func(v *Values, word string) { v.PreferVmlinux = word == "vmlinux" }, "kallsyms", "vmlinux")},
		{"report.children", "true", report, "children", onOff(func(v *Values, on bool) { v.NoChildren = !on })},
		{"report.group", "true", report, "group", onOff(func(v *Values, on bool) { v.Report.NoGroup = !on })},
		{"report.percent-limit", "0", report, "percent-limit", percent(func(v *Values, n float64) { v.Report.PercentLimit = n })},
		{"report.skip-empty", "true", report, "skip-empty", onOff(func(v *Values, on bool) { v.Report.ShowEmpty = !on })},
		{"report.sort_order", "comm,dso,sym", report, "sort", setSort},
		{"top.children", "true", top, "children", onOff(func(v *Values, on bool) { v.NoChildren = !on })},
	}
	for _, command := range []string{"annotate", "report", "top"} {
		keys = append(keys, Key{"tui." + command, "true", []string{command}, "stdio", onOff(func(v *Values, on bool) { v.NoBrowser = !on })})
	}
	for _, command := range []string{"annotate", "buildid-list", "diff", "prog", "report", "script"} {
		keys = append(keys, Key{"pager." + command, "true", []string{command}, "no-pager", onOff(func(v *Values, on bool) { v.NoPager = !on })})
	}
	return keys
}

// FindKey returns the key of a name, in any spelling.
func FindKey(name string) (Key, bool) {
	keys := Keys()
	i := slices.IndexFunc(keys, func(key Key) bool { return SameKey(key.Name, name) })
	if i < 0 {
		return Key{}, false
	}
	return keys[i], true
}

// Check says what is wrong with a value for the key.
func (key Key) Check(text string) error { return key.set(&Values{}, text) }

// CheckSetting is Check with an error that names the file and the line.
func (key Key) CheckSetting(s Setting) error {
	if err := key.Check(s.Value); err != nil {
		return key.blame(s, err)
	}
	return nil
}

func onOff(set func(*Values, bool)) setter {
	return func(v *Values, text string) error {
		on, err := ParseBool(text)
		set(v, on)
		return err
	}
}

func oneOf(set func(*Values, string), words ...string) setter {
	return func(v *Values, text string) error {
		word := strings.ToLower(text)
		if !slices.Contains(words, word) {
			return fmt.Errorf("expected one of %s", strings.Join(words, ", "))
		}
		set(v, word)
		return nil
	}
}

func count(set func(*Values, int)) setter {
	return func(v *Values, text string) error {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return errors.New("expected a whole number")
		}
		set(v, int(n))
		return nil
	}
}

func percent(set func(*Values, float64)) setter {
	return func(v *Values, text string) error {
		n, ok := ParsePercent(text)
		if !ok {
			return errors.New("expected a percentage from 0 to 100")
		}
		set(v, n)
		return nil
	}
}

// ParsePercent reads a number from 0 to 100, with or without the sign.
func ParsePercent(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
	return n, err == nil && n >= 0 && n <= 100
}

// setSort leaves the words to the command, which knows them.
func setSort(v *Values, text string) error {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) == 0 {
		return errors.New("expected a list such as dso,sym")
	}
	v.Report.Sort = strings.Join(words, ",")
	return nil
}

func setBuildIDMode(v *Values, mode string) {
	v.NoBuildIDs = mode == "skip"
	v.NoCache = mode != "cache" // with "mmap" too, perf copies nothing
}

func setUnwinder(v *Values, text string) (err error) {
	method := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	v.unwinder, err = perfevent.ParseCallGraph(method)
	if err == nil && v.unwinder.Unwinder == perfevent.NoStacks {
		return errors.New("expected one of fp, dwarf, lbr")
	}
	v.unwinderSize = strings.Contains(method, ",")
	return err
}

func setDumpSize(v *Values, text string) error {
	graph, err := perfevent.ParseCallGraph("dwarf," + text)
	v.dumpSize = graph.StackSize
	return err
}

func setBuildIDDir(v *Values, text string) error {
	if text == "" {
		return errors.New("expected a directory")
	}
	if rest, inHome := strings.CutPrefix(text, "~/"); inHome {
		home, err := os.UserHomeDir()
		if err != nil {
			return err
		}
		text = filepath.Join(home, rest)
	}
	dir, err := filepath.Abs(text)
	v.buildIDDir = buildcache.Dir(dir)
	return err
}
