package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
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
	flags.out.add(shared)
	return cmd
}

func (f *progFlags) describe(cmd *cobra.Command, args []string, write func(io.Writer, []prog.ProgramInfo) error) error {
	selector, rest, err := parseProgSelector(args)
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
	case f.json && selector.kind != "" && len(infos) == 1 && cmd.Name() == "show":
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
	selector, words, err := parseProgSelector(args[1:])
	if err != nil {
		return err
	}
	for _, word := range words {
		if word != "linum" && word != "opcodes" {
			return fmt.Errorf("expected linum or opcodes, not %q", word)
		}
	}
	syntax, err := disasm.ParseSyntax(f.syntax)
	if err != nil {
		return err
	}
	programs, done, err := f.find(cmd, selector, true)
	if err != nil {
		return err
	}
	defer done()
	for i := range programs {
		d := &programs[i]
		d.JITed, d.Linum, d.Opcodes = args[0] == "jited", slices.Contains(words, "linum"), slices.Contains(words, "opcodes")
		d.Code.Syntax = syntax
		if reason := whyNoDump(d); reason != "" {
			return fmt.Errorf("program %d: %s", d.Info.ID, reason)
		}
		if !d.JITed {
			d.Code.Arch = 0
		}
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

func whyNoDump(d *prog.ProgramDump) string {
	p := d.Code.Program
	switch {
	case p == nil:
		return "the recording does not have its code; record it with bpfprof, as root"
	case !d.JITed && p.Bytecode != nil, d.JITed && p.Funcs[0].Code != nil && d.Code.Arch != 0:
		return ""
	case p.Hidden:
		return "the kernel hid its code; run as root, after 'sysctl kernel.kptr_restrict=1'"
	case !d.JITed:
		return "the recording has no bytecode: perf does not save it, but bpfprof record does; try 'dump jited'"
	case p.JITSize == 0:
		return "it has no JIT code, because it is interpreted; try 'dump xlated'"
	case p.Funcs[0].Code == nil:
		return "the recording lacks its JIT code; bpfprof record saves it"
	}
	return "bpfprof disassembles only x86-64 and arm64"
}
