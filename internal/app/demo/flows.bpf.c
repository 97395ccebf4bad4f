//go:build ignore
// The demo's program: count the packets of each flow, and drop those with a bad checksum.
typedef unsigned char __u8;
typedef unsigned short __u16, __be16;
typedef unsigned int __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
#include <bpf/bpf_helpers.h>

enum { PASS = 0, DROP = 2, PAYLOAD = 256 };

// The kernel's struct, up to the fields that are used.
struct __sk_buff {
	__u32 len, unused[18], data, data_end;
};

struct flow {
	__u32 source, destination, ports;
};

struct packet {
	__u8 headers[28];
	struct flow flow;
	__u8 payload[PAYLOAD];
};

struct {
	__uint(type, 1 /* BPF_MAP_TYPE_HASH */);
	__uint(max_entries, 1024);
	__type(key, struct flow);
	__type(value, __u64);
} flows SEC(".maps");

__u64 bytes_seen;

static __noinline __u32 checksum(const __u8 *byte)
{
	__u32 sum = 0;

#pragma nounroll
	for (int i = 0; i < 16; i++) sum = (sum * 31 + byte[i]) % 65521;
	return sum;
}

SEC("tc")
int count_flows(struct __sk_buff *skb)
{
	struct packet *packet = (void *)(long)skb->data;
	__u64 *count, first = 1;
	struct flow flow;

	if (packet + 1 > (struct packet *)(long)skb->data_end)
		return PASS;
	if (checksum(packet->payload) == 0)
		return DROP;

	flow = packet->flow;
	flow.ports += bpf_get_prandom_u32() & 511;
	count = bpf_map_lookup_elem(&flows, &flow);
	if (count)
		__sync_fetch_and_add(count, 1);
	else
		bpf_map_update_elem(&flows, &flow, &first, 0);
	bytes_seen += skb->len;
	return PASS;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
