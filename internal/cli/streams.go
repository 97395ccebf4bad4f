package cli

import (
	"os"

	"golang.org/x/term"

	"github.com/bpfprof/bpfprof/internal/cli/config"
)

// streams are a command's standard input, output and error. They are files,
// because workloads and pagers inherit them, and a terminal changes what is printed.
type streams struct {
	in, out, err *os.File
	// config is read once the command is known.
	config config.Values
}

func processStreams() *streams { return &streams{in: os.Stdin, out: os.Stdout, err: os.Stderr} }

// say prints an error or a note.
func (s *streams) say(message string) { say(s.err, message) }

// useColor reports whether text on standard output should be coloured.
func (s *streams) useColor() bool {
	return isTerminal(s.out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// indentJSON reports whether a person is reading the JSON.
func (s *streams) indentJSON() bool { return isTerminal(s.out) }

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
