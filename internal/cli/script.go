package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/script"
)

func init() { register(newScriptCommand) }

type scriptFlags struct {
	std     *streams
	input   inputFlags
	output  outputFlags
	stacks  stackFlags
	header  headerFlags
	fields  []string
	shown   [len(sideBandFlags)]bool
	options script.Options
}

// sideBandFlags are the flags that print records other than samples.
var sideBandFlags = [...]struct {
	name, what string
	types      []perffile.RecordType
}{
	{"bpf", "BPF programs and other generated code coming and going", []perffile.RecordType{perffile.RecordKsymbol, perffile.RecordBPFEvent}},
	{"task", "forks, renames and exits", []perffile.RecordType{perffile.RecordComm, perffile.RecordFork, perffile.RecordExit}},
	{"mmap", "new mappings", []perffile.RecordType{perffile.RecordMmap, perffile.RecordMmap2}},
	{"switch", "context switches", []perffile.RecordType{perffile.RecordSwitch, perffile.RecordSwitchCPUWide}},
	{"lost", "losses", []perffile.RecordType{perffile.RecordLost, perffile.RecordLostSamples}},
	{"cgroup", "new control groups", []perffile.RecordType{perffile.RecordCgroup}},
	{"namespace", "the namespaces of tasks", []perffile.RecordType{perffile.RecordNamespaces}},
	{"round", "the end of each round", []perffile.RecordType{perffile.RecordFinishedRound}},
}

func newScriptCommand(std *streams) *cobra.Command {
	f := scriptFlags{std: std, input: inputFlags{std: std}, output: outputFlags{std: std}}
	cmd := &cobra.Command{
		Use:   "script",
		Short: "Print each sample of a recording",
		Long:  "Prints each sample with its call stack, in time order and in the layout of perf script.",
		Example: `  bpfprof script -F +srcline --prog my_prog
  bpfprof script -F time,ip,sym,dso -G
  bpfprof script --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("bpfprof lacks perf's Python and Perl scripts, such as %q; feed a program from 'bpfprof script --json' instead", args[0])
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error { return f.run() },
	}
	flags := cmd.Flags()
	f.input.add(flags)
	f.input.filter.add(flags, "cSC")
	f.output.add(flags)
	f.stacks.add(flags)
	f.header.add(flags)
	flags.StringArrayVarP(&f.fields, "fields", "F", nil, "print these `FIELDS`, or +add and -drop some: comm, tid, pid, time, tod, cpu, misc, event, period, trace, "+
		"ip, sym, symoff, dso, dsoff, srcline, prog, addr, phys_addr, weight, cgroup, brstack, brstacksym")
	flags.BoolVar(&f.options.JSON, "json", false, "print a line of JSON for each sample")
	flags.BoolVarP(&f.options.HideStacks, "hide-call-graph", "G", false, "leave out call stacks")
	flags.BoolVar(&f.options.Nanoseconds, "ns", false, "print times to the nanosecond")
	flags.BoolVar(&f.options.RelativeTime, "reltime", false, "count time from the first line")
	flags.BoolVar(&f.options.DeltaTime, "deltatime", false, "count time from the line before")
	flags.BoolVar(&f.options.FullSourcePath, "full-source-path", false, "print the whole path in srcline")
	for i, shown := range sideBandFlags {
		flags.BoolVar(&f.shown[i], "show-"+shown.name+"-events", false, "also print "+shown.what)
	}
	excludes(cmd, "reltime", "deltatime")
	excludes(cmd, "json", "header", "header-only", "show-info", "show-round-events")
	return cmd
}

func (f *scriptFlags) run() error {
	for _, list := range f.fields {
		choice, err := script.ParseFieldChoice(list)
		if err != nil {
			return fmt.Errorf("--fields: %w", err)
		}
		f.options.Fields = append(f.options.Fields, choice)
	}
	for i, shown := range f.shown {
		if shown {
			f.options.Records = append(f.options.Records, sideBandFlags[i].types...)
		}
	}
	opts := resolve.Options{NoStacks: f.options.HideStacks, AsRecorded: true}
	if err := f.stacks.apply(&opts); err != nil {
		return err
	}
	r, err := f.input.open(opts)
	if err != nil {
		return err
	}
	defer r.close()
	f.header.sayIfUnused(f.std)
	f.options.Filter = r.filter
	var samples uint64
	err = f.output.write(func(w io.Writer) error {
		if f.header.wanted() {
			if err := f.header.write(w, r); err != nil || f.header.only {
				return err
			}
		}
		samples, err = script.Write(w, r.Session, f.options)
		return r.describe(err)
	})
	if err != nil {
		return err
	}
	r.sayNotes()
	if samples == 0 && !f.header.only && (len(f.options.Records) == 0 || f.input.filter.selects()) {
		f.std.say(r.whyNoSamples())
	}
	return nil
}
