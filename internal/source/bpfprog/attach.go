package bpfprog

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Hook is a way in which the kernel comes to run a program. Recordings store
// these names, most of which are libbpf's section prefixes.
type Hook string

// The hooks.
const (
	HookKprobe        Hook = "kprobe"
	HookKretprobe     Hook = "kretprobe"
	HookUprobe        Hook = "uprobe"
	HookUretprobe     Hook = "uretprobe"
	HookUSDT          Hook = "usdt"
	HookTracepoint    Hook = "tracepoint"
	HookRawTracepoint Hook = "raw_tp"
	HookBTFTracepoint Hook = "tp_btf"
	HookFentry        Hook = "fentry"
	HookFexit         Hook = "fexit"
	HookFsession      Hook = "fsession"
	HookFmodRet       Hook = "fmod_ret"
	HookFreplace      Hook = "freplace"
	HookLSM           Hook = "lsm"
	HookXDP           Hook = "xdp"
	HookTC            Hook = "tc"
	HookTCX           Hook = "tcx"
	HookNetkit        Hook = "netkit"
	HookNetfilter     Hook = "netfilter"
	HookStructOps     Hook = "struct_ops"
	HookIter          Hook = "iter"
	HookPerfEvent     Hook = "perf_event"
	HookCgroup        Hook = "cgroup"

	// HookTracing is for a program that was loaded for a function, until its
	// link tells whether it runs on entry, on exit or in the function's place.
	HookTracing Hook = "tracing"
	// HookOther is for the rest, which Variant names.
	HookOther Hook = "other"
)

// AttachPoint is one place where a program is or was attached.
type AttachPoint struct {
	Hook Hook
	// Target is the function, tracepoint, LSM hook, interface or struct_ops type,
	// or a USDT probe's "provider:name". It is empty if unknown.
	Target string
	// Variant is the direction on an interface. For HookCgroup and HookOther it is
	// libbpf's whole section name.
	Variant string
	// Path is the binary of a uprobe or USDT probe.
	Path string
	// Offset counts from the start of Path, or of a kprobe's Target.
	Offset uint64
	// Multi marks one link for many places. Addrs has their kernel addresses, or
	// their offsets in Path. Before Linux 6.6 it is empty, and a return probe
	// cannot be told from an entry probe.
	Multi bool
	Addrs []uint64
	// Program is the id of the program that has Target, if that is a BPF function.
	Program uint32
}

// String returns the point in the style of a libbpf section name, such as "kprobe/tcp_sendmsg".
func (a AttachPoint) String() string {
	switch a.Hook {
	case HookTracing:
		return a.Target
	case HookCgroup, HookOther:
		return a.Variant
	}
	hook := string(a.Hook)
	if a.Multi && a.Hook != HookUSDT {
		hook += ".multi"
	}
	parts := []string{hook, a.Variant, a.place()}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

func (a AttachPoint) place() string {
	switch {
	case a.Path != "" && a.Target != "":
		return path.Base(a.Path) + ":" + a.Target
	case a.Path != "" && a.Multi:
		return path.Base(a.Path)
	case a.Path != "":
		return fmt.Sprintf("%s:%#x", path.Base(a.Path), a.Offset)
	case a.Multi && len(a.Addrs) == 1 && a.Target == "":
		return "1 function"
	case a.Multi && len(a.Addrs) > 1:
		return fmt.Sprintf("%d functions", len(a.Addrs))
	case a.Offset != 0:
		return fmt.Sprintf("%s+%#x", a.Target, a.Offset)
	}
	return a.Target
}

func (a AttachPoint) equal(b AttachPoint) bool {
	return a.Hook == b.Hook && a.Target == b.Target && a.Variant == b.Variant && a.Path == b.Path &&
		a.Offset == b.Offset && a.Multi == b.Multi && a.Program == b.Program && slices.Equal(a.Addrs, b.Addrs)
}

// addAttachPoint keeps the points in the order of their names, and Attach current.
func (p *Program) addAttachPoint(point AttachPoint) {
	if len(p.AttachPoints) == 1 && p.AttachPoints[0].Hook == HookTracing {
		p.AttachPoints = nil
	}
	if len(p.AttachPoints) >= maxParts || slices.ContainsFunc(p.AttachPoints, point.equal) {
		return
	}
	byName := func(a AttachPoint, name string) int { return strings.Compare(a.String(), name) }
	i, _ := slices.BinarySearchFunc(p.AttachPoints, point.String(), byName)
	p.AttachPoints = slices.Insert(p.AttachPoints, i, point)
	p.Attach = p.AttachPoints[0].String()
	if others := len(p.AttachPoints) - 1; others > 0 {
		p.Attach += " +" + strconv.Itoa(others)
	}
}

// setAttachText takes the one line that the first recordings have in place of a list.
func (p *Program) setAttachText(text string) {
	p.Attach = text
	p.AttachPoints = nil
	if first, _, _ := strings.Cut(text, " +"); first != "" {
		p.AttachPoints = []AttachPoint{parseAttachPoint(first)}
	}
}

func parseAttachPoint(text string) AttachPoint {
	prefix, place, _ := strings.Cut(text, "/")
	prefix, multi := strings.CutSuffix(prefix, ".multi")
	point := AttachPoint{Hook: Hook(prefix), Multi: multi}
	switch point.Hook {
	case HookKprobe, HookKretprobe:
		if !multi {
			point.Target, point.Offset = cutOffset(place, "+0x")
		}
	case HookUprobe, HookUretprobe:
		point.Path, point.Offset = cutOffset(place, ":0x")
	case HookTC, HookTCX, HookNetkit:
		point.Variant, point.Target, _ = strings.Cut(place, "/")
	case HookTracepoint, HookRawTracepoint, HookBTFTracepoint, HookFentry, HookFexit, HookFmodRet, HookFreplace,
		HookLSM, HookXDP, HookNetfilter, HookStructOps, HookIter, HookPerfEvent:
		point.Target = place
	default:
		if slices.Contains(attachTypeNames[:], text) {
			return sectionPoint(text)
		}
		return AttachPoint{Hook: HookTracing, Target: text}
	}
	return point
}

func cutOffset(place, separator string) (name string, offset uint64) {
	name, digits, _ := strings.Cut(place, separator)
	offset, _ = strconv.ParseUint(digits, 16, 64) // 0 if there is none
	return name, offset
}

// sectionPoint returns the point for a hook that has no target but libbpf's name for it.
func sectionPoint(section string) AttachPoint {
	if strings.Contains(section, "cgroup") || section == "sockops" {
		return AttachPoint{Hook: HookCgroup, Variant: section}
	}
	return AttachPoint{Hook: HookOther, Variant: section}
}

// attachTypeNames has libbpf's section prefix for each value of enum bpf_attach_type.
var attachTypeNames = [...]string{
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
	"netkit/peer", "kprobe.session", "uprobe.session", "fsession", "fentry.multi", "fexit.multi",
	"fsession.multi",
}
