package bpfprog

import (
	"strconv"
	"strings"
)

// ProgType is the kernel's enum bpf_prog_type.
type ProgType uint32

// The program types that need special treatment.
const (
	TypeSocketFilter  ProgType = 1
	TypeKprobe        ProgType = 2
	TypeTC            ProgType = 3
	TypeTracepoint    ProgType = 5
	TypeXDP           ProgType = 6
	TypePerfEvent     ProgType = 7
	TypeRawTracepoint ProgType = 17
	TypeTracing       ProgType = 26
	TypeStructOps     ProgType = 27
	TypeExtension     ProgType = 28
	TypeLSM           ProgType = 29
)

var progTypeNames = [...]string{
	"unspec", "socket_filter", "kprobe", "sched_cls", "sched_act", "tracepoint", "xdp", "perf_event",
	"cgroup_skb", "cgroup_sock", "lwt_in", "lwt_out", "lwt_xmit", "sock_ops", "sk_skb", "cgroup_device",
	"sk_msg", "raw_tracepoint", "cgroup_sock_addr", "lwt_seg6local", "lirc_mode2", "sk_reuseport",
	"flow_dissector", "cgroup_sysctl", "raw_tracepoint_writable", "cgroup_sockopt", "tracing",
	"struct_ops", "ext", "lsm", "sk_lookup", "syscall", "netfilter",
}

// String returns the name that BPF developers use: the kernel's, but "tc" for sched_cls.
func (t ProgType) String() string {
	if t == TypeTC {
		return "tc"
	}
	return t.KernelName()
}

// KernelName returns the name that bpftool prints.
func (t ProgType) KernelName() string { return enumName(progTypeNames[:], uint32(t)) }

// IsCgroup reports whether programs of the type are attached to cgroups.
func (t ProgType) IsCgroup() bool {
	return strings.HasPrefix(t.KernelName(), "cgroup_") || t.KernelName() == "sock_ops"
}

// MapType is the kernel's enum bpf_map_type.
type MapType uint32

const (
	mapTypeArray       MapType = 2
	mapTypeProgArray   MapType = 3
	mapTypeArrayOfMaps MapType = 12
	mapTypeHashOfMaps  MapType = 13
	mapTypeRingbuf     MapType = 27
	mapTypeUserRingbuf MapType = 31
	mapTypeArena       MapType = 33
)

var mapTypeNames = [...]string{
	"unspec", "hash", "array", "prog_array", "perf_event_array", "percpu_hash", "percpu_array",
	"stack_trace", "cgroup_array", "lru_hash", "lru_percpu_hash", "lpm_trie", "array_of_maps",
	"hash_of_maps", "devmap", "sockmap", "cpumap", "xskmap", "sockhash", "cgroup_storage",
	"reuseport_sockarray", "percpu_cgroup_storage", "queue", "stack", "sk_storage", "devmap_hash",
	"struct_ops", "ringbuf", "inode_storage", "task_storage", "bloom_filter", "user_ringbuf",
	"cgrp_storage", "arena", "insn_array", "rhash",
}

// String returns the name that bpftool prints.
func (t MapType) String() string { return enumName(mapTypeNames[:], uint32(t)) }

func enumName(names []string, v uint32) string {
	if uint64(v) < uint64(len(names)) {
		return names[v]
	}
	return "type_" + strconv.FormatUint(uint64(v), 10)
}
