package bpfprog

import (
	"encoding/binary"
	"fmt"
	"math"
)

// payloadVersion starts every private payload. It changes only if an old reader
// would misread a new payload; new fields do not need that.
const payloadVersion = 1

// encoder writes the values of a private payload.
type encoder []byte

func (e *encoder) uint(v uint64)  { *e = binary.AppendUvarint(*e, v) }
func (e *encoder) u32(v uint32)   { e.uint(uint64(v)) }
func (e *encoder) str(s string)   { e.uint(uint64(len(s))); *e = append(*e, s...) }
func (e *encoder) bytes(b []byte) { e.uint(uint64(len(b))); *e = append(*e, b...) }

// field writes a tag and the length of what write adds, so that readers can
// skip fields, and the ends of fields, that they do not know.
func (e *encoder) field(tag uint64, write func(*encoder)) {
	var body encoder
	write(&body)
	e.uint(tag)
	e.bytes(body)
}

// decoder reads what encoder wrote. After an error every value is zero.
type decoder struct {
	rest []byte
	err  error
}

func openPayload(payload []byte) *decoder {
	d := &decoder{rest: payload}
	if version := d.uint(); d.err == nil && version != payloadVersion {
		d.fail(fmt.Errorf("it has version %d and this bpfprof reads version %d: upgrade bpfprof", version, payloadVersion))
	}
	return d
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.rest, d.err = nil, err
	}
}

func (d *decoder) uint() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.fail(errTruncated)
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) u32() uint32 {
	v := d.uint()
	if v > math.MaxUint32 {
		d.fail(fmt.Errorf("%d does not fit in 32 bits", v))
		return 0
	}
	return uint32(v)
}

func (d *decoder) bytes() []byte {
	n := d.uint()
	if n > uint64(len(d.rest)) {
		d.fail(errTruncated)
		return nil
	}
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) str() string { return string(d.bytes()) }

// fields calls read for each remaining field and returns the first error.
func (d *decoder) fields(read func(tag uint64, body *decoder)) error {
	var body decoder
	for len(d.rest) > 0 {
		tag := d.uint()
		if body = (decoder{rest: d.bytes()}); d.err == nil {
			read(tag, &body)
		}
		if body.err != nil {
			d.fail(body.err)
		}
	}
	return d.err
}
