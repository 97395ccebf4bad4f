package bpfprog

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// link is an open BPF link with its struct bpf_link_info.
type link struct {
	fd   int
	info [64]byte
}

// linkUnion is where the part of bpf_link_info that depends on the type starts.
const linkUnion = 16

// Link types that x/sys lacks.
const (
	linkTypeNetkit  = 13
	linkTypeSockmap = 14
)

func (l *link) linkType() uint32      { return native.Uint32(l.info[0:]) }
func (l *link) progID() uint32        { return native.Uint32(l.info[8:]) }
func (l *link) u32(offset int) uint32 { return native.Uint32(l.info[linkUnion+offset:]) }

// name reads a string through the pointer and length at the given offsets of the union.
func (l *link) name(pointer, length int) string {
	var pins pinned
	defer pins.Unpin()
	buf := make([]byte, unix.PathMax)
	l.info = [len(l.info)]byte{}
	native.PutUint64(l.info[linkUnion+pointer:], pins.addr(buf))
	native.PutUint32(l.info[linkUnion+length:], uint32(len(buf)))
	if objectInfo(l.fd, l.info[:]) != nil {
		return ""
	}
	return cString(buf)
}

// hookNames has libbpf's section prefix for each attach type.
var hookNames = [...]string{
	"cgroup_skb/ingress", "cgroup_skb/egress", "cgroup/sock_create", "sockops", "sk_skb/stream_parser",
	"sk_skb/stream_verdict", "cgroup/dev", "sk_msg", "cgroup/bind4", "cgroup/bind6", "cgroup/connect4",
	"cgroup/connect6", "cgroup/post_bind4", "cgroup/post_bind6", "cgroup/sendmsg4", "cgroup/sendmsg6",
	"lirc_mode2", "flow_dissector", "cgroup/sysctl", "cgroup/recvmsg4", "cgroup/recvmsg6",
	"cgroup/getsockopt", "cgroup/setsockopt", "tp_btf", "fentry", "fexit", "fmod_ret", "lsm", "iter",
	"cgroup/getpeername4", "cgroup/getpeername6", "cgroup/getsockname4", "cgroup/getsockname6",
	"xdp/devmap", "cgroup/sock_release", "xdp/cpumap", "sk_lookup", "xdp", "sk_skb/verdict",
	"sk_reuseport", "sk_reuseport/migrate", "perf_event", "kprobe.multi", "lsm_cgroup", "struct_ops",
	"netfilter", "tcx/ingress", "tcx/egress", "uprobe.multi", "cgroup/connect_unix", "cgroup/sendmsg_unix",
	"cgroup/recvmsg_unix", "cgroup/getpeername_unix", "cgroup/getsockname_unix", "netkit/primary",
	"netkit/peer", "kprobe.session", "uprobe.session",
}

func attachTypeName(t uint32) string { return enumName(hookNames[:], t) }

// hookName says what a program is loaded for, from the type that it targets.
// Whether it runs on entry or exit is known only once it has a link.
func hookName(t btfType) string {
	for _, hook := range [...]struct{ prefix, section string }{
		{"btf_trace_", "tp_btf/"}, {"bpf_lsm_", "lsm/"}, {"bpf_iter_", "iter/"},
	} {
		if name, ok := strings.CutPrefix(t.name, hook.prefix); ok {
			return hook.section + name
		}
	}
	if t.kind == kindStruct {
		return "struct_ops/" + t.name
	}
	return strings.Clone(t.name)
}

// describeLink returns a link's attach point, or "" if the link does not say,
// and the target of its trampoline if the program's own record lacks that.
func (f *Fetcher) describeLink(l *link, p *watchedProgram) (point string, trampoline target) {
	switch l.linkType() {
	case unix.BPF_LINK_TYPE_RAW_TRACEPOINT:
		if point = p.target.name; point == "" {
			point = "raw_tp/" + l.name(0, 8)
		}
	case unix.BPF_LINK_TYPE_TRACING:
		return f.describeTracingLink(l, p)
	case unix.BPF_LINK_TYPE_CGROUP:
		point = attachTypeName(l.u32(8))
	case unix.BPF_LINK_TYPE_ITER:
		point = "iter/" + l.name(0, 8)
	case unix.BPF_LINK_TYPE_NETNS, linkTypeSockmap:
		point = attachTypeName(l.u32(4))
	case unix.BPF_LINK_TYPE_XDP:
		point = "xdp/" + linkedInterface(l.u32(0), l.progID(), unix.BPF_XDP)
	case unix.BPF_LINK_TYPE_TCX, linkTypeNetkit:
		point = attachTypeName(l.u32(4)) + "/" + linkedInterface(l.u32(0), l.progID(), l.u32(4))
	case unix.BPF_LINK_TYPE_NETFILTER:
		point = "netfilter/" + enumName([]string{"prerouting", "input", "forward", "output", "postrouting"}, l.u32(4))
	case unix.BPF_LINK_TYPE_KPROBE_MULTI:
		point = fmt.Sprintf("%s.multi/%d functions", returnProbe("k", l.u32(12)&1 != 0), l.u32(8))
	case unix.BPF_LINK_TYPE_UPROBE_MULTI:
		point = returnProbe("u", l.u32(40)&1 != 0) + ".multi/" + path.Base(l.name(0, 32))
	case unix.BPF_LINK_TYPE_PERF_EVENT:
		point = describePerfLink(l)
	}
	return point, target{}
}

func (f *Fetcher) describeTracingLink(l *link, p *watchedProgram) (point string, trampoline target) {
	attachType, objID, typeID := l.u32(0), l.u32(4), l.u32(8)
	if attachType == unix.BPF_LSM_MAC {
		return p.target.name, target{}
	}
	hook := attachTypeName(attachType)
	if p.progType == typeExtension {
		hook = "freplace"
	}
	if p.target.trampoline != 0 {
		return hook + "/" + p.target.function, target{}
	}
	// The target is a BPF function, and objID its program.
	var info [infoSize]byte
	_ = withObject(unix.BPF_PROG_GET_FD_BY_ID, objID, func(fd int) error { return objectInfo(fd, info[:]) }) // leaves no name
	name := f.anyBTF(native.Uint32(info[infoBTFID:])).funcName(typeID)
	if name == "" {
		return hook, target{}
	}
	return hook + "/" + name, target{function: name, trampoline: uint64(objID)<<32 | uint64(typeID)}
}

func describePerfLink(l *link) string {
	const namePointer, nameLength, offsetField = 8, 16, 20
	switch kind := l.u32(0); kind {
	case unix.BPF_PERF_EVENT_UPROBE, unix.BPF_PERF_EVENT_URETPROBE:
		file := l.name(namePointer, nameLength)
		return uprobePoint(kind == unix.BPF_PERF_EVENT_URETPROBE, file, uint64(l.u32(offsetField)))
	case unix.BPF_PERF_EVENT_KPROBE, unix.BPF_PERF_EVENT_KRETPROBE:
		function := l.name(namePointer, nameLength)
		return kprobePoint(kind == unix.BPF_PERF_EVENT_KRETPROBE, function, uint64(l.u32(offsetField)))
	case unix.BPF_PERF_EVENT_TRACEPOINT:
		return "tracepoint/" + l.name(namePointer, nameLength)
	case unix.BPF_PERF_EVENT_EVENT:
		return "perf_event"
	}
	return ""
}

func returnProbe(prefix string, onReturn bool) string {
	if onReturn {
		return prefix + "retprobe"
	}
	return prefix + "probe"
}

func kprobePoint(onReturn bool, function string, offset uint64) string {
	point := returnProbe("k", onReturn)
	if function != "" {
		point += "/" + function
	}
	if offset != 0 {
		point += fmt.Sprintf("+%#x", offset)
	}
	return point
}

func uprobePoint(onReturn bool, file string, offset uint64) string {
	return fmt.Sprintf("%s/%s:%#x", returnProbe("u", onReturn), path.Base(file), offset)
}
