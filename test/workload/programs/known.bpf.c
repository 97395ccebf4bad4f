//go:build ignore
// A program with a hot line, a subprogram, an inlined function, helper calls and a tail call.
#include "common.h"

struct {
	__uint(type, 1 /* BPF_MAP_TYPE_HASH */);
	__uint(max_entries, 64);
	__type(key, __u32);
	__type(value, __u64);
} counts SEC(".maps");

__u64 last_result;

SEC("tc")
int known_tail(void *ctx)
{
	__u64 x = last_result;

	SPIN(x, 300); // @tail
	last_result = x;
	return 0;
}

struct {
	__uint(type, 3 /* BPF_MAP_TYPE_PROG_ARRAY */);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, int(void *));
} next_stage SEC(".maps") = {.values = {known_tail}};

static __noinline __u64 known_sub(__u64 x)
{
	SPIN(x, 600); // @sub
	return x;
}

static __always_inline __u64 known_inlined(__u64 x)
{
	SPIN(x, 300); // @inlined
	return x;
}

SEC("tc")
int known(void *ctx)
{
	__u64 x = bpf_get_prandom_u32();
	__u32 key = x & 63;

	SPIN(x, 1500); // @hot
	x = known_sub(x); // @call_sub
	SPIN(x, 400); // @warm
	x = known_inlined(x); // @call_inlined
	REPEAT(10) bpf_map_update_elem(&counts, &key, &last_result, 0); // @helper
	last_result = x;
	bpf_tail_call(ctx, &next_stage, 0); // @tail_call
	return 1;
}
