// Package cli is the command line: flags and wiring, a file for each command.
package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// Each command's file adds to this from init, so that build tags alone decide
// which commands a platform has.
var commands []func(*streams) *cobra.Command

func register(newCommand func(*streams) *cobra.Command) { commands = append(commands, newCommand) }

// Root returns the command tree.
func Root() *cobra.Command { return newRoot(processStreams()) }

func newRoot(std *streams) *cobra.Command {
	root := &cobra.Command{
		Use:   "bpfprof",
		Short: "A profiler that sees inside BPF programs",
		Long: `bpfprof samples BPF programs, the kernel and user code, and shows the program,
source line and instruction that burn CPU. It takes perf's flags and files.`,
		Example: `  bpfprof demo                          # see it work, on an example program
  bpfprof record -a -g -- sleep 10      # record the whole machine
  bpfprof report --sort prog            # what does each program cost?
  bpfprof annotate my_prog              # which line?
  bpfprof bench old.bpf.o new.bpf.o     # did my change help?`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			std.config, err = loadConfig(cmd)
			return err
		},
	}
	root.SetIn(std.in)
	root.SetOut(std.out)
	root.SetErr(std.err)
	root.SetFlagErrorFunc(explainFlagError)
	for _, newCommand := range commands {
		root.AddCommand(newCommand(std))
	}
	groupCommands(root)
	return root
}

// tasks groups the commands in the help.
var tasks = []struct {
	title    string
	commands []string
}{
	{"Start here:", []string{"demo", "doctor"}},
	{"Measure:", []string{"record", "top", "stat", "agent", "list"}},
	{"Find what is slow:", []string{"report", "annotate", "script", "prog"}},
	{"Check a change:", []string{"bench", "diff"}},
	{"Share a recording:", []string{"export", "archive"}},
	{"Look up events and symbols:", []string{"evlist", "buildid-list", "buildid-cache", "kallsyms"}},
}

// groupCommands leaves out the groups that have no command on this platform.
func groupCommands(root *cobra.Command) {
	for _, task := range tasks {
		for _, cmd := range root.Commands() {
			if !slices.Contains(task.commands, cmd.Name()) {
				continue
			}
			if !root.ContainsGroup(task.title) {
				root.AddGroup(&cobra.Group{ID: task.title, Title: task.title})
			}
			cmd.GroupID = task.title
		}
	}
}

// exitError ends the program with a status. It prints err, if there is one.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// errorStatusKey is the annotation with which a command whose status 1 is an
// answer chooses another for its errors. The value is one digit.
const errorStatusKey = "error-status"

// Main runs the command line and returns the exit status.
func Main(args []string) int { return run(processStreams(), args) }

func run(std *streams, args []string) int {
	root := newRoot(std)
	cmd, args, err := normalize(root, args)
	if err == nil {
		checkHelpArguments(root)
		root.SetArgs(args)
		err = explainStrayRecording(cmd, root.Execute())
	}
	exit := exitError{status: 1, err: err}
	if digit := cmd.Annotations[errorStatusKey]; digit != "" {
		exit.status = int(digit[0] - '0')
	}
	if !errors.As(err, &exit) && (err == nil || errors.Is(err, syscall.EPIPE)) {
		return 0 // whoever closed the pipe has read all they wanted
	}
	if exit.err != nil {
		std.say(exit.err.Error())
	}
	return exit.status
}

// say prints an error or a note. Either may quote names from a recording.
func say(w io.Writer, message string) {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = safetext.String(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintf(w, "bpfprof: %s\n", strings.Join(lines, "\n  "))
}
