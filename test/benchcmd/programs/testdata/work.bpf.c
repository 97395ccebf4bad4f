// Programs whose work is set when they are compiled, in percent of the usual.
#include "common.h"

#ifndef WORK
#define WORK 100
#endif

__u64 state = 1;

static __always_inline __u64 mix(__u64 x)
{
	SPIN(x, 50); // @inlined
	return x;
}

SEC("tc") int compute(struct __sk_buff *skb)
{
	__u64 x = mix(state);
	SPIN(x, 2 * WORK - 50); // @varies
	state = x;
	return TC_ACT_OK;
}

struct { MAP(HASH, __u32, __u64, 1024); } table SEC(".maps");

SEC("xdp") int lookups(struct xdp_md *ctx)
{
	REPEAT(WORK / 5) {
		__u32 key = i;
		__u64 one = 1;
		__u64 *found = bpf_map_lookup_elem(&table, &key); // @lookup
		if (!found)
			bpf_map_update_elem(&table, &key, &one, 0);
	}
	return XDP_PASS;
}
