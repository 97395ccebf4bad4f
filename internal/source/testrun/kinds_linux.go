package testrun

import (
	"encoding/binary"
	"strconv"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A kind says how programs of one type are test-run.
type kind struct {
	takesPacket bool
	// untimed marks the types for which the kernel reports no duration.
	untimed bool
	// restore says how the stub undoes a run. Without it, each run is a system call.
	restore *restorer
	// context returns what the kernel needs where the user gave none.
	context func(packet []byte) []byte
	returns map[int32]string
}

var tcKind = kind{takesPacket: true, restore: &tcRestorer, returns: map[int32]string{
	-1: "TC_ACT_UNSPEC", 0: "TC_ACT_OK", 1: "TC_ACT_RECLASSIFY", 2: "TC_ACT_SHOT", 3: "TC_ACT_PIPE", 4: "TC_ACT_STOLEN",
	5: "TC_ACT_QUEUED", 6: "TC_ACT_REPEAT", 7: "TC_ACT_REDIRECT", 8: "TC_ACT_TRAP",
}}

var bpfReturns = map[int32]string{0: "BPF_OK", 2: "BPF_DROP", 7: "BPF_REDIRECT", 128: "BPF_LWT_REROUTE", 129: "BPF_FLOW_DISSECTOR_CONTINUE"}

var skReturns = map[int32]string{0: "SK_DROP", 1: "SK_PASS"}

var kinds = map[ebpf.ProgramType]kind{
	ebpf.XDP: {takesPacket: true, restore: &xdpRestorer, returns: map[int32]string{
		0: "XDP_ABORTED", 1: "XDP_DROP", 2: "XDP_PASS", 3: "XDP_TX", 4: "XDP_REDIRECT",
	}},
	ebpf.SchedCLS:      tcKind,
	ebpf.SchedACT:      tcKind,
	ebpf.SocketFilter:  {takesPacket: true, restore: &socketRestorer},
	ebpf.CGroupSKB:     {takesPacket: true, restore: &cgroupRestorer, returns: skReturns},
	ebpf.LWTIn:         {takesPacket: true, returns: bpfReturns},
	ebpf.LWTOut:        {takesPacket: true, returns: bpfReturns},
	ebpf.LWTXmit:       {takesPacket: true, returns: bpfReturns},
	ebpf.FlowDissector: {takesPacket: true, returns: bpfReturns},
	ebpf.Netfilter:     {takesPacket: true, context: netfilterContext, returns: map[int32]string{0: "NF_DROP", 1: "NF_ACCEPT"}},
	ebpf.SkLookup:      {context: lookupContext, returns: skReturns},
	ebpf.RawTracepoint: {untimed: true, context: zeros(12 * 8)}, // the most arguments that a tracepoint has
	ebpf.Syscall:       {untimed: true, context: zeros(1024)},
}

func (k kind) returnName(value uint32) string {
	if name, ok := k.returns[int32(value)]; ok {
		return name
	}
	return strconv.Itoa(int(int32(value)))
}

func zeros(size int) func([]byte) []byte {
	return func([]byte) []byte { return make([]byte, size) }
}

// netfilterContext returns the start of a struct nf_hook_state.
func netfilterContext(packet []byte) []byte {
	if etherType(packet) == unix.ETH_P_IPV6 {
		return []byte{unix.NF_INET_PRE_ROUTING, unix.NFPROTO_IPV6}
	}
	return []byte{unix.NF_INET_PRE_ROUTING, unix.NFPROTO_IPV4}
}

// lookupContext returns a struct bpf_sk_lookup for the default packet.
func lookupContext([]byte) []byte {
	const family, protocol, remoteIP, remotePort, localIP, localPort, size = 8, 12, 16, 36, 40, 60, 64
	context := make([]byte, size)
	binary.NativeEndian.PutUint32(context[family:], unix.AF_INET)
	binary.NativeEndian.PutUint32(context[protocol:], unix.IPPROTO_UDP)
	copy(context[remoteIP:], defaultSource.Addr().AsSlice())
	binary.BigEndian.PutUint16(context[remotePort:], defaultSource.Port())
	copy(context[localIP:], defaultDestination.Addr().AsSlice())
	binary.NativeEndian.PutUint32(context[localPort:], uint32(defaultDestination.Port()))
	return context
}
