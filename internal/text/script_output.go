package text

import (
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/bpfprof/bpfprof/internal/relay"
)

// scriptOutput puts script's text together and writes it, on another core.
// Nearly all of that text is lines of stacks, so those are passed by number.
type scriptOutput struct {
	relay relay.Relay[scriptBatch]
	*scriptBatch

	// These belong to the other core.
	to     io.Writer
	lines  []lineSpan
	store  []byte // all lines, end to end
	buffer []byte
	err    error
}

type scriptBatch struct {
	text     []byte
	frames   []outputFrame // each goes into text at its offset
	newLines []string      // numbered on from those before
}

type outputFrame struct {
	ip     uint64
	line   uint32
	offset uint32
}

// lineSpan places a line in the store, where it starts with the address that it had last.
type lineSpan struct {
	start, end int
	ip         uint64
}

const (
	batchFrames = 16 << 10
	writeSize   = 128 << 10 // stays in a core's cache
)

func newScriptOutput(to io.Writer) *scriptOutput {
	o := &scriptOutput{to: to}
	o.scriptBatch = o.relay.Batch()
	return o
}

func (o *scriptOutput) flushIfFull() error {
	if len(o.frames) < batchFrames && len(o.text) < writeSize {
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
	for _, line := range batch.newLines {
		start := len(o.store)
		o.store = append(appendAddress(append(o.store, '\t'), 0), line...)
		o.lines = append(o.lines, lineSpan{start: start, end: len(o.store)})
	}
	b, copied := o.buffer[:0], uint32(0)
	for _, frame := range batch.frames {
		if frame.offset != copied {
			if len(b) >= writeSize {
				b = o.emit(b)
			}
			b, copied = append(b, batch.text[copied:frame.offset]...), frame.offset
		}
		line := &o.lines[frame.line]
		if line.ip != frame.ip { // another process may have the same code elsewhere
			line.ip = frame.ip
			appendAddress(o.store[:line.start+1], frame.ip)
		}
		b = append(b, o.store[line.start:line.end]...)
	}
	o.buffer = o.emit(append(b, batch.text[copied:]...))
	*batch = scriptBatch{batch.text[:0], batch.frames[:0], batch.newLines[:0]}
}

func (o *scriptOutput) emit(b []byte) []byte {
	if o.err == nil && len(b) > 0 {
		_, o.err = o.to.Write(b)
	}
	return b[:0]
}

// appendAddress is %16x, eight digits at a time.
func appendAddress(b []byte, addr uint64) []byte {
	const ones, spaces = 0x0101010101010101, 0x2020202020202020
	blanks := min(bits.LeadingZeros64(addr)/4, 15)
	for _, half := range [2]uint64{addr >> 32, addr & 0xffffffff} {
		half = (half | half<<16) & 0x0000ffff0000ffff
		half = (half | half<<8) & 0x00ff00ff00ff00ff
		half = (half | half<<4) & 0x0f0f0f0f0f0f0f0f
		letters := (half + 6*ones) >> 4 & ones
		digits := half + '0'*ones + letters*('a'-'9'-1)
		shown := uint64(1<<64-1) >> (8 * max(blanks, 0))
		b = binary.BigEndian.AppendUint64(b, digits&shown|spaces&^shown)
		blanks -= 8
	}
	return b
}
