//go:build ignore
// A program whose bytecode, JIT image and BTF each exceed the 64 KB of a perf record.
#include "common.h"

#define TIMES4(f, n) f(n##0) f(n##1) f(n##2) f(n##3)
#define TIMES16(f, n) TIMES4(f, n##0) TIMES4(f, n##1) TIMES4(f, n##2) TIMES4(f, n##3)
#define TIMES64(f, n) TIMES16(f, n##0) TIMES16(f, n##1) TIMES16(f, n##2) TIMES16(f, n##3)
#define TIMES256(f, n) TIMES64(f, n##0) TIMES64(f, n##1) TIMES64(f, n##2) TIMES64(f, n##3)
#define TIMES1024(f) TIMES256(f, 0) TIMES256(f, 1) TIMES256(f, 2) TIMES256(f, 3)

#define MEMBER(n) __u8 a_member_whose_only_job_is_to_fill_the_string_table_of_the_btf_##n;
struct wide {
	TIMES1024(MEMBER)
};

// Straight-line code of n rounds.
#define UNROLLED(x, n) \
	asm volatile(".rept " #n "\n r1 = %0\n r1 >>= 13\n %0 *= 0x5eed0001\n %0 ^= r1\n .endr" : "+r"(x) : : "r1")

static __noinline __u64 big_sub(__u64 x, struct wide *in_the_btf)
{
	UNROLLED(x, 500); // @sub
	return x;
}

SEC("tc")
int big(void *ctx)
{
	__u64 x = bpf_get_prandom_u32();

	UNROLLED(x, 1000); // @first
	UNROLLED(x, 3000); // @hot
	return big_sub(x, 0) & 1; // @call_sub
}
