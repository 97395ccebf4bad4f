package text

import "io"

// asyncWriter writes full buffers on another core while the next is filled.
type asyncWriter struct {
	buffer []byte // append here, then call flushIfFull
	full   chan []byte
	done   chan writeResult
}

type writeResult struct {
	buffer []byte
	err    error
}

const asyncBufferSize = 256 << 10

func newAsyncWriter(out io.Writer) *asyncWriter {
	w := &asyncWriter{full: make(chan []byte), done: make(chan writeResult, 1)}
	w.done <- writeResult{}
	go func() {
		for b := range w.full {
			_, err := out.Write(b)
			w.done <- writeResult{b, err}
		}
	}()
	return w
}

func (w *asyncWriter) flushIfFull() error {
	if len(w.buffer) < asyncBufferSize {
		return nil
	}
	return w.flush()
}

// flush starts writing the buffer. Its error is that of the write before.
func (w *asyncWriter) flush() error {
	previous := <-w.done
	if previous.err != nil || len(w.buffer) == 0 {
		w.done <- previous
		return previous.err
	}
	w.full <- w.buffer
	w.buffer = previous.buffer[:0]
	return nil
}

func (w *asyncWriter) close() error {
	_ = w.flush() // the last result repeats its error
	close(w.full)
	return (<-w.done).err
}
