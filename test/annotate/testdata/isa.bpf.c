// Programs that between them use every kind of instruction and operand.
#include "common.h"

extern void bpf_rcu_read_lock(void) __ksym;
extern void bpf_rcu_read_unlock(void) __ksym;

struct {
	__uint(type, 2 /* BPF_MAP_TYPE_ARRAY */);
	__uint(max_entries, 8);
	__type(key, __u32);
	__type(value, __u64);
} elements SEC(".maps");

struct {
	__uint(type, 6 /* BPF_MAP_TYPE_PERCPU_ARRAY */);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} per_cpu SEC(".maps");

__u64 wide = 1;
__u32 narrow = 1;
volatile signed char s8 = -1;
volatile short s16 = -1;
volatile int s32 = -1;

#define ATOMICS(p, x) \
	x += __sync_fetch_and_add(p, 1), x += __sync_fetch_and_and(p, x), x += __sync_fetch_and_or(p, x), \
	x += __sync_fetch_and_xor(p, x), x += __sync_lock_test_and_set(p, x), x += __sync_val_compare_and_swap(p, 1, x)

SEC("tc")
int atomics(void *ctx)
{
	__u64 x = bpf_get_prandom_u32();

	ATOMICS(&wide, x);
	ATOMICS(&narrow, x);
	asm volatile("lock *(u64 *)(%0 + 0) += %1; lock *(u64 *)(%0 + 0) &= %1; lock *(u64 *)(%0 + 0) |= %1;"
		     "lock *(u64 *)(%0 + 0) ^= %1; lock *(u32 *)(%0 + 4) += w1" : : "r"(&wide), "r"(x), "r"(x) : "memory");
	return x & 1;
}

SEC("tc")
int arithmetic(void *ctx)
{
	__u64 x = bpf_get_prandom_u32() + s8 + s16 + s32;

	asm volatile("r1 = %0; r2 = %0; r3 = %0; r4 = %0; r1 s/= r2; r1 s%%= r3; w1 s/= w2; w1 s%%= w3; r1 s/= -7; w2 s%%= 9;"
		     "r1 /= r2; r1 %%= r3; w1 /= 3; w1 %%= w4; r1 *= r2; w1 *= 7; r1 -= r2; w1 -= 200; r1 |= 0x1000; r1 &= -2;"
		     "r1 <<= r2; r1 >>= r3; r1 s>>= r4; w1 <<= w2; w1 >>= 1; w1 s>>= 3; r1 ^= -1; r1 = -r1; w1 = -w1;"
		     "r2 = (s8)r1; r2 = (s16)r2; r2 = (s32)r2; w3 = (s8)w1; w3 = (s16)w3; r1 += r2; r1 += r3;"
		     "r1 = bswap16 r1; r2 = bswap32 r2; r3 = bswap64 r3; r1 = be16 r1; r2 = be32 r2; r3 = be64 r3;"
		     "r1 = le16 r1; r2 = le32 r2; r3 = le64 r3; r4 = 0x1122334455667788 ll; r4 += r3;"
		     "*(u8 *)(r10 - 64) = 1; *(u16 *)(r10 - 62) = -2; *(u32 *)(r10 - 60) = 3; *(u64 *)(r10 - 56) = -4;"
		     "*(u8 *)(r10 - 64) = r1; *(u16 *)(r10 - 62) = r2; r1 = *(u16 *)(r10 - 62);"
		     "if r4 > r3 goto 1f; if r4 s< -5 goto 1f; if w4 >= w3 goto 1f; if w4 s<= 7 goto 1f; if r4 & 64 goto 1f;"
		     "if r4 s>= r2 goto 1f; if w4 & w2 goto 1f; if r4 <= r1 goto 1f; if r2 < 9 goto 1f; if r2 s> r1 goto 1f;"
		     "r4 += 1; 1: %0 = r4" : "+r"(x) : : "r1", "r2", "r3", "r4", "memory");
	return x & 1;
}

static long on_each_round(__u32 round, __u64 *sum)
{
	__u64 x = *sum;

	SPIN(x, 20); // @round
	*sum = x;
	return 0;
}

static long on_each_element(void *map, __u32 *key, __u64 *value, __u64 *sum)
{
	*sum += *value;
	return 0;
}

struct task_struct {
	int pid;
} __attribute__((preserve_access_index));

__noinline int a_global_function(int x)
{
	// The JIT of arm64 inlines these.
	return x * 3 + bpf_get_smp_processor_id() + bpf_get_current_task() + bpf_get_current_task_btf()->pid;
}

SEC("tc")
int callbacks(void *ctx)
{
	__u64 sum = 1, *mine;
	__u32 zero = 0;

	bpf_loop(200, on_each_round, &sum, 0); // @loop
	bpf_for_each_map_elem(&elements, on_each_element, &sum, 0);
	bpf_rcu_read_lock();
	wide++;
	bpf_rcu_read_unlock();
	if ((mine = bpf_map_lookup_elem(&per_cpu, &zero)))
		*mine += sum;
	return a_global_function(sum) & 1;
}

struct {
	__uint(type, 3 /* BPF_MAP_TYPE_PROG_ARRAY */);
	__uint(max_entries, 2);
	__type(key, __u32);
	__array(values, int(void *));
} stages SEC(".maps") = {.values = {atomics, arithmetic}};

unsigned long long load_half(void *skb, unsigned long long offset) asm("llvm.bpf.load.half");

SEC("tc")
int dispatch(void *ctx)
{
	wide += load_half(ctx, 12);
	bpf_tail_call(ctx, &stages, bpf_get_prandom_u32() & 1);
	return 0;
}
