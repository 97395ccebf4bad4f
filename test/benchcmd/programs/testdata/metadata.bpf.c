// Programs whose changes do not show in their packet.
#include "common.h"

SEC("xdp") int xdp_tag(struct xdp_md *ctx)
{
	if (ctx->data_meta != ctx->data || bpf_xdp_adjust_meta(ctx, -4))
		return XDP_DROP;
	return XDP_PASS;
}

// tc_tunnel leaves the length as it was, but the kernel encapsulates no packet twice.
SEC("tc") int tc_tunnel(struct __sk_buff *skb)
{
	const int at_mac = 1, ipv4 = 2;
	if (bpf_skb_adjust_room(skb, -20, at_mac, 0) || bpf_skb_adjust_room(skb, 20, at_mac, ipv4))
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}
