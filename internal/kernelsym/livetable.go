package kernelsym

import (
	"bytes"
	"errors"
	"io"
	"os"
)

// ReadLive reads the running kernel's symbols. It parses on one core while the
// kernel, which takes longer, prints on another. The kernel prints generated code
// last, and walks the list of BPF symbols anew for each; so ReadLive may stop
// after maxBPF of those, and then reports partial.
func ReadLive(maxBPF int) (table *Table, partial bool, err error) {
	file, err := os.Open(LiveKallsyms)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	parsed, printed := io.Pipe()
	cut := make(chan bool)
	go func() {
		partial, err := copyKallsyms(printed, file, maxBPF)
		printed.CloseWithError(err)
		cut <- partial
	}()
	table, err = ParseKallsyms(parsed)
	parsed.Close()
	return table, <-cut, err
}

func copyKallsyms(to io.Writer, from io.Reader, maxBPF int) (partial bool, err error) {
	buffer := make([]byte, 60<<10)
	for {
		n, readErr := io.ReadFull(from, buffer)
		chunk := buffer[:n]
		if maxBPF -= bytes.Count(chunk, []byte("[bpf]\n")); maxBPF < 0 && readErr == nil {
			chunk, partial = chunk[:bytes.LastIndexByte(chunk, '\n')+1], true
		}
		if _, err := to.Write(chunk); err != nil || partial {
			return partial, err
		}
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			return false, nil
		} else if readErr != nil {
			return false, readErr
		}
	}
}
