package perfevent

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// The accesses that a breakpoint can watch.
const (
	accessRead = 1 << iota
	accessWrite
	accessExecute
)

var errBreakpoint = errors.New("a breakpoint is mem:ADDRESS[/LENGTH][:rwx][:MODIFIERS]")

// parseBreakpoint reads what follows "mem:".
func parseBreakpoint(text string) (Selector, error) {
	s := Selector{Type: perffile.TypeBreakpoint}
	fields := strings.Split(text, ":")
	for _, field := range fields[1:] {
		if strings.Trim(field, "rwx") != "" {
			if err := s.applyModifiers(field); err != nil {
				return s, err
			}
			continue
		}
		for _, letter := range field {
			s.BreakpointAccess |= 1 << strings.IndexRune("rwx", letter)
		}
	}
	if s.BreakpointAccess == 0 {
		s.BreakpointAccess = accessRead | accessWrite
	}
	address, length, hasLength := strings.Cut(fields[0], "/")
	if !hasLength {
		// x86 wants the size of a word for an instruction.
		if length = "4"; s.BreakpointAccess == accessExecute && runtime.GOARCH == "amd64" {
			length = "8"
		}
	}
	var addressErr, lengthErr error
	s.Config1, addressErr = strconv.ParseUint(address, 0, 64)
	s.Config2, lengthErr = strconv.ParseUint(length, 10, 8)
	if addressErr != nil || lengthErr != nil {
		return s, errBreakpoint
	}
	return s, nil
}
