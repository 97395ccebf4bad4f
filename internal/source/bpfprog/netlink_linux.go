package bpfprog

import (
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Attributes and handles of traffic control.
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

// searchNetwork finds the XDP and tc programs that were attached without a link.
func searchNetwork(found func(progID uint32, point string)) {
	socket := openRouteSocket()
	defer socket.close()
	for _, iface := range socket.interfaces(0) {
		for _, id := range iface.xdp {
			found(id, "xdp/"+iface.name)
		}
		for _, id := range socket.tcFilters(iface.index, tcIngress) {
			found(id, "tc/ingress/"+iface.name)
		}
		for _, id := range socket.tcFilters(iface.index, tcEgress) {
			found(id, "tc/egress/"+iface.name)
		}
		for _, id := range attachedPrograms(iface.index, unix.BPF_TCX_INGRESS) {
			found(id, "tcx/ingress/"+iface.name)
		}
		for _, id := range attachedPrograms(iface.index, unix.BPF_TCX_EGRESS) {
			found(id, "tcx/egress/"+iface.name)
		}
	}
}

// linkedInterface names the interface of a link. A link does not say in which
// namespace its index counts, so the name is used only if the interface with
// that index here really has the program.
func linkedInterface(index, progID, attachType uint32) string {
	socket := openRouteSocket()
	defer socket.close()
	for _, iface := range socket.interfaces(index) {
		ids := iface.xdp
		if attachType != unix.BPF_XDP {
			ids = attachedPrograms(index, attachType)
		}
		if slices.Contains(ids, progID) {
			return iface.name
		}
	}
	return "if" + strconv.FormatUint(uint64(index), 10)
}

// attachedPrograms lists the programs on a tcx or netkit hook.
func attachedPrograms(index, attachType uint32) []uint32 {
	const maxPrograms = 64 // the kernel's limit
	var pins pinned
	defer pins.Unpin()
	buf := make([]byte, 4*maxPrograms)
	query := struct {
		index, attachType, flags, attachFlags uint32
		ids                                   uint64
		count, _                              uint32
		_                                     [4]uint64 // the kernel writes a revision here
	}{index: index, attachType: attachType, ids: pins.addr(buf), count: maxPrograms}
	if _, err := bpf(unix.BPF_PROG_QUERY, &query); err != nil {
		return nil
	}
	ids := make([]uint32, min(query.count, maxPrograms))
	for i := range ids {
		ids[i] = native.Uint32(buf[4*i:])
	}
	return ids
}

// interfaces returns the interface with the given index, or all for 0.
func (s routeSocket) interfaces(index uint32) []netInterface {
	request := make([]byte, unix.SizeofIfInfomsg)
	native.PutUint32(request[4:], index)
	var all []netInterface
	s.query(unix.RTM_GETLINK, index == 0, request, func(header, attrs []byte) {
		iface := netInterface{index: native.Uint32(header[4:]), name: cString(netlinkAttr(attrs, unix.IFLA_IFNAME))}
		xdp := netlinkAttr(attrs, unix.IFLA_XDP)
		for _, mode := range []uint16{unix.IFLA_XDP_DRV_PROG_ID, unix.IFLA_XDP_SKB_PROG_ID, unix.IFLA_XDP_HW_PROG_ID} {
			if id := netlinkAttr(xdp, mode); len(id) == 4 {
				iface.xdp = append(iface.xdp, native.Uint32(id))
			}
		}
		all = append(all, iface)
	})
	return all
}

func (s routeSocket) tcFilters(index, parent uint32) (progIDs []uint32) {
	request := make([]byte, tcMessageSize)
	native.PutUint32(request[4:], index)
	native.PutUint32(request[12:], parent)
	s.query(unix.RTM_GETTFILTER, true, request, func(_, attrs []byte) {
		id := netlinkAttr(netlinkAttr(attrs, tcaOptions), tcaBPFID)
		if len(id) == 4 && cString(netlinkAttr(attrs, tcaKind)) == "bpf" {
			progIDs = append(progIDs, native.Uint32(id))
		}
	})
	return progIDs
}

// routeSocket is a routing socket. If it cannot be opened or fails, queries have
// no answers, and attach points stay unknown.
type routeSocket struct {
	fd  int
	buf *[32 << 10]byte
}

var routeBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func openRouteSocket() routeSocket {
	fd, _ := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	return routeSocket{fd, routeBuffers.Get().(*[32 << 10]byte)}
}

func (s routeSocket) close() {
	if routeBuffers.Put(s.buf); s.fd >= 0 {
		unix.Close(s.fd)
	}
}

// query sends a request and calls reply for each answer, whose fixed header is
// as long as the request.
func (s routeSocket) query(kind uint16, dump bool, request []byte, reply func(header, attrs []byte)) {
	flags := uint16(unix.NLM_F_REQUEST)
	if dump {
		flags |= unix.NLM_F_DUMP
	}
	message := append(make([]byte, unix.SizeofNlMsghdr), request...)
	native.PutUint32(message, uint32(len(message)))
	native.PutUint16(message[4:], kind)
	native.PutUint16(message[6:], flags)
	if unix.Sendto(s.fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}) != nil {
		return
	}
	for {
		// The kernel queues each answer before the previous call returns.
		n, _, err := unix.Recvfrom(s.fd, s.buf[:], unix.MSG_DONTWAIT)
		if err != nil {
			return
		}
		answers, _ := syscall.ParseNetlinkMessage(s.buf[:n])
		for _, a := range answers {
			if a.Header.Type == unix.NLMSG_DONE || a.Header.Type == unix.NLMSG_ERROR || len(a.Data) < len(request) {
				return
			}
			reply(a.Data[:len(request)], a.Data[len(request):])
		}
	}
}

// netlinkAttr returns the value of the first attribute of a kind, or nil.
func netlinkAttr(attrs []byte, kind uint16) []byte {
	for len(attrs) >= unix.SizeofNlAttr {
		size := int(native.Uint16(attrs))
		if size < unix.SizeofNlAttr || size > len(attrs) {
			return nil
		}
		if native.Uint16(attrs[2:])&^unix.NLA_F_NESTED == kind {
			return attrs[unix.SizeofNlAttr:size]
		}
		attrs = attrs[min((size+3)&^3, len(attrs)):]
	}
	return nil
}
