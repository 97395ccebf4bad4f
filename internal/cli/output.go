package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// outputFlags send a command's text to standard output, through a pager on a terminal.
type outputFlags struct {
	std     *streams
	noPager bool
	pager   string
	flags   *pflag.FlagSet
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	f.flags = flags
	flags.BoolVar(&f.noPager, "no-pager", false, "do not page text on a terminal")
	flags.StringVar(&f.pager, "pager", "", "page text with `COMMAND` (default $PERF_PAGER, $PAGER, or less if installed)")
}

// write calls render with the output, and waits for the pager. If the reader
// goes away, the error is EPIPE, on which Main ends quietly.
func (f *outputFlags) write(render func(io.Writer) error) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // an error instead of death, so that cleanups run
	pager := f.pagerCommand()
	if pager == nil {
		return render(f.std.out)
	}
	pager.Stdout, pager.Stderr = f.std.out, f.std.err
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FRSX"))
	pipe, err := pager.StdinPipe()
	if err != nil {
		return err
	}
	if pager.Start() != nil {
		return render(f.std.out)
	}
	interrupts := make(chan os.Signal, 1) // the pager has the keyboard, and must outlive Ctrl-C
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	err = render(pipe)
	pipe.Close()
	// A pager may leave with any status after Ctrl-C, and a shell reports a signal from 128 up.
	const signalled = 128
	exit, failed := errors.AsType[*exec.ExitError](pager.Wait())
	if failed && len(interrupts) == 0 && exit.ExitCode() > 0 && exit.ExitCode() < signalled {
		return fmt.Errorf("the pager %q failed with status %d; use --no-pager", pager.Args[len(pager.Args)-1], exit.ExitCode())
	}
	return err
}

// writeLines writes lines that have their ends.
func (f *outputFlags) writeLines(lines []string) error {
	return f.write(func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(lines, ""))
		return err
	})
}

func writeJSON[T any](out *outputFlags, document T) error {
	return out.write(func(w io.Writer) error { return safetext.WriteJSON(w, document, out.std.indentJSON()) })
}

func (f *outputFlags) pagerCommand() *exec.Cmd {
	if f.flags != nil {
		unlessGiven(f.flags, &f.noPager, f.std.config.NoPager, "no-pager", "pager")
	}
	if f.noPager || !isTerminal(f.std.out) {
		return nil
	}
	line, chosen := f.pager, f.pager != ""
	for _, variable := range []string{"PERF_PAGER", "PAGER"} {
		if !chosen {
			line, chosen = os.LookupEnv(variable)
		}
	}
	switch {
	case !chosen:
		return exec.Command("less") // if it is missing, Start fails
	case line == "" || line == "cat":
		return nil
	}
	return exec.Command("/bin/sh", "-c", line)
}
