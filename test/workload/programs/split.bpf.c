//go:build ignore
// A program that does one of four things on each run. The loader picks which, and
// gives each a known share of its CPU time, however fast the machine runs it.
#include "common.h"

volatile __u32 part;

static __noinline __u64 split_sub(__u64 x)
{
	SPIN(x, 2000); // @sub
	return x;
}

SEC("tc")
int split(void *ctx)
{
	__u64 x = bpf_get_prandom_u32();

	if (part == 0)
		SPIN(x, 2000); // @major
	if (part == 1)
		x = split_sub(x); // @call_sub
	if (part == 2)
		REPEAT(1500) x += bpf_get_prandom_u32(); // @helper
	if (part == 3)
		SPIN(x, 2001); // @minor
	return x & 1;
}
