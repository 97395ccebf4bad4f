package bpfprog

import (
	"strings"

	"golang.org/x/sys/unix"
)

// linkInfo is an open BPF link with its struct bpf_link_info. cilium/ebpf's
// reading of that lacks some types of link, and relies on the kernel to give the
// length of a probe's name, which not every kernel does.
type linkInfo struct {
	fd  int
	raw [64]byte
}

// linkUnion is where the part of bpf_link_info that depends on the type starts.
const linkUnion = 16

// Link types that x/sys lacks.
const (
	linkTypeNetkit       = 13
	linkTypeSockmap      = 14
	linkTypeTracingMulti = 15
	numLinkTypes         = 16
)

func (l *linkInfo) linkType() uint32      { return native.Uint32(l.raw[0:]) }
func (l *linkInfo) progID() uint32        { return native.Uint32(l.raw[8:]) }
func (l *linkInfo) u32(offset int) uint32 { return native.Uint32(l.raw[linkUnion+offset:]) }

// fill has the kernel fill buf, through the pointer and the count at the given offsets of the union.
func (l *linkInfo) fill(buf []byte, pointer, countField, count int) bool {
	var pins pinned
	defer pins.Unpin()
	l.raw = [len(l.raw)]byte{}
	native.PutUint64(l.raw[linkUnion+pointer:], pins.addr(buf))
	native.PutUint32(l.raw[linkUnion+countField:], uint32(count))
	return objectInfo(l.fd, l.raw[:]) == nil
}

func (l *linkInfo) name(pointer, length int) string {
	buf := make([]byte, unix.PathMax)
	if !l.fill(buf, pointer, length, len(buf)) {
		return ""
	}
	return cString(buf)
}

// addresses reads an array. Where the kernel hides addresses, they are all 0.
func (l *linkInfo) addresses(pointer, countField int) []uint64 {
	count := int(l.u32(countField))
	buf := make([]byte, 8*count)
	if count == 0 || !l.fill(buf, pointer, countField, count) {
		return nil
	}
	addrs := make([]uint64, count)
	for i := range addrs {
		addrs[i] = native.Uint64(buf[8*i:])
	}
	return addrs
}

func attachTypeName(t uint32) string { return enumName(attachTypeNames[:], t) }

// loadedFor says what a program is loaded for, from the type that it targets.
func loadedFor(t btfType) AttachPoint {
	name := strings.Clone(t.name)
	for prefix, hook := range map[string]Hook{"btf_trace_": HookBTFTracepoint, "bpf_lsm_": HookLSM, "bpf_iter_": HookIter} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return AttachPoint{Hook: hook, Target: rest}
		}
	}
	switch {
	case name == "":
		return AttachPoint{}
	case t.kind == kindStruct:
		return AttachPoint{Hook: HookStructOps, Target: name}
	}
	return AttachPoint{Hook: HookTracing, Target: name}
}

// describeLink returns a link's attach point, which has no Hook if the link does
// not say, and the target of its trampoline if the program's own record lacks that.
func (f *Fetcher) describeLink(l *linkInfo, p *watchedProgram) (point AttachPoint, trampoline target) {
	switch l.linkType() {
	case unix.BPF_LINK_TYPE_RAW_TRACEPOINT:
		point = AttachPoint{Hook: HookRawTracepoint, Target: l.name(0, 8)}
		if p.progType == TypeTracing {
			point.Hook = HookBTFTracepoint
		}
	case unix.BPF_LINK_TYPE_TRACING:
		return f.describeTracingLink(l, p)
	case linkTypeTracingMulti:
		hook, _ := strings.CutSuffix(attachTypeName(l.u32(0)), ".multi")
		point = AttachPoint{Hook: Hook(hook), Multi: true, Addrs: l.addresses(24, 4)}
	case unix.BPF_LINK_TYPE_CGROUP:
		point = sectionPoint(attachTypeName(l.u32(8)))
	case unix.BPF_LINK_TYPE_ITER:
		point = AttachPoint{Hook: HookIter, Target: l.name(0, 8)}
	case unix.BPF_LINK_TYPE_NETNS, linkTypeSockmap:
		point = sectionPoint(attachTypeName(l.u32(4)))
	case unix.BPF_LINK_TYPE_XDP:
		point = AttachPoint{Hook: HookXDP, Target: linkedInterface(l.u32(0), l.progID(), unix.BPF_XDP)}
	case unix.BPF_LINK_TYPE_TCX, linkTypeNetkit:
		hook, direction, _ := strings.Cut(attachTypeName(l.u32(4)), "/")
		point = AttachPoint{Hook: Hook(hook), Variant: direction, Target: linkedInterface(l.u32(0), l.progID(), l.u32(4))}
	case unix.BPF_LINK_TYPE_NETFILTER:
		chains := []string{"prerouting", "input", "forward", "output", "postrouting"}
		point = AttachPoint{Hook: HookNetfilter, Target: enumName(chains, l.u32(4))}
	case unix.BPF_LINK_TYPE_KPROBE_MULTI:
		point = AttachPoint{Hook: HookKprobe, Multi: true}
		if l.u32(12)&unix.BPF_F_KPROBE_MULTI_RETURN != 0 {
			point.Hook = HookKretprobe
		}
		point.Addrs = l.addresses(0, 8)
	case unix.BPF_LINK_TYPE_UPROBE_MULTI:
		point = AttachPoint{Hook: HookUprobe, Multi: true}
		if l.u32(40)&unix.BPF_F_UPROBE_MULTI_RETURN != 0 {
			point.Hook = HookUretprobe
		}
		point.Addrs = l.addresses(8, 36)
		point.Path = l.name(0, 32)
	case unix.BPF_LINK_TYPE_PERF_EVENT:
		point = describePerfLink(l, p)
	}
	return point, target{}
}

func (f *Fetcher) describeTracingLink(l *linkInfo, p *watchedProgram) (point AttachPoint, trampoline target) {
	attachType := l.u32(0)
	point.Hook = Hook(attachTypeName(attachType))
	if p.progType == TypeExtension {
		point.Hook = HookFreplace
	}
	if p.target.trampoline != 0 {
		point.Target = p.target.point.Target
		return point, target{}
	}
	// The target is a function of the program with this id, or of the kernel's
	// BTF object with this id if the kernel is too old to tell that at load.
	objectID, typeID := l.u32(4), l.u32(8)
	trampoline.trampoline = uint64(objectID)<<32 | uint64(typeID)
	if name := f.programBTF(objectID).funcName(typeID); name != "" {
		trampoline.function = strings.Clone(name)
		point.Target = trampoline.function
		point.Program = objectID
		return point, trampoline
	}
	if btf := f.anyBTF(objectID); btf != nil && btf.inKernel && btf.funcName(typeID) != "" && p.progType != TypeExtension {
		trampoline.trampoline |= kernelTargetBit
		trampoline.function = strings.Clone(btf.funcName(typeID))
		point.Target = loadedFor(btf.typeByID(typeID)).Target
		return point, trampoline
	}
	return point, target{}
}

// probeHooks is indexed by enum bpf_perf_event_type.
var probeHooks = [...]Hook{
	unix.BPF_PERF_EVENT_UPROBE: HookUprobe, unix.BPF_PERF_EVENT_URETPROBE: HookUretprobe,
	unix.BPF_PERF_EVENT_KPROBE: HookKprobe, unix.BPF_PERF_EVENT_KRETPROBE: HookKretprobe,
	unix.BPF_PERF_EVENT_TRACEPOINT: HookTracepoint,
}

func describePerfLink(l *linkInfo, p *watchedProgram) AttachPoint {
	const namePointer, nameLength, offsetField = 8, 16, 20
	if p.progType == TypePerfEvent {
		return AttachPoint{Hook: HookPerfEvent}
	}
	kind := l.u32(0)
	if kind == 0 || int(kind) >= len(probeHooks) {
		return AttachPoint{}
	}
	name := l.name(namePointer, nameLength)
	return probePoint(probeHooks[kind], name, uint64(l.u32(offsetField)))
}

// probePoint returns the point of a perf event, from what the kernel tells of it.
func probePoint(hook Hook, name string, offset uint64) AttachPoint {
	switch hook {
	case HookUprobe, HookUretprobe:
		return AttachPoint{Hook: hook, Path: name, Offset: offset}
	case HookKprobe, HookKretprobe:
		return AttachPoint{Hook: hook, Target: name, Offset: offset}
	}
	return AttachPoint{Hook: hook, Target: name}
}
