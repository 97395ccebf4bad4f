// Package pcap reads the packets of pcap and pcapng files. gopacket would too, but
// its tables add 7 MB to the binary and 3 MB to the memory of every command.
package pcap

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// LinkType says which header a packet starts with.
type LinkType uint16

// The link types that hold IP, as tcpdump.org numbers them.
const (
	Null      LinkType = 0
	Ethernet  LinkType = 1
	Raw       LinkType = 101
	Loop      LinkType = 108
	LinuxSLL  LinkType = 113
	IPv4      LinkType = 228
	IPv6      LinkType = 229
	LinuxSLL2 LinkType = 276
)

// Packet is one packet of a capture.
type Packet struct {
	Link    LinkType
	Data    []byte
	Missing int // bytes at its end that were not captured
}

// maxBlock is the limit of Wireshark, far above any packet.
const maxBlock = 16 << 20

// Reader reads a capture.
type Reader struct {
	in    *bufio.Reader
	order binary.ByteOrder
	isNG  bool
	links []LinkType // by interface
}

// orderOf returns the byte order in which data starts with one of magics, or nil.
func orderOf(data []byte, magics ...uint32) binary.ByteOrder {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, magic := range magics {
			if len(data) >= 4 && order.Uint32(data) == magic {
				return order
			}
		}
	}
	return nil
}

const microsecondMagic, nanosecondMagic = 0xa1b2c3d4, 0xa1b23c4d

// IsCapture reports whether data starts as a pcap or pcapng file does.
func IsCapture(data []byte) bool {
	return orderOf(data, microsecondMagic, nanosecondMagic, sectionBlock) != nil
}

// NewReader reads the start of a capture.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: bufio.NewReader(in)}
	magic, err := r.in.Peek(4)
	if !IsCapture(magic) {
		return nil, errors.Join(errors.New("it starts with neither's magic number"), err)
	}
	r.order = orderOf(magic, microsecondMagic, nanosecondMagic, sectionBlock)
	r.isNG = r.order.Uint32(magic) == sectionBlock
	if r.isNG {
		return r, nil
	}
	const headerSize, linkAt = 24, 20
	header, err := r.read(headerSize)
	if err != nil {
		return nil, err
	}
	r.links = []LinkType{LinkType(r.order.Uint32(header[linkAt:]))}
	return r, nil
}

// Next returns the next packet. The error is io.EOF at the end, and io.ErrUnexpectedEOF if the file is cut short.
func (r *Reader) Next() (Packet, error) {
	if r.isNG {
		return r.nextInBlocks()
	}
	const headerSize, capturedAt, lengthAt = 16, 8, 12
	if _, err := r.in.Peek(1); err != nil {
		return Packet{}, err
	}
	header, err := r.read(headerSize)
	if err != nil {
		return Packet{}, err
	}
	data, err := r.read(r.order.Uint32(header[capturedAt:]))
	if err != nil {
		return Packet{}, err
	}
	return r.packet(0, data, r.order.Uint32(header[lengthAt:]))
}

func (r *Reader) packet(iface uint32, data []byte, length uint32) (Packet, error) {
	if uint64(iface) >= uint64(len(r.links)) {
		return Packet{}, fmt.Errorf("the file does not describe its interface, %d", iface)
	}
	return Packet{Link: r.links[iface], Data: data, Missing: max(0, int(length)-len(data))}, nil
}

// read returns bytes that must be there.
func (r *Reader) read(size uint32) ([]byte, error) {
	if size > maxBlock {
		return nil, fmt.Errorf("it claims %d bytes, and the limit is %d", size, maxBlock)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r.in, data)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}
