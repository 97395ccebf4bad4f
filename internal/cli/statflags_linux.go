package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/view/stat"
)

type statFlags struct {
	target                   recorder.Target
	cpus                     string
	cgroups, eachCgroup      []string
	programs                 []string
	events                   countedEvents
	detail                   int
	null, noInherit          bool
	allUser, allKernel       bool
	repeat, intervals        uint32
	delay, interval, timeout uint32

	separator, output             string
	logFD                         uint16
	jsonLines, json, appendOutput bool
	perCPU, scale, commas, table  bool
}

func (f *statFlags) addTo(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringSliceVarP(&f.programs, "bpf-prog", "b", nil, "time each run of these BPF `PROGRAMS`: names, ids, tags, attach points, or all")
	flags.BoolVarP(&f.target.All, "all-cpus", "a", false, "count on the whole machine")
	flags.IntSliceVarP(&f.target.PIDs, "pid", "p", nil, "count for the processes with these `PIDS`")
	flags.IntSliceVarP(&f.target.TIDs, "tid", "t", nil, "count for the threads with these `TIDS`")
	flags.StringVarP(&f.cpus, "cpu", "C", "", "count only on these `CPUS`, as in 0,2-5")
	flags.StringSliceVarP(&f.cgroups, "cgroup", "G", nil, "count only in these `CGROUPS`: one for all events, or one for each")
	flags.StringSliceVar(&f.eachCgroup, "for-each-cgroup", nil, "count all events in each of these `CGROUPS`")
	flags.VarP(&f.events, "event", "e", "count these `EVENTS`; see 'bpfprof list'")
	flags.Var(eventFilter{&f.events.eventList}, "filter", "count only the tracepoint hits of the preceding -e that match `EXPRESSION`")
	flags.CountVarP(&f.detail, "detailed", "d", "also count cache events; twice and three times add more")
	flags.BoolVarP(&f.null, "null", "n", false, "count nothing, and only take the time")
	flags.BoolVarP(&f.noInherit, "no-inherit", "i", false, "leave out new threads and children")
	flags.BoolVar(&f.allUser, "all-user", false, "count only in user code")
	flags.BoolVar(&f.allKernel, "all-kernel", false, "count only in the kernel and BPF")
	flags.Uint32VarP(&f.repeat, "repeat", "r", 1, "run the command `N` times and print the mean; 0 repeats it until interrupted")
	flags.BoolVar(&f.table, "table", false, "with -r, list the time of each run")
	flags.Uint32VarP(&f.delay, "delay", "D", 0, "start counting after `MS` milliseconds")
	flags.Uint32Var(&f.timeout, "timeout", 0, "stop after counting for `MS` milliseconds")
	flags.Uint32VarP(&f.interval, "interval-print", "I", 0, "print the counts of every `MS` milliseconds")
	flags.Uint32Var(&f.intervals, "interval-count", 0, "with -I, stop after `N` intervals")
	flags.BoolVarP(&f.perCPU, "no-aggr", "A", false, "print each CPU's counts")
	flags.BoolVar(&f.scale, "scale", true, "scale up the counts of events that had to share a counter")
	flags.BoolVarP(&f.commas, "big-num", "B", false, "group digits with commas (the default outside the C locale)")
	flags.StringVarP(&f.separator, "field-separator", "x", "", "print fields joined by `SEPARATOR`")
	flags.BoolVarP(&f.jsonLines, "json-output", "j", false, "print a line of JSON for each count")
	flags.BoolVar(&f.json, "json", false, "with -b, print one JSON object on standard output; otherwise the same as -j")
	flags.StringVarP(&f.output, "output", "o", "", "print to `FILE`")
	flags.Uint16Var(&f.logFD, "log-fd", 0, "print to the open descriptor `FD`")
	flags.BoolVar(&f.appendOutput, "append", false, "add to the file of -o instead of replacing it")
}

func (f *statFlags) options(flags *pflag.FlagSet, command []string) (o stat.Options, err error) {
	o = stat.Options{
		Target: f.target, Programs: f.programs, Events: f.events.groups, NoEvents: f.null, Detail: f.detail,
		Cgroups: slices.Concat(f.cgroups, f.eachCgroup), EachCgroup: len(f.eachCgroup) > 0,
		Repeat: int(f.repeat), Intervals: int(f.intervals),
		Delay:    time.Duration(f.delay) * time.Millisecond,
		Interval: time.Duration(f.interval) * time.Millisecond,
		Timeout:  time.Duration(f.timeout) * time.Millisecond,
		PerCPU:   f.perCPU, NoScale: !f.scale, RunTable: f.table, Commas: f.commas,
		Title: f.title(command),
	}
	o.Settings.NoInherit = f.noInherit
	if f.allUser {
		o.Settings.Levels = perfevent.User
	} else if f.allKernel {
		o.Settings.Levels = perfevent.Kernel
	}
	if !flags.Changed("big-num") {
		o.Commas = localeGroupsDigits()
	}
	switch {
	case f.json && f.programs != nil:
		o.Format = stat.Document
	case f.json || f.jsonLines:
		o.Format = stat.JSONLines
	case flags.Changed("field-separator"):
		o.Format = stat.Separated
		o.Separator = strings.ReplaceAll(f.separator, `\t`, "\t")
	}
	o.Target.CPUs, err = perfevent.ParseCPUs(f.cpus)
	return o, cmp.Or(err, f.check(flags, &o, len(command) > 0))
}

func (f *statFlags) check(flags *pflag.FlagSet, o *stat.Options, hasCommand bool) error {
	followsThreads := len(f.target.PIDs)+len(f.target.TIDs) > 0 || hasCommand && !f.target.All && len(o.Target.CPUs) == 0
	switch {
	case flags.Changed("bpf-prog") && (len(f.programs) == 0 || slices.Contains(f.programs, "")):
		return errors.New("-b needs the name, id, tag or attach point of a BPF program, or all")
	case f.perCPU && followsThreads:
		return errors.New("-A needs counts that are taken CPU by CPU: give -a or -C, and neither -p nor -t")
	case f.repeat != 1 && !hasCommand && f.timeout == 0:
		return errors.New("-r needs a command to repeat")
	case f.table && (f.repeat < 2 || o.Format != stat.Text):
		return errors.New("--table needs -r with 2 or more, and is not part of -x or -j")
	case f.intervals > 0 && f.interval == 0:
		return errors.New("--interval-count needs -I")
	case f.appendOutput && f.output == "" && f.logFD == 0:
		return errors.New("--append needs -o")
	case f.commas && o.Format != stat.Text:
		return errors.New("-B is for text; the numbers of JSON have no commas")
	}
	return nil
}

// title names the target in perf's words.
func (f *statFlags) title(command []string) string {
	list := func(ids []int) string {
		words := make([]string, len(ids))
		for i, id := range ids {
			words[i] = strconv.Itoa(id)
		}
		return "'" + strings.Join(words, ",") + "'"
	}
	switch {
	case len(f.target.PIDs) > 0:
		return "process id " + list(f.target.PIDs)
	case len(f.target.TIDs) > 0:
		return "thread id " + list(f.target.TIDs)
	case f.cpus != "" && !f.target.All:
		return "'CPU(s) " + f.cpus + "'"
	case f.target.All || len(command) == 0:
		return "'system wide'"
	}
	return "'" + strings.Join(command, " ") + "'"
}

func localeGroupsDigits() bool {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_NUMERIC"), os.Getenv("LANG"), "C")
	name, _, _ := strings.Cut(locale, ".")
	return name != "C" && name != "POSIX"
}

// countedEvents is the value of stat's -e, which also takes events that cannot be sampled.
type countedEvents struct{ eventList }

func (l *countedEvents) Set(list string) error {
	groups, err := perfevent.ThisMachine().ParseCounted(list)
	l.latest = len(l.groups)
	l.groups = append(l.groups, groups...)
	return err
}
