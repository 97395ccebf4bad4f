// A program of each type that is run in a way of its own, and some that cannot run.
#include "common.h"

SEC("cgroup_skb/ingress") int cgroup(struct __sk_buff *skb) { return skb->mark++ == 0; }
SEC("lwt_in") int tunnel(struct __sk_buff *skb) { return 0; }
SEC("flow_dissector") int dissect(struct __sk_buff *skb) { return 2; }
SEC("sk_lookup") int steer(void *ctx) { return 1; }
SEC("raw_tp/sys_enter") int raw(__u64 *args) { return args[1] + 40; }
SEC("syscall") int command(__u32 *args) { return args[0]++ + 50; }
SEC("tc") int marked(struct __sk_buff *skb) { return skb->mark + 100; }
SEC("my_section") int unnamed_type(struct xdp_md *ctx) { return XDP_PASS; }
SEC("tracepoint/sched/sched_switch") int traced(void *ctx) { return bpf_get_smp_processor_id() & 1; }

SEC("syscall") int could_attach(void *ctx)
{
	__u64 attr[2] = {};
	return bpf_sys_bpf(0, attr, sizeof(attr));
}
