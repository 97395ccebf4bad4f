#include "common.h"

SEC("xdp") int unchecked(struct xdp_md *ctx)
{
	struct headers *h = (void *)(long)ctx->data;
	return h->ttl; // @unchecked
}
