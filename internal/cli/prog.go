package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/prog"
)

func init() { register(newProgCommand) }

type progFlags struct {
	in        inputFlags
	out       outputFlags
	json, csv bool
	syntax    string
}

func newProgCommand(std *streams) *cobra.Command {
	flags := progFlags{in: inputFlags{std: std}, out: outputFlags{std: std}}
	list := &cobra.Command{
		Use:   "list [id N | tag T | name NAME]",
		Short: "List programs, one a row",
		RunE:  func(cmd *cobra.Command, args []string) error { return flags.describe(cmd, args, prog.WriteProgramList) },
	}
	list.Flags().BoolVar(&flags.csv, "csv", false, "print comma-separated values")
	excludes(list, "json", "csv")
	show := &cobra.Command{
		Use:   "show [id N | tag T | name NAME]",
		Short: "Describe programs, with their functions and maps",
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.describe(cmd, args, prog.WriteProgramDetails)
		},
	}
	dump := &cobra.Command{
		Use:   "dump {xlated | jited} {id N | tag T | name NAME} [linum] [opcodes]",
		Short: "Print a program's bytecode or JIT instructions",
		Long: `Print a program's bytecode as the verifier left it (xlated), or its machine code
(jited), under its source lines. linum adds files and line numbers, and opcodes
the bytes of each instruction.`,
		RunE: flags.dump,
	}
	dump.Flags().StringVarP(&flags.syntax, "disassembler-style", "M", "", "write x86 instructions in `STYLE` att or intel")
	cmd := &cobra.Command{
		Use:   "prog",
		Short: "List, describe and dump BPF programs, live or in a recording",
		Long: `List, describe and dump the BPF programs of the running kernel, in bpftool's
syntax. With -i, or a recording on standard input, they are those of the
recording, with the time that each was loaded and unloaded, and its loader.`,
		Example: `  bpfprof prog list
  bpfprof prog show name my_prog -i perf.data
  bpfprof prog dump jited id 412 linum`,
		Args: cobra.NoArgs,
		RunE: list.RunE,
	}
	cmd.AddCommand(list, show, dump)
	shared := cmd.PersistentFlags()
	shared.StringVarP(&flags.in.path, "input", "i", "", "read the recording `FILE`, not the running kernel; - is standard input")
	shared.BoolVarP(&flags.json, "json", "j", false, "print JSON")
	flags.in.addForce(shared)
	flags.in.symbols.add(shared)
	_ = shared.MarkHidden(bpfObjectFlagName) // find refuses it
	flags.out.add(shared)
	return cmd
}

func (f *progFlags) describe(cmd *cobra.Command, args []string, write func(io.Writer, []prog.ProgramInfo) error) error {
	selector, rest, err := prog.ParseSelector(args)
	switch {
	case err != nil:
		return err
	case len(rest) > 0:
		return fmt.Errorf("unexpected %q after the program", rest[0])
	}
	programs, done, err := f.find(cmd, selector, false)
	if err != nil {
		return err
	}
	defer done()
	infos := make([]prog.ProgramInfo, len(programs))
	for i, p := range programs {
		infos[i] = p.Info
	}
	switch {
	case f.json && !selector.SelectsAll() && len(infos) == 1 && cmd.Name() == "show":
		return writeJSON(&f.out, infos[0]) // as bpftool does
	case f.json:
		return writeJSON(&f.out, infos)
	case f.csv:
		write = prog.WriteProgramCSV
	case len(infos) == 0:
		say(cmd.ErrOrStderr(), "there are no BPF programs in "+f.sourceName())
		return nil
	}
	return f.out.write(func(w io.Writer) error { return write(w, infos) })
}

func (f *progFlags) dump(cmd *cobra.Command, args []string) error {
	if len(args) < 2 || args[0] != "xlated" && args[0] != "jited" {
		return errors.New("usage: bpfprof prog " + cmd.Use)
	}
	selector, words, err := prog.ParseSelector(args[1:])
	if err != nil {
		return err
	}
	layout, err := prog.ParseDumpLayout(args[0], words, f.syntax)
	if err != nil {
		return err
	}
	programs, done, err := f.find(cmd, selector, true)
	if err != nil {
		return err
	}
	defer done()
	if err := layout.Apply(programs); err != nil {
		return err
	}
	switch {
	case !f.json:
		return f.out.write(func(w io.Writer) error { return prog.WriteProgramDumps(w, programs) })
	case len(programs) == 1:
		return writeJSON(&f.out, programs[0].JSON().Insns)
	}
	documents := make([]prog.ProgramDumpJSON, len(programs))
	for i := range programs {
		documents[i] = programs[i].JSON()
	}
	return writeJSON(&f.out, documents)
}

// find returns the selected programs. They can be used until done is called.
func (f *progFlags) find(cmd *cobra.Command, selector prog.Selector, forDump bool) (programs []prog.ProgramDump, done func(), err error) {
	std := f.in.std
	if cmd.Flags().Changed(bpfObjectFlagName) {
		return nil, nil, errors.New("prog shows what the kernel has; --bpf-object is for annotate and the other commands that read samples")
	}
	if f.in.path == "" {
		// Other data is left alone: it may be a list of ids that a shell loop is reading.
		if state := awaitStdin(std.in); state == stdinRecording || state == stdinFilled && pipeHoldsRecording() {
			f.in.path = standardStream
		} else {
			state.sayPassedOver(std, prog.LiveSource)
		}
	}
	if f.in.path == "" {
		if name := firstGiven(cmd.Flags(), append([]string{"force"}, symbolFlagNames...)...); name != "" {
			return nil, nil, fmt.Errorf("--%s is for a recording, not for the running kernel; name one with -i", name)
		}
		programs, err = prog.Live(selector, forDump, std.say)
		return programs, func() {}, err
	}
	r, err := f.in.open(resolve.Options{NoStacks: true})
	if err != nil {
		return nil, nil, err
	}
	err = r.run(resolve.Handler{})
	if err == nil {
		sayFileNotes(r)
		programs, err = prog.Recorded(r.Session, selector, f.sourceName())
	}
	if err != nil {
		r.close()
		return nil, nil, err
	}
	return programs, r.close, nil
}

func (f *progFlags) sourceName() string {
	switch f.in.path {
	case "":
		return prog.LiveSource
	case standardStream:
		return "the recording"
	}
	return f.in.path
}
