package testrun

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/pcap"
)

const (
	// MaxPackets is how many packets of a capture are used.
	MaxPackets = 100_000
	// MaxPacketSize is above what any kernel takes for a test run.
	MaxPacketSize = 1 << 17

	maxCaptureBytes = 256 << 20
	ethernetHeader  = 14
)

var (
	defaultSource      = netip.MustParseAddrPort("10.0.0.1:12345")
	defaultDestination = netip.MustParseAddrPort("10.0.0.2:9")
)

// DefaultPacketText says what DefaultPacket is.
const DefaultPacketText = "64 bytes of UDP from 10.0.0.1:12345 to 10.0.0.2:9"

// DefaultPacket returns a small valid UDP packet.
func DefaultPacket() []byte {
	const payload = 22
	ip := []byte{0x45, 0, 0, 50, 0, 0, 0, 0, 64, 17, 0x66, 0xb9, 10, 0, 0, 1, 10, 0, 0, 2}
	udp := []byte{0x30, 0x39, 0, 9, 0, 30, 0xbb, 0x6d}
	return slices.Concat(madeUpAddresses, typeIPv4, ip, udp, make([]byte, payload))
}

// These are the parts of an Ethernet header.
var (
	madeUpAddresses = []byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1}
	typeIPv4        = []byte{0x08, 0x00}
	typeIPv6        = []byte{0x86, 0xdd}
)

func etherType(packet []byte) uint16 {
	if len(packet) < ethernetHeader {
		return 0
	}
	return binary.BigEndian.Uint16(packet[ethernetHeader-2:])
}

// Capture is the packets of a pcap or pcapng file, each with an Ethernet header.
type Capture struct {
	Packets [][]byte
	More    bool // the file goes on past the limits
	Cut     bool // it ends in the middle of a packet
	Padded  int  // packets whose ends were not captured, and are zeros here
}

// ReadCapture reads a capture, which may be compressed.
func ReadCapture(r io.Reader) (*Capture, error) {
	next, err := openCapture(r)
	if err != nil {
		return nil, fmt.Errorf("it is not a pcap or pcapng capture: %w", err)
	}
	capture := &Capture{}
	for size := 0; ; {
		packet, missing, err := next()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			capture.Cut = errors.Is(err, io.ErrUnexpectedEOF)
			break
		} else if err != nil {
			return nil, fmt.Errorf("packet %d: %w", len(capture.Packets)+1, err)
		}
		if len(capture.Packets) == MaxPackets || size > maxCaptureBytes {
			capture.More = true
			break
		}
		if missing > 0 {
			packet = append(packet, make([]byte, min(missing, MaxPacketSize))...)
			capture.Padded++
		}
		capture.Packets = append(capture.Packets, packet)
		size += len(packet)
	}
	if len(capture.Packets) == 0 {
		return nil, errors.New("the capture has no packets")
	}
	return capture, nil
}

// openCapture returns a function that reads a packet, and says how many of its bytes were not captured.
func openCapture(r io.Reader) (func() (packet []byte, missing int, err error), error) {
	unpacked, err := files.Unpack(r)
	if err != nil {
		return nil, err
	}
	reader, err := pcap.NewReader(unpacked)
	if err != nil {
		return nil, err
	}
	return func() ([]byte, int, error) {
		captured, err := reader.Next()
		if err != nil {
			return nil, 0, err
		}
		packet, err := asEthernet(captured.Data, captured.Link)
		return packet, captured.Missing, err
	}, nil
}

// asEthernet replaces another link's header, such as that of "tcpdump -i any".
func asEthernet(data []byte, link pcap.LinkType) ([]byte, error) {
	header := 0
	typeAt := -1
	switch link {
	case pcap.Ethernet:
		return data, nil
	case pcap.LinuxSLL:
		header = 16
		typeAt = 14
	case pcap.LinuxSLL2:
		header = 20
		typeAt = 0
	case pcap.Null, pcap.Loop:
		header = 4
	case pcap.Raw, pcap.IPv4, pcap.IPv6:
	default:
		return nil, fmt.Errorf("its link type is %d, but BPF programs need Ethernet or IP", uint16(link))
	}
	etherType := typeIPv4
	switch {
	case len(data) <= header:
		return slices.Clone(madeUpAddresses), nil
	case typeAt >= 0:
		etherType = data[typeAt : typeAt+2]
	case data[header]>>4 == 6:
		etherType = typeIPv6
	}
	return slices.Concat(madeUpAddresses, etherType, data[header:]), nil
}
