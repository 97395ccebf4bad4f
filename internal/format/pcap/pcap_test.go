package pcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The layouts are those of the IETF's drafts for pcap and pcapng. Package testrun reads files that gopacket wrote.

func words(order binary.AppendByteOrder, values ...uint32) (b []byte) {
	for _, v := range values {
		b = order.AppendUint32(b, v)
	}
	return b
}

func block(order binary.AppendByteOrder, blockType uint32, body ...[]byte) []byte {
	joined := slices.Concat(body...)
	size := uint32(len(joined) + 12)
	return slices.Concat(words(order, blockType, size), joined, words(order, size))
}

func section(order binary.AppendByteOrder, link LinkType) []byte {
	const comments = 0xbad
	return slices.Concat(
		block(order, sectionBlock, words(order, 0x1a2b3c4d, 0, 0, 0)),
		block(order, interfaceBlock, order.AppendUint16(nil, uint16(link)), make([]byte, 6)),
		block(order, comments, []byte("skip")),
		block(order, enhancedBlock, words(order, 0, 0, 0, 3, 5), []byte("abc\x00")),
		block(order, simpleBlock, words(order, 2), []byte("de\x00\x00")))
}

func readAll(file []byte) (packets []Packet, err error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var p Packet
		p, err = r.Next()
		if err == nil {
			packets = append(packets, p)
		}
	}
	return packets, err
}

func examples() map[string][]Packet {
	big, little := binary.BigEndian, binary.LittleEndian
	return map[string][]Packet{
		string(words(big, nanosecondMagic, 0, 0, 0, 0, uint32(Raw), 0, 0, 3, 5)) + "abc": {{Raw, []byte("abc"), 2}},
		string(slices.Concat(section(big, Raw), section(little, Loop))): {
			{Raw, []byte("abc"), 2}, {Raw, []byte("de"), 0}, {Loop, []byte("abc"), 2}, {Loop, []byte("de"), 0},
		},
	}
}

func TestBothFormatsInBothByteOrders(t *testing.T) {
	for file, want := range examples() {
		got, err := readAll([]byte(file))
		if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, io.EOF) {
			t.Errorf("%v\n%s", err, diff)
		}
		got, err = readAll([]byte(file[:len(file)-1]))
		if len(got) != len(want)-1 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut short: %d packets, %v", len(got), err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for file := range examples() {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		packets, _ := readAll(file)
		size := 0
		for _, p := range packets {
			size += len(p.Data)
		}
		if size > len(file) {
			t.Errorf("%d bytes of packets in a file of %d", size, len(file))
		}
	})
}
