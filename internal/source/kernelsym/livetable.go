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
	const blocks, blockSize = 3, 128 << 10
	r := &blockReader{full: make(chan []byte, blocks), spare: make(chan []byte, blocks)}
	for range blocks {
		r.spare <- make([]byte, blockSize)
	}
	go r.fill(file, maxBPF)
	table, err = ParseKallsyms(r)
	close(r.spare)
	for more := true; more; { // after an error, until fill has ended
		_, more = <-r.full
	}
	return table, r.cut, err
}

// blockReader passes on what another goroutine reads. Unlike a pipe, it never makes that wait for a wake-up.
type blockReader struct {
	full, spare chan []byte
	block, rest []byte
	// These are set before full is closed.
	err error
	cut bool
}

func (r *blockReader) fill(source io.Reader, maxBPF int) {
	defer close(r.full)
	for block := range r.spare {
		n, err := io.ReadFull(source, block)
		if maxBPF -= bytes.Count(block[:n], []byte("[bpf]\n")); maxBPF < 0 && err == nil {
			n, r.cut, err = bytes.LastIndexByte(block, '\n')+1, true, io.EOF
		} else if errors.Is(err, io.ErrUnexpectedEOF) {
			err = io.EOF
		}
		if r.full <- block[:n]; err != nil {
			r.err = err
			return
		}
	}
}

func (r *blockReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		block, more := <-r.full
		if !more {
			return 0, r.err
		}
		if r.block != nil {
			r.spare <- r.block
		}
		r.block, r.rest = block, block
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
