// Empty programs, for attacher to attach.
#include "common.h"

SEC("kprobe") int on_many(void *ctx) { return 0; }
SEC("kprobe") int on_late(void *ctx) { return 0; }
SEC("uprobe") int on_uprobe(void *ctx) { return 0; }
SEC("uprobe") int on_usdt(void *ctx) { return 0; }
SEC("tc") int on_ingress(void *ctx) { return 0; }

__noinline int replaceable(int n)
{
	volatile int result = n;

	return result;
}

SEC("tc") int extended(void *ctx) { return replaceable(0); }
SEC("freplace/replaceable") int replacement(int n) { return 1; }
