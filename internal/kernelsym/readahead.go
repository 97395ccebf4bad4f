package kernelsym

import "io"

// aheadReader reads its source on another core. The kernel takes three times as
// long to print kallsyms as it takes to parse, so the parsing is then free.
type aheadReader struct {
	full, spare chan []byte
	stopped     chan struct{}
	block, rest []byte
	err         error // set before full is closed
}

func readAhead(source io.Reader) *aheadReader {
	const blocks, blockSize = 3, 128 << 10
	r := &aheadReader{full: make(chan []byte, blocks), spare: make(chan []byte, blocks), stopped: make(chan struct{})}
	for range blocks {
		r.spare <- make([]byte, blockSize)
	}
	go r.fill(source)
	return r
}

func (r *aheadReader) fill(source io.Reader) {
	defer close(r.full)
	for r.err == nil {
		select {
		case block := <-r.spare:
			n := 0
			for n < len(block) && r.err == nil {
				read, err := source.Read(block[n:])
				n, r.err = n+read, err
			}
			r.full <- block[:n]
		case <-r.stopped:
			return
		}
	}
}

func (r *aheadReader) Read(p []byte) (int, error) {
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

func (r *aheadReader) stop() { close(r.stopped) }
