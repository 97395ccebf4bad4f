//go:build linux

package main

import (
	"encoding/binary"

	"github.com/cilium/ebpf"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// From linux/pkt_sched.h, pkt_cls.h and rtnetlink.h.
const (
	ingressHandle = 0xffff0000
	ingressParent = 0xfffffff1
	allProtocols  = 0x0300 // ETH_P_ALL in network order
	tcaKind       = 1
	tcaOptions    = 2
	tcaBPFFD      = 6
)

// attachToIngress makes p a filter of a plain ingress qdisc on the loopback, and returns what removes both.
func attachToIngress(p *ebpf.Program) (remove func()) {
	qdisc := netlink.NewAttributeEncoder()
	qdisc.String(tcaKind, "ingress")
	tcRequest(unix.RTM_NEWQDISC, ingressHandle, ingressParent, 0, qdisc)

	filter := netlink.NewAttributeEncoder()
	filter.String(tcaKind, "bpf")
	filter.Nested(tcaOptions, func(options *netlink.AttributeEncoder) error {
		options.Uint32(tcaBPFFD, uint32(p.FD()))
		return nil
	})
	tcRequest(unix.RTM_NEWTFILTER, 0, ingressHandle, allProtocols, filter)
	return func() { tcRequest(unix.RTM_DELQDISC, ingressHandle, ingressParent, 0, qdisc) }
}

func tcRequest(kind netlink.HeaderType, handle, parent, info uint32, attributes *netlink.AttributeEncoder) {
	const loopback = 1
	conn := must(netlink.Dial(unix.NETLINK_ROUTE, nil))
	defer conn.Close()
	header := must(binary.Append(nil, binary.NativeEndian, []uint32{unix.AF_UNSPEC, loopback, handle, parent, info}))
	must(conn.Execute(netlink.Message{
		Header: netlink.Header{Type: kind, Flags: netlink.Request | netlink.Acknowledge | netlink.Create},
		Data:   append(header, must(attributes.Encode())...),
	}))
}
