// No kernel headers, so that one object serves amd64 and arm64.
typedef unsigned char __u8;
typedef unsigned short __u16, __be16;
typedef unsigned int __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
#include <bpf/bpf_helpers.h>

// REPEAT keeps a whole loop on the line that uses it.
#define REPEAT(n) _Pragma("nounroll") for (int i = 0; i < (n); i++)

// SPIN runs n xorshift rounds on x. The barriers keep the loop where it is written.
#define SPIN(x, n) \
	do { \
		barrier_var(x); \
		REPEAT(n) { x ^= x << 13; x ^= x >> 7; x ^= x << 17; } \
		barrier_var(x); \
	} while (0)

char LICENSE[] SEC("license") = "Dual MIT/GPL";
