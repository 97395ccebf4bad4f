// Package payload encodes the content of bpfprof's own records, as docs/format-bpf.md describes it.
package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// version starts every payload. It changes only if an old reader would misread
// a new payload; new fields do not need that.
const version = 1

// Encoder is a payload, or the body of a field, so far.
type Encoder []byte

// New starts a payload.
func New() Encoder { return Encoder{version} }

// Empty reports whether nothing has been added since New.
func (e *Encoder) Empty() bool { return len(*e) == len(New()) }

// Uint adds a number.
func (e *Encoder) Uint(v uint64) { *e = binary.AppendUvarint(*e, v) }

// Uint32 adds a number.
func (e *Encoder) Uint32(v uint32) { e.Uint(uint64(v)) }

// Text adds a length and that many bytes.
func (e *Encoder) Text(s string) {
	e.Uint(uint64(len(s)))
	*e = append(*e, s...)
}

// Field adds a tag and the length of what write adds, so that readers can skip
// fields, and the ends of fields, that they do not know.
func (e *Encoder) Field(tag uint64, write func(*Encoder)) {
	var body Encoder
	write(&body)
	e.Uint(tag)
	e.Uint(uint64(len(body)))
	*e = append(*e, body...)
}

// Decoder reads what an Encoder wrote. After an error every value is zero.
type Decoder struct {
	Rest []byte // what has not been read
	Err  error  // the first
}

var errTruncated = errors.New("it is shorter than its contents")

// Open starts reading a payload.
func Open(payload []byte) *Decoder {
	d := &Decoder{Rest: payload}
	if found := d.Uint(); found != version {
		d.Fail(fmt.Errorf("it has version %d and this bpfprof reads version %d: upgrade bpfprof", found, version))
	}
	return d
}

// Fail ends the reading, unless an earlier error has.
func (d *Decoder) Fail(err error) {
	if d.Err == nil {
		d.Rest, d.Err = nil, err
	}
}

// Uint reads a number.
func (d *Decoder) Uint() uint64 {
	v, n := binary.Uvarint(d.Rest)
	if n <= 0 {
		d.Fail(errTruncated)
		return 0
	}
	d.Rest = d.Rest[n:]
	return v
}

// Uint32 reads a number that must fit.
func (d *Decoder) Uint32() uint32 {
	v := d.Uint()
	if v > math.MaxUint32 {
		d.Fail(fmt.Errorf("%d does not fit in 32 bits", v))
		return 0
	}
	return uint32(v)
}

// Bytes reads a length and that many bytes, which it does not copy.
func (d *Decoder) Bytes() []byte {
	n := d.Uint()
	if n > uint64(len(d.Rest)) {
		d.Fail(errTruncated)
		return nil
	}
	b := d.Rest[:n]
	d.Rest = d.Rest[n:]
	return b
}

// Text is Bytes as a string.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// Fields calls read for each remaining field, and returns the first error.
func (d *Decoder) Fields(read func(tag uint64, body *Decoder)) error {
	var body Decoder
	for len(d.Rest) > 0 {
		tag := d.Uint()
		if body = (Decoder{Rest: d.Bytes()}); d.Err == nil {
			read(tag, &body)
		}
		if body.Err != nil {
			d.Fail(body.Err)
		}
	}
	return d.Err
}
