package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

func init() { register(newDoctorCommand) }

func newDoctorCommand(std *streams) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check what this user can record on this machine",
		Long: `Doctor checks every setting, capability and limit that can hide something from a
recording, and says what is lost and how to get it back. It changes nothing.
The exit status is 1 if nothing at all can be recorded.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cpus, err := perfevent.OnlineCPUs()
			if err != nil {
				return err
			}
			host := diagnose.Read(os.DirFS("/"))
			if checks := host.All(len(cpus)); asJSON {
				err = safetext.WriteJSON(cmd.OutOrStdout(), checks, std.indentJSON())
			} else {
				err = printChecks(cmd.OutOrStdout(), checks)
			}
			if err == nil && !host.TryEvents().OK() {
				return exitError{status: 1}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the checks as JSON")
	return cmd
}

func printChecks(w io.Writer, checks []diagnose.Check) error {
	out := bufio.NewWriter(w)
	failed := 0
	for _, c := range checks {
		if c.OK() {
			fmt.Fprintf(out, "ok    %-20s %s\n", c.Name, c.State)
			continue
		}
		failed++
		fmt.Fprintf(out, "WARN  %-20s %s\n        lost: %s\n        cure: %s\n", c.Name, c.State, c.Loss, c.Cure)
	}
	fmt.Fprintf(out, "\n%d of %d checks found something hidden.\n", failed, len(checks))
	return out.Flush()
}
