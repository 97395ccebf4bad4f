package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

func init() { register(newKallsymsCommand) }

func newKallsymsCommand(std *streams) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "kallsyms SYMBOL...",
		Short: "Show where kernel symbols are",
		Long: `Print the module and the address range of each symbol of the running kernel, as
perf does. The range in brackets counts from the start of a module's code.`,
		Example: "  bpfprof kallsyms vfs_read bpf_prog_run_generic_xdp",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			names, err := expandNames(args)
			if err != nil {
				return err
			}
			table, err := kernelsym.LoadKallsyms(path)
			if errors.Is(err, kernelsym.ErrHidden) {
				return fmt.Errorf("%w; %s", err, kernelsym.CureForHidden)
			} else if err != nil {
				return err
			}
			return (&outputFlags{std: std, noPager: true}).writeLines(symbolLines(table, names))
		},
	}
	cmd.Flags().StringVar(&path, "kallsyms", kernelsym.LiveKallsyms, "take the symbols from `FILE`")
	return cmd
}

func symbolLines(table *kernelsym.Table, names []string) (lines []string) {
	found := table.Named(names)
	for _, name := range names {
		if len(found[name]) == 0 {
			lines = append(lines, safetext.String(name)+": not found\n")
		}
		for _, s := range found[name] {
			object := "[kernel] [kernel.kallsyms]"
			if s.Module != "" {
				object = fmt.Sprintf("[%s] [%[1]s]", s.Module)
			}
			offset := s.Addr - table.ModuleStart(s.Module)
			line := fmt.Sprintf("%s: %s %#x-%#x (%#x-%#x)", s.Name, object, s.Addr, s.Addr+s.Size, offset, offset+s.Size)
			lines = append(lines, safetext.String(line)+"\n")
		}
	}
	return lines
}
