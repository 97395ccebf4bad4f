package bpfprog

import (
	"slices"
	"strconv"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// The size of struct tcmsg, and the attributes and handles of traffic control.
const (
	tcMessageSize = 20
	tcaKind       = 1
	tcaOptions    = 2
	tcaBPFID      = 11
	tcIngress     = 0xfffffff2
	tcEgress      = 0xfffffff3
)

// netInterface is an interface of the profiler's own network namespace.
type netInterface struct {
	index uint32
	name  string
	xdp   []uint32 // program ids
}

// filterChain is a place on an interface that can have tc filters.
type filterChain struct {
	parent    uint32
	direction string
}

// searchNetwork finds the XDP and tc programs that were attached without a link.
// What cannot be asked for stays unknown.
func searchNetwork(found func(progID uint32, point AttachPoint)) {
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	chains := filterChains(conn)
	for _, iface := range interfaces(conn, 0) {
		report := func(ids []uint32, hook Hook, direction string) {
			for _, id := range ids {
				found(id, AttachPoint{Hook: hook, Variant: direction, Target: iface.name})
			}
		}
		report(iface.xdp, HookXDP, "")
		for _, chain := range chains[iface.index] {
			report(tcFilters(conn, iface.index, chain.parent), HookTC, chain.direction)
		}
		report(attachedPrograms(iface.index, unix.BPF_TCX_INGRESS), HookTCX, "ingress")
		report(attachedPrograms(iface.index, unix.BPF_TCX_EGRESS), HookTCX, "egress")
	}
}

// linkedInterface names the interface of a link. A link does not say in which
// namespace its index counts, so the name is used only if the interface with
// that index here really has the program.
func linkedInterface(index, progID, attachType uint32) string {
	unnamed := "if" + strconv.FormatUint(uint64(index), 10)
	conn, err := netlink.Dial(unix.NETLINK_ROUTE, nil)
	if err != nil {
		return unnamed
	}
	defer conn.Close()
	for _, iface := range interfaces(conn, index) {
		ids := iface.xdp
		if attachType != unix.BPF_XDP {
			ids = attachedPrograms(index, attachType)
		}
		if slices.Contains(ids, progID) {
			return iface.name
		}
	}
	return unnamed
}

// attachedPrograms lists the programs on a tcx or netkit hook.
func attachedPrograms(index, attachType uint32) []uint32 {
	result, err := link.QueryPrograms(link.QueryOptions{Target: int(index), Attach: ebpf.AttachType(attachType)})
	if err != nil {
		return nil
	}
	var ids []uint32
	for _, p := range result.Programs {
		ids = append(ids, uint32(p.ID))
	}
	return ids
}

// interfaces returns the interface with the given index, or all for 0.
func interfaces(conn *netlink.Conn, index uint32) []netInterface {
	request := make([]byte, unix.SizeofIfInfomsg)
	native.PutUint32(request[4:], index)
	flags := netlink.Request
	if index == 0 {
		flags |= netlink.Dump
	}
	var all []netInterface
	for _, answer := range query(conn, unix.RTM_GETLINK, flags, request) {
		iface := netInterface{index: native.Uint32(answer.header[4:]), name: cString(attribute(answer.attributes, unix.IFLA_IFNAME))}
		xdp := attribute(answer.attributes, unix.IFLA_XDP)
		for _, mode := range []uint16{unix.IFLA_XDP_DRV_PROG_ID, unix.IFLA_XDP_SKB_PROG_ID, unix.IFLA_XDP_HW_PROG_ID} {
			if id := attribute(xdp, mode); len(id) == 4 {
				iface.xdp = append(iface.xdp, native.Uint32(id))
			}
		}
		all = append(all, iface)
	}
	return all
}

// filterChains returns the chains of each interface, by its index. They follow
// from its qdiscs: a plain ingress qdisc gives its filters for either direction.
func filterChains(conn *netlink.Conn) map[uint32][]filterChain {
	chains := map[uint32][]filterChain{}
	for _, qdisc := range query(conn, unix.RTM_GETQDISC, netlink.Request|netlink.Dump, make([]byte, tcMessageSize)) {
		index := native.Uint32(qdisc.header[4:])
		handle := native.Uint32(qdisc.header[8:])
		switch kind := cString(attribute(qdisc.attributes, tcaKind)); {
		case kind == "clsact":
			chains[index] = append(chains[index], filterChain{tcIngress, "ingress"}, filterChain{tcEgress, "egress"})
		case kind == "ingress":
			chains[index] = append(chains[index], filterChain{handle, "ingress"})
		case handle != 0:
			chains[index] = append(chains[index], filterChain{handle, "egress"})
		}
	}
	return chains
}

func tcFilters(conn *netlink.Conn, index, parent uint32) (progIDs []uint32) {
	request := make([]byte, tcMessageSize)
	native.PutUint32(request[4:], index)
	native.PutUint32(request[12:], parent)
	for _, filter := range query(conn, unix.RTM_GETTFILTER, netlink.Request|netlink.Dump, request) {
		if cString(attribute(filter.attributes, tcaKind)) != "bpf" {
			continue
		}
		if id := attribute(attribute(filter.attributes, tcaOptions), tcaBPFID); len(id) == 4 {
			progIDs = append(progIDs, native.Uint32(id))
		}
	}
	return progIDs
}

// routeAnswer is a message whose fixed header is as long as the request was.
type routeAnswer struct{ header, attributes []byte }

func query(conn *netlink.Conn, kind netlink.HeaderType, flags netlink.HeaderFlags, request []byte) []routeAnswer {
	messages, _ := conn.Execute(netlink.Message{Header: netlink.Header{Type: kind, Flags: flags}, Data: request})
	var answers []routeAnswer
	for _, m := range messages {
		if len(m.Data) >= len(request) {
			answers = append(answers, routeAnswer{m.Data[:len(request)], m.Data[len(request):]})
		}
	}
	return answers
}

// attribute returns the value of the first attribute of a kind, or nil.
func attribute(attributes []byte, kind uint16) []byte {
	decoder, err := netlink.NewAttributeDecoder(attributes)
	for err == nil && decoder.Next() {
		if decoder.Type() == kind {
			return decoder.Bytes()
		}
	}
	return nil
}
