package testrun

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/bpfprof/bpfprof/internal/base/files"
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

// DefaultPacket returns a small valid UDP packet, and says what it is.
func DefaultPacket() (packet []byte, description string, err error) {
	const payload = 22 // makes it 64 bytes long
	ethernet := layers.Ethernet{
		SrcMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, DstMAC: net.HardwareAddr{2, 0, 0, 0, 0, 2}, EthernetType: layers.EthernetTypeIPv4,
	}
	ip := layers.IPv4{
		Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP,
		SrcIP: defaultSource.Addr().AsSlice(), DstIP: defaultDestination.Addr().AsSlice(),
	}
	udp := layers.UDP{SrcPort: layers.UDPPort(defaultSource.Port()), DstPort: layers.UDPPort(defaultDestination.Port())}
	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	err = errors.Join(
		udp.SetNetworkLayerForChecksum(&ip),
		gopacket.SerializeLayers(buffer, options, &ethernet, &ip, &udp, gopacket.Payload(make([]byte, payload))))
	packet = buffer.Bytes()
	return packet, fmt.Sprintf("%d bytes of UDP from %v to %v", len(packet), defaultSource, defaultDestination), err
}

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

var pcapngMagic = []byte{0x0a, 0x0d, 0x0d, 0x0a}

// IsCapture reports whether data starts as a pcap or pcapng file does.
func IsCapture(data []byte) bool {
	_, err := pcapgo.NewReader(bytes.NewReader(data))
	return err == nil || bytes.HasPrefix(data, pcapngMagic)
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
	buffered := bufio.NewReader(unpacked)
	var source gopacket.PacketDataSource
	var link layers.LinkType
	if magic, _ := buffered.Peek(len(pcapngMagic)); bytes.Equal(magic, pcapngMagic) {
		source, err = pcapgo.NewNgReader(buffered, pcapgo.NgReaderOptions{WantMixedLinkType: true})
		if err != nil {
			return nil, err
		}
	} else {
		reader, err := pcapgo.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		source = reader
		link = reader.LinkType()
	}
	return func() ([]byte, int, error) {
		data, info, err := source.ReadPacketData()
		if err != nil {
			return nil, 0, err
		}
		if len(info.AncillaryData) > 0 {
			link, _ = info.AncillaryData[0].(layers.LinkType)
		}
		packet, err := asEthernet(data, link)
		return packet, info.Length - info.CaptureLength, err
	}, nil
}

// asEthernet replaces another link's header, such as that of "tcpdump -i any".
func asEthernet(data []byte, link layers.LinkType) ([]byte, error) {
	header := 0
	typeAt := -1
	switch link {
	case layers.LinkTypeEthernet:
		return data, nil
	case layers.LinkTypeLinuxSLL:
		header = 16
		typeAt = 14
	case layers.LinkTypeLinuxSLL2:
		header = 20
		typeAt = 0
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		header = 4
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6:
	default:
		return nil, fmt.Errorf("its link type is %d, but BPF programs need Ethernet or IP", uint16(link))
	}
	packet := []byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1}
	switch {
	case len(data) <= header:
		return packet, nil
	case typeAt >= 0:
		packet = append(packet, data[typeAt:typeAt+2]...)
	case data[header]>>4 == 6:
		packet = binary.BigEndian.AppendUint16(packet, uint16(layers.EthernetTypeIPv6))
	default:
		packet = binary.BigEndian.AppendUint16(packet, uint16(layers.EthernetTypeIPv4))
	}
	return append(packet, data[header:]...), nil
}
