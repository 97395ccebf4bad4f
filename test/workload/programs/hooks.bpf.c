//go:build ignore
// Programs for the kernel's hooks. They are attached in guests only.
#include "common.h"

__u64 last_result;

SEC("kprobe/getpgid")
int on_kprobe(void *ctx)
{
	__u64 x = last_result + 1;

	SPIN(x, 3000); // @kprobe
	last_result = x;
	return 0;
}

SEC("fentry/getpgid")
int on_fentry(void *ctx)
{
	__u64 x = last_result + 2;

	SPIN(x, 3000); // @fentry
	last_result = x;
	return 0;
}

SEC("tracepoint/syscalls/sys_enter_getpgid")
int on_tracepoint(void *ctx)
{
	__u64 x = last_result + 3;

	SPIN(x, 3000); // @tracepoint
	last_result = x;
	return 0;
}

SEC("tc")
int on_tc(void *ctx)
{
	__u64 x = last_result + 4;

	SPIN(x, 6000); // @tc
	last_result = x;
	return 0; // TC_ACT_OK
}

SEC("xdp")
int on_xdp(void *ctx)
{
	__u64 x = last_result + 5;

	SPIN(x, 6000); // @xdp
	last_result = x;
	return 2; // XDP_PASS
}
