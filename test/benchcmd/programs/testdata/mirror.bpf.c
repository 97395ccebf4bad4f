#include "common.h"

// mirror sends a copy of the packet to the loopback device, even in a test run.
SEC("tc") int mirror(struct __sk_buff *skb)
{
	bpf_clone_redirect(skb, 1, 0);
	return TC_ACT_OK;
}
