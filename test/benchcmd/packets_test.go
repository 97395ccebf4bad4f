package benchcmd

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

// packet returns one with a TTL of 64, whose last byte is its length modulo 100.
func packet(length int, ipv6 bool) []byte {
	p := make([]byte, length)
	copy(p, []byte{2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x08, 0x00, 0x45, 0, 0, 0, 0, 0, 0, 0, 64, 17})
	if ipv6 {
		copy(p[12:], []byte{0x86, 0xdd, 0x60})
	}
	p[length-1] = byte(length % 100)
	return p
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pcap(t testing.TB, packets ...[]byte) []byte {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	must(t, w.WriteFileHeader(65535, layers.LinkTypeEthernet))
	for _, p := range packets {
		must(t, w.WritePacket(gopacket.CaptureInfo{CaptureLength: len(p), Length: len(p)}, p))
	}
	return file.Bytes()
}

var returnsOnTheOriginal = map[string]string{
	"tc_ttl": "TC_ACT_OK", "tc_grow": "TC_ACT_OK", "xdp_encap": "XDP_TX", "xdp_trim": "XDP_TX", "socket_length": "50",
}

func TestEveryRunSeesTheOriginalPacket(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	object := programs.Compile(t, "packets")
	r := bench(t, box, object)
	r.wantReturns(t, returnsOnTheOriginal)
	for _, p := range r.Programs {
		if (p.OneByOne != "") != (p.Name == "tc_grow") {
			t.Errorf("%s ran one by one because %q", p.Name, p.OneByOne)
		}
	}
	r = bench(t, box, object, "--prog", "tc_ttl,xdp_encap", "--data", box.Write("packet", packet(1499, false)), "--set", "length=1499")
	r.wantReturns(t, map[string]string{"tc_ttl": "TC_ACT_OK", "xdp_encap": "XDP_TX"})
}

func TestEachPacketOfACaptureRunsEquallyOften(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	capture := pcap(t, packet(1514, false), packet(42, false), packet(99, true), packet(42, false), []byte("runt"))
	r := bench(t, box, programs.Compile(t, "packets"), "--prog", "xdp_last,tc_last,socket_length", "--pcap", box.Write("in.pcap", capture))
	for name, values := range map[string][3]string{
		"xdp_last": {"1514014", "42042", "99099"}, "tc_last": {"1514014", "42042", "-99099"}, "socket_length": {"1500", "28", "85"},
	} {
		p := r.program(t, name)
		each := p.Old.Returns[values[0]]
		if diff := cmp.Diff(map[string]uint64{values[0]: each, values[1]: 2 * each, values[2]: each}, p.Old.Returns); diff != "" || p.OneByOne != "" {
			t.Errorf("%s, %q (-want +got):\n%s", name, p.OneByOne, diff)
		}
	}
	if len(r.Notes) == 0 {
		t.Fatal("nothing says that a packet was left out")
	}
	wantAll(t, r.Notes[0], "without 1 packet")
}
