package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// exportFile is where a command writes a document: a path, or - for standard output.
type exportFile string

func (f exportFile) isStdout() bool { return f == standardStream || f == "/dev/stdout" }

// checkFor refuses, before any time is spent, what would fail or destroy an input of cmd. The flag gave f.
func (f exportFile) checkFor(std *streams, cmd *cobra.Command, flag string, recordings []string) error {
	return f.checkAgainst(std, archive.OtherContent, inputsOf(cmd, flag, recordings))
}

func (f exportFile) checkAgainst(std *streams, content archive.Content, inputs []namedInput) error {
	if !f.isStdout() {
		return checkOutput(std, string(f), content, inputs)
	}
	target, err := std.out.Stat()
	if err != nil {
		return err
	}
	return checkNotAnInput(std, "standard output", target, inputs)
}

// write makes the file only if render succeeds. Unlike a recording, it is made to be passed on.
func (f exportFile) write(std *streams, render func(io.Writer) error) error {
	return f.replace(std, files.Options{Shared: true}, render)
}

func (f exportFile) replace(std *streams, opts files.Options, render func(io.Writer) error) error {
	if f.isStdout() {
		return (&outputFlags{std: std, noPager: true}).write(render)
	}
	return files.Replace(string(f), opts, render)
}
