package pcap

import (
	"errors"
	"io"
)

// The types of pcapng's blocks that matter here.
const (
	sectionBlock   = 0x0a0d0d0a
	interfaceBlock = 1
	obsoleteBlock  = 2
	simpleBlock    = 3
	enhancedBlock  = 6
)

var errDamagedBlock = errors.New("a block of the file is damaged")

func (r *Reader) nextInBlocks() (Packet, error) {
	const capturedAt, lengthAt, dataAt = 12, 16, 20
	for {
		blockType, body, err := r.nextBlock()
		if err != nil {
			return Packet{}, err
		}
		switch blockType {
		case sectionBlock:
			r.links = nil
		case interfaceBlock:
			if len(body) < 2 {
				return Packet{}, errDamagedBlock
			}
			r.links = append(r.links, LinkType(r.order.Uint16(body)))
		case simpleBlock:
			if len(body) < 4 {
				return Packet{}, errDamagedBlock
			}
			length := r.order.Uint32(body)
			return r.packet(0, body[4:][:min(int(length), len(body)-4)], length)
		case enhancedBlock, obsoleteBlock:
			if len(body) < dataAt || int(r.order.Uint32(body[capturedAt:])) > len(body)-dataAt {
				return Packet{}, errDamagedBlock
			}
			iface := r.order.Uint32(body)
			if blockType == obsoleteBlock {
				iface = uint32(r.order.Uint16(body))
			}
			return r.packet(iface, body[dataAt:][:r.order.Uint32(body[capturedAt:])], r.order.Uint32(body[lengthAt:]))
		}
	}
}

// nextBlock returns a block without its type and its length, which stands before and after the body.
func (r *Reader) nextBlock() (blockType uint32, body []byte, err error) {
	const framing, byteOrderMagic = 12, 0x1a2b3c4d
	start, err := r.in.Peek(framing)
	if errors.Is(err, io.EOF) && len(start) > 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, nil, err
	}
	blockType = r.order.Uint32(start) // that of a section reads the same in both orders
	if blockType == sectionBlock {
		order := orderOf(start[8:], byteOrderMagic)
		if order == nil {
			return 0, nil, errDamagedBlock
		}
		r.order = order
	}
	size := r.order.Uint32(start[4:])
	if size < framing {
		return 0, nil, errDamagedBlock
	}
	block, err := r.read(size)
	if err != nil {
		return 0, nil, err
	}
	return blockType, block[8 : size-4], nil
}
