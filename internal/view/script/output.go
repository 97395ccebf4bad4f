package script

import (
	"io"

	"github.com/bpfprof/bpfprof/internal/base/relay"
)

// scriptOutput puts script's text together and writes it, on another core.
// Nearly all of that text is lines of stacks, so those are passed by number.
type scriptOutput struct {
	relay relay.Relay[scriptBatch]
	*scriptBatch

	// These belong to the other core, as do the lineTables.
	to        io.Writer
	formatter stackFormatter
	buffer    []byte
	err       error
}

type scriptBatch struct {
	text   []byte
	stacks []outputStack
	frames []outputFrame // of the stacks, end to end

	newPieces []string // numbered on from those before
	newLines  []newLine
}

// outputStack is the next frames, which go into text at an offset.
type outputStack struct {
	lines         *lineTable
	offset, depth int32
}

type outputFrame struct {
	ip     uint64
	id     uint32 // of its Location
	offset uint32 // in its function, or 0 for that of the Location
}

type newLine struct {
	table *lineTable
	id    uint32
	stackLine
}

const (
	batchFrames = 64 << 10
	batchText   = 256 << 10
	writeSize   = 64 << 10 // stays in a core's cache
)

func newScriptOutput(to io.Writer) *scriptOutput {
	o := &scriptOutput{to: to}
	o.scriptBatch = o.relay.Batch()
	return o
}

func (o *scriptOutput) flushIfFull() error {
	if len(o.frames) < batchFrames && len(o.text) < batchText {
		return nil
	}
	return o.flush()
}

// flush starts writing the batch. Its error is that of the one before.
func (o *scriptOutput) flush() error {
	if o.relay.Wait(); o.err != nil {
		return o.err
	}
	o.relay.Pass(o.write)
	o.scriptBatch = o.relay.Batch()
	return nil
}

func (o *scriptOutput) close() error {
	_ = o.flush() // its error stays in o.err
	o.relay.Wait()
	return o.err
}

func (o *scriptOutput) write(batch *scriptBatch) {
	for _, text := range batch.newPieces {
		o.formatter.addPiece(text)
	}
	for _, line := range batch.newLines {
		*line.table.At(line.id) = line.stackLine
	}
	b, copied, frames := o.buffer[:0], int32(0), batch.frames
	for _, stack := range batch.stacks {
		if len(b) >= writeSize {
			b = o.emit(b)
		}
		b, copied = append(b, batch.text[copied:stack.offset]...), stack.offset
		b = o.formatter.appendStack(b, stack.lines, frames[:stack.depth])
		frames = frames[stack.depth:]
	}
	o.buffer = o.emit(append(b, batch.text[copied:]...))
	*batch = scriptBatch{batch.text[:0], batch.stacks[:0], batch.frames[:0], batch.newPieces[:0], batch.newLines[:0]}
}

func (o *scriptOutput) emit(b []byte) []byte {
	if o.err == nil && len(b) > 0 {
		_, o.err = o.to.Write(b)
	}
	return b[:0]
}
