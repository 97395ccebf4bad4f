#include "../../../workload/programs/common.h"

// The parts of the kernel's headers that these programs need.
struct xdp_md { __u32 data, data_end, data_meta, ingress_ifindex; };
struct __sk_buff {
	__u32 len, pkt_type, mark, queue_mapping, protocol, vlan_present, vlan_tci, vlan_proto, priority;
	__u32 ingress_ifindex, ifindex, tc_index, cb[5], hash, tc_classid, data, data_end;
};
struct headers {
	__u8 destination[6], source[6];
	__u16 type;
	__u8 version, tos;
	__u16 length, id, fragment;
	__u8 ttl, protocol;
	__u16 checksum;
	__u32 saddr, daddr;
	__u16 sport, dport;
} __attribute__((packed));

enum { XDP_ABORTED, XDP_DROP, XDP_PASS, XDP_TX };
enum { TC_ACT_OK = 0, TC_ACT_SHOT = 2, TC_ACT_PIPE = 3 };
enum { HASH = 1, ARRAY, PROG_ARRAY, PERCPU_HASH = 5, PERCPU_ARRAY, LPM_TRIE = 11, ARRAY_OF_MAPS, HASH_OF_MAPS, RINGBUF = 27 };

// HEADERS declares h, or returns if the packet is too short.
#define HEADERS(ctx, otherwise) \
	struct headers *h = (void *)(long)ctx->data; \
	if ((void *)(h + 1) > (void *)(long)ctx->data_end) \
		return otherwise

#define MAP(kind, key_type, value_type, entries) \
	__uint(type, kind); __type(key, key_type); __type(value, value_type); __uint(max_entries, entries)
