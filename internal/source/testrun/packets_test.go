package testrun

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// captures returns a pcap and a pcapng file of one packet, of which so many bytes are missing.
func captures(t testing.TB, link layers.LinkType, data []byte, missing int) [][]byte {
	info := gopacket.CaptureInfo{CaptureLength: len(data), Length: len(data) + missing}
	var old, next bytes.Buffer
	w := pcapgo.NewWriter(&old)
	ng, err := pcapgo.NewNgWriter(&next, link)
	for _, err := range []error{err, w.WriteFileHeader(65535, link), w.WritePacket(info, data), ng.WritePacket(info, data), ng.Flush()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return [][]byte{old.Bytes(), next.Bytes()}
}

func TestCapturesOfEachLinkGiveEthernetPackets(t *testing.T) {
	packet, _, err := DefaultPacket()
	if err != nil {
		t.Fatal(err)
	}
	ip := packet[ethernetHeader:]
	for link, data := range map[layers.LinkType][]byte{
		layers.LinkTypeEthernet:  packet,
		layers.LinkTypeRaw:       ip,
		layers.LinkTypeNull:      slices.Concat([]byte{2, 0, 0, 0}, ip),
		layers.LinkTypeLinuxSLL:  slices.Concat(make([]byte, 14), []byte{8, 0}, ip),
		layers.LinkTypeLinuxSLL2: slices.Concat([]byte{8, 0}, make([]byte, 18), ip),
	} {
		const missing = 10
		for _, file := range captures(t, link, data[:len(data)-missing], missing) {
			got, err := ReadCapture(bytes.NewReader(file))
			if diff := cmp.Diff(&Capture{Packets: [][]byte{packet}, Padded: 1}, got); err != nil || diff != "" {
				t.Errorf("%v: %v (-want +got):\n%s", link, err, diff)
			}
		}
	}
}

func TestACaptureThatIsCutOrTooLongGivesItsStart(t *testing.T) {
	const fileHeader = 24
	file := captures(t, layers.LinkTypeEthernet, make([]byte, 20), 0)[0]
	record := file[fileHeader:]
	cut, err := ReadCapture(bytes.NewReader(slices.Concat(file, record[:20])))
	if err != nil || !cut.Cut || len(cut.Packets) != 1 {
		t.Errorf("got %+v, %v", cut, err)
	}
	long, err := ReadCapture(bytes.NewReader(slices.Concat(file, bytes.Repeat(record, MaxPackets))))
	if err != nil || !long.More || len(long.Packets) != MaxPackets {
		t.Errorf("a long capture: %v", err)
	}
}

func FuzzReadCapture(f *testing.F) {
	for _, file := range captures(f, layers.LinkTypeLinuxSLL, make([]byte, 40), 3) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if capture, err := ReadCapture(bytes.NewReader(file)); err == nil && len(capture.Packets) == 0 {
			t.Error("there are no packets, and no error")
		}
	})
}
