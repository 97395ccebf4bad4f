package perffile

import (
	"math/bits"
	"slices"
)

// A sample with a copy of the user stack may also have the chain of frame
// pointers, which reaches callers beyond the copy. perf would show both, one
// after the other. So the chain is stored after the sample's last field, where
// perf does not look: its addresses, then a word with their number and frameChainMark.
const frameChainMark = 0xb9f0c4a1 << 32

// SetAsideFrameChain moves the user part of the call chain of a sample that has
// a copy of its stack to the end of the record, whose size stays the same.
// s is the parsed rec, and is spoilt.
func (s *Sample) SetAsideFrameChain(rec *Record) {
	attr := &s.Event.Attr
	if attr.SampleType&SampleUserStack == 0 {
		return
	}
	kernelWords := slices.Index(s.Callchain, ContextUser)
	if kernelWords < 0 {
		return
	}
	c := rec.cursor()
	wordsBefore := bits.OnesCount64(uint64(attr.SampleType & basicSampleFields &^ SampleCallchain))
	c.bytes(8 * uint64(wordsBefore))
	if attr.SampleType&SampleRead != 0 {
		new(SampleExtras).parseCounters(&c, attr.ReadFormat)
	}
	chain := rec.Body[len(rec.Body)-len(c.b):]
	le.PutUint64(chain, uint64(kernelWords))

	var room [1024]byte
	frames := s.Callchain[kernelWords+1:]
	trailer := le.AppendUint64(appendWords(room[:0], frames...), frameChainMark|uint64(len(frames)))
	user := chain[8+8*kernelWords:]
	end := copy(user, user[len(trailer):])
	copy(user[end:], trailer)
}

// frameChain returns what SetAsideFrameChain moved to the end of the record, or nil.
func (c *cursor) frameChain(scratch *[]uint64) []uint64 {
	if c.big || len(c.b) < 8 {
		return nil
	}
	room := uint64(len(c.b) - 8)
	count := le.Uint64(c.b[room:]) ^ frameChainMark
	if count > room/8 {
		return nil
	}
	c.bytes(room - 8*count)
	return c.words(count, scratch)
}
