//go:build linux

package main

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// From linux/pkt_sched.h, pkt_cls.h and rtnetlink.h.
const (
	clsactHandle    = 0xffff0000
	clsactParent    = 0xfffffff1
	ingressParent   = 0xfffffff2
	allProtocols    = 0x0300 // ETH_P_ALL in network order
	tcaKind         = 1
	tcaOptions      = 2
	tcaBPFFD        = 6
	tcaBPFFlags     = 8
	bpfDirectAction = 1
)

var native = binary.NativeEndian

// attachTC attaches p to the loopback's ingress: with a link, or before Linux 6.6 as a filter.
func attachTC(p *ebpf.Program) (io.Closer, error) {
	l, err := attachTCX(p)
	if errors.Is(err, ebpf.ErrNotSupported) {
		return attachFilter(p)
	}
	return l, err
}

func attachTCX(p *ebpf.Program) (io.Closer, error) {
	return link.AttachTCX(link.TCXOptions{Program: p, Interface: loopbackIndex, Attach: ebpf.AttachTCXIngress})
}

func attachFilter(p *ebpf.Program) (io.Closer, error) {
	if err := tcRequest(unix.RTM_NEWQDISC, clsactHandle, clsactParent, 0, attribute(tcaKind, []byte("clsact\x00"))); err != nil {
		return nil, err
	}
	options := slices.Concat(
		attribute(tcaBPFFD, native.AppendUint32(nil, uint32(p.FD()))),
		attribute(tcaBPFFlags, native.AppendUint32(nil, bpfDirectAction)))
	return clsact{}, tcRequest(unix.RTM_NEWTFILTER, 0, ingressParent, allProtocols,
		slices.Concat(attribute(tcaKind, []byte("bpf\x00")), attribute(tcaOptions, options)))
}

// clsact is the loopback's qdisc, which takes its filters with it.
type clsact struct{}

func (clsact) Close() error {
	return tcRequest(unix.RTM_DELQDISC, clsactHandle, clsactParent, 0, nil)
}

func attribute(kind uint16, value []byte) []byte {
	b := native.AppendUint16(native.AppendUint16(nil, uint16(unix.SizeofRtAttr+len(value))), kind)
	return slices.Concat(b, value, make([]byte, -len(value)&3))
}

// tcRequest sends a struct tcmsg for the loopback and returns the kernel's answer.
func tcRequest(kind uint16, handle, parent, info uint32, attributes []byte) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request := make([]byte, unix.SizeofNlMsghdr)
	for _, word := range []uint32{unix.AF_UNSPEC, loopbackIndex, handle, parent, info} {
		request = native.AppendUint32(request, word)
	}
	request = append(request, attributes...)
	native.PutUint32(request, uint32(len(request)))
	native.PutUint16(request[4:], kind)
	native.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_ACK|unix.NLM_F_CREATE)
	if _, err := unix.Write(fd, request); err != nil {
		return err
	}
	reply := make([]byte, 4096)
	if _, err := unix.Read(fd, reply); err != nil {
		return err
	}
	if errno := -int32(native.Uint32(reply[unix.SizeofNlMsghdr:])); errno != 0 {
		return unix.Errno(errno)
	}
	return nil
}
