// Programs that change their packet or context, and tell by their return value whether they got the original.
#include "common.h"

#ifndef HEADER
#define HEADER 20
#endif

const volatile __u32 length = 64;
__u64 state = 1;

SEC("tc") int tc_ttl(struct __sk_buff *skb)
{
	HEADERS(skb, TC_ACT_SHOT);
	if (h->ttl != 64 || skb->mark || skb->cb[4])
		return TC_ACT_SHOT;
	h->ttl--;
	skb->mark = 1;
	skb->cb[4] = 1;
	return TC_ACT_OK;
}

SEC("tc") int tc_grow(struct __sk_buff *skb)
{
	if (skb->len != length || bpf_skb_change_head(skb, HEADER, 0))
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}

SEC("xdp") int xdp_encap(struct xdp_md *ctx)
{
	HEADERS(ctx, XDP_DROP);
	if (h->ttl != 64 || ctx->data_end - ctx->data != length)
		return XDP_DROP;
	h->ttl = 0;
	if (bpf_xdp_adjust_head(ctx, -HEADER))
		return XDP_ABORTED;
	__u64 x = state;
	SPIN(x, 100); // @encap
	state = x;
	return HEADER == 20 ? XDP_TX : XDP_PASS;
}

SEC("xdp") int xdp_trim(struct xdp_md *ctx)
{
	HEADERS(ctx, XDP_DROP);
	if (h->ttl != 64 || ctx->data_end - ctx->data != length)
		return XDP_DROP;
	if (bpf_xdp_adjust_head(ctx, 30) || bpf_xdp_adjust_tail(ctx, -10))
		return XDP_ABORTED;
	return XDP_TX;
}

// The programs below return what tells the packets of a capture apart.
SEC("xdp") int xdp_last(struct xdp_md *ctx)
{
	__u32 size = ctx->data_end - ctx->data;
	__u8 last = 0;
	bpf_xdp_load_bytes(ctx, size - 1, &last, 1);
	bpf_xdp_adjust_head(ctx, 20);
	return size * 1000 + last;
}

SEC("tc") int tc_last(struct __sk_buff *skb)
{
	__u8 last = 0;
	bpf_skb_load_bytes(skb, skb->len - 1, &last, 1);
	return (skb->protocol == 0xdd86 ? -1 : 1) * (skb->len * 1000 + last);
}

SEC("socket") int socket_length(struct __sk_buff *skb)
{
	return skb->len + skb->cb[0]++;
}
