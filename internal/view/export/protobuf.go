package export

import "encoding/binary"

// message is an encoded protocol buffer. pprof's own model would hold pointers
// and two maps for every sample, and costs every command its start-up.
type message []byte

const (
	wireVarint = 0
	wireBytes  = 2
)

// number appends a varint field, unless it has the default value.
func (m message) number(field int, value uint64) message {
	if value == 0 {
		return m
	}
	return binary.AppendUvarint(append(m, byte(field<<3|wireVarint)), value)
}

// bytes appends a string, a message or packed numbers.
func (m message) bytes(field int, value []byte) message {
	return append(binary.AppendUvarint(append(m, byte(field<<3|wireBytes)), uint64(len(value))), value...)
}

// numbers returns a message whose fields 1, 2 and so on have these values.
func numbers(values ...uint64) message {
	var m message
	for i, value := range values {
		m = m.number(i+1, value)
	}
	return m
}
