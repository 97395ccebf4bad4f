package perffile

import (
	"errors"
	"fmt"
)

// PrivateKind identifies the content of a private payload. The numbers are
// part of the file format.
type PrivateKind uint32

// The kinds of private payload. Each is encoded by the package named.
const (
	privateBegin    PrivateKind = 1 // the format version; ends the prologue
	privateEnd      PrivateKind = 2 // the recording was finished in order
	privateFeature  PrivateKind = 3 // a feature that no feature record can carry
	privateEventIDs PrivateKind = 4 // more ids for an event

	PrivateNote          PrivateKind = 16 // perffile.Note
	PrivateProgram       PrivateKind = 17 // bpfprog
	PrivateBTF           PrivateKind = 18 // bpfprog
	PrivateRunStats      PrivateKind = 19 // bpfprog
	PrivateKernelSymbols PrivateKind = 20 // kernelsym
	PrivateKernelCode    PrivateKind = 21 // kernelsym
	PrivateCPUTime       PrivateKind = 22 // perffile.CPUTime
)

// FormatVersion is the version of the private records that this package
// writes, and the highest that it reads.
const FormatVersion = 1

// A payload travels in EVENT_UPDATE records of a subtype that perf ignores:
//
//	u64 subtype; u64 event id; u32 kind; u32 total; u32 offset; u32 length; data, padded to 8
const (
	privateSubtype   = 0x666f7270667062 // "bpfprof"
	privateHeadSize  = 32
	privateChunkSize = maxRecordSize - recordHeaderSize - privateHeadSize
)

func appendPrivate(b []byte, eventID uint64, kind PrivateKind, payload []byte) []byte {
	for offset := 0; ; {
		chunk := payload[offset:min(offset+privateChunkSize, len(payload))]
		var start int
		b, start = beginRecord(b, RecordEventUpdate, 0)
		b = appendPair(appendWords(b, privateSubtype, eventID), int32(kind), int32(len(payload)))
		b = append(appendPair(b, int32(offset), int32(len(chunk))), chunk...)
		b = endRecord(append(b, make([]byte, -len(chunk)&7)...), start)
		if offset += len(chunk); offset == len(payload) {
			return b
		}
	}
}

// assembler joins the chunks of one payload at a time.
type assembler struct {
	kind    PrivateKind
	payload []byte
}

// add takes the record body after its event id. It reports whether payload is whole.
func (a *assembler) add(c *cursor) (whole bool, err error) {
	kind, total, offset := PrivateKind(c.u32()), int64(c.u32()), int64(c.u32())
	chunk := c.bytes(uint64(c.u32()))
	if offset == 0 {
		a.kind, a.payload = kind, nil
	}
	switch {
	case c.short:
		return false, errShort
	case total > maxSectionSize:
		return false, fmt.Errorf("it claims %d bytes, and the limit is %d", total, maxSectionSize)
	case kind != a.kind || offset != int64(len(a.payload)) || offset+int64(len(chunk)) > total:
		return false, errors.New("its parts do not fit together")
	}
	a.payload = append(a.payload, chunk...)
	return int64(len(a.payload)) == total, nil
}

// Note is something the recorder wants every reader of the recording to know:
// what it could not do or lost, with the cause and the cure.
type Note struct {
	// Topic keeps a note from being said twice: a later note replaces an
	// earlier one on the same topic, and what a reader would say about it.
	Topic string
	Text  string
}

// Topics that readers also speak about.
const (
	TopicKernelSymbols = "kernel-symbols" // kernel addresses have no names
	TopicBPFCode       = "bpf-code"       // programs are missing or incomplete
	TopicLost          = "lost"           // the kernel dropped records
	TopicThrottled     = "throttled"      // the kernel slowed sampling down
)

// Encode returns the payload of a PrivateNote.
func (n Note) Encode() []byte { return AppendText(AppendText(nil, n.Topic), n.Text) }

// DecodeNote decodes the payload of a PrivateNote.
func DecodeNote(payload []byte) (Note, error) {
	c := cursor{b: payload}
	n := Note{Topic: c.text(), Text: c.text()}
	return n, c.err()
}
