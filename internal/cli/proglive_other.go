//go:build !linux

package cli

import (
	"errors"
	"io"

	"github.com/bpfprof/bpfprof/internal/view/prog"
)

func livePrograms(io.Writer, progSelector, bool) ([]prog.ProgramDump, error) {
	return nil, errors.New("only Linux has live BPF programs; name a recording with -i")
}
