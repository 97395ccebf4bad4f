// Programs that return what their maps and variables hold.
#include "common.h"

enum mode { MODE_OFF, MODE_FAST, MODE_SAFE = -7 };

struct route {
	__u8 hop;
	__s32 weight;
	enum mode mode;
	__u32 low : 3, high : 9;
	_Bool up;
	char name[8], letter;
	union { __u32 v4; __u32 v6[4]; };
	struct { __u16 port; };
	void *pointer;
	unsigned __int128 wide;
};

struct prefix { __u32 length, address; };

struct { MAP(HASH, __u32, struct route, 4); __uint(pinning, 1); } routes SEC(".maps");
struct { MAP(PERCPU_ARRAY, __u32, __u32, 4); } per_cpu SEC(".maps");
struct { MAP(LPM_TRIE, struct prefix, __u32, 8); __uint(map_flags, 1); } prefixes SEC(".maps");
struct { __uint(type, HASH); __uint(key_size, 4); __uint(value_size, 20); __uint(max_entries, 4); } untyped SEC(".maps");
struct { __uint(type, PERCPU_HASH); __uint(key_size, 4); __uint(value_size, 4); __uint(max_entries, 4); } untyped_per_cpu SEC(".maps");
struct inner { MAP(HASH, __u32, __u32, 4); } spare SEC(".maps");
struct { MAP(ARRAY_OF_MAPS, __u32, __u32, 4); __array(values, struct inner); } outer SEC(".maps");
struct { MAP(PROG_ARRAY, __u32, __u32, 4); } jumps SEC(".maps");
struct { __uint(type, RINGBUF); __uint(max_entries, 4096); } events SEC(".maps");

const volatile __s32 limit = 5;
struct { __u16 ports[3]; enum mode mode; __u8 flag : 1; } config;
__u32 seed = 9;

// hash tells every byte apart. It is not inlined, so the verifier sees its loop once.
static __noinline int hash(__u8 *bytes, int size)
{
	__u32 sum = 0;
	REPEAT(size) sum = sum * 31 + bytes[i];
	return sum & 0xffffff;
}

#define LOOKUP(map, ...) bpf_map_lookup_elem(map, &(__VA_ARGS__))

SEC("tc") int route(struct __sk_buff *skb)
{
	struct route *r = LOOKUP(&routes, (__u32){7});
	if (!r)
		return TC_ACT_SHOT;
	return hash((__u8 *)r, sizeof(*r)); // @routed
}

SEC("tc") int read_per_cpu(struct __sk_buff *skb)
{
	__u32 *typed = LOOKUP(&per_cpu, (__u32){1});
	__u32 *plain = LOOKUP(&untyped_per_cpu, (__u32){1});
	return typed && plain ? *typed * 1000 + *plain : TC_ACT_SHOT;
}

SEC("tc") int read_prefix(struct __sk_buff *skb)
{
	HEADERS(skb, TC_ACT_SHOT);
	__u32 *found = LOOKUP(&prefixes, (struct prefix){32, h->daddr});
	return found ? *found : TC_ACT_SHOT;
}

SEC("tc") int read_untyped(struct __sk_buff *skb)
{
	__u8 *found = LOOKUP(&untyped, (__u32){7});
	return found ? hash(found, 20) : TC_ACT_SHOT;
}

SEC("tc") int read_inner(struct __sk_buff *skb)
{
	void *inner = LOOKUP(&outer, (__u32){2});
	if (!inner)
		return TC_ACT_SHOT;
	__u32 *found = LOOKUP(inner, (__u32){3});
	return found ? *found : TC_ACT_PIPE;
}

SEC("tc") int read_variables(struct __sk_buff *skb)
{
	return limit * 1000000 + config.ports[2] * 1000 + config.mode * 100 + config.flag * 10 + seed;
}

SEC("tc") int jump(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &jumps, 1);
	return TC_ACT_SHOT;
}

SEC("tc") int emit(struct __sk_buff *skb)
{
	void *event = bpf_ringbuf_reserve(&events, 2048, 0);
	if (!event)
		return TC_ACT_SHOT;
	bpf_ringbuf_submit(event, 0);
	return TC_ACT_OK;
}
