//go:build ignore
// Loaded over and over under new names. The loader patches the multiplier to vary the tag.
#include "common.h"

SEC("tc")
int brief(void *ctx)
{
	__u64 x = bpf_get_prandom_u32() * 0x5eed0001ULL;

	SPIN(x, 60); // @hot
	return x & 1;
}
