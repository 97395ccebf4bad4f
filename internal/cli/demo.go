package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/app/demo"
	"github.com/bpfprof/bpfprof/internal/base/files"
)

func init() { register(newDemoCommand) }

func newDemoCommand(std *streams) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Profile an example BPF program, and show the result",
		Long: `Load an example BPF program, run it for a second on a made-up packet, record it,
and print the report and the annotation. The program is attached to nothing, and
is unloaded before its code is shown. Without privilege, a recording of the same
program that comes with bpfprof is shown instead.`,
		Example: `  sudo bpfprof demo
  bpfprof demo -o perf.data && bpfprof report`,
		Args: noArguments,
		RunE: func(_ *cobra.Command, _ []string) error { return runDemo(std, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "keep the recording in `FILE`, to try other commands on")
	return cmd
}

func runDemo(std *streams, output string) error {
	if output == standardStream {
		return errors.New("-o needs a file name; standard output has the report")
	}
	dir, err := os.MkdirTemp("", "bpfprof-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // an error instead of death, so that dir goes
	path := filepath.Join(dir, defaultRecording)
	if err := demo.Record(path); err == nil {
		std.say("loaded " + demo.ProgramName + ", recorded it for a second, and unloaded it")
	} else {
		std.say(err.Error() + "\nso this is a recording that comes with bpfprof, made in an emulator")
		if err := os.WriteFile(path, []byte(demo.Recording), 0o600); err != nil {
			return err
		}
	}
	if output != "" {
		if err := keepRecording(path, output); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"report", "--sort", "prog"},
		{"annotate", demo.ProgramName, "--percent-limit", "5"},
	} {
		if err := showCommand(std, args, path); err != nil {
			return err
		}
	}
	std.say("for your own programs: 'sudo bpfprof record -a -g -- sleep 10', then the two commands above")
	return nil
}

// keepRecording copies a recording. An earlier one becomes .old, as with record.
func keepRecording(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return files.Replace(to, files.Options{KeepOld: true}, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// showCommand prints a command as a user would type it, and runs it on a recording.
func showCommand(std *streams, args []string, path string) error {
	prompt := "$ bpfprof " + strings.Join(args, " ")
	if std.useColor() {
		prompt = "\x1b[1m" + prompt + "\x1b[0m"
	}
	if _, err := fmt.Fprintf(std.out, "\n%s\n", prompt); err != nil {
		return err
	}
	if status := run(std, slices.Concat(args, []string{"--stdio", "--no-pager", "-i", path})); status != 0 {
		return exitError{status: status}
	}
	return nil
}
