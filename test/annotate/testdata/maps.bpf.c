// Map operations that reach their maps in every way. A comment "@uses" names the
// maps of the operations on its line, in order.
#include "common.h"

#define MAP(name, kind, entries) \
	struct name##_type { \
		__uint(type, kind); \
		__uint(max_entries, entries); \
		__type(key, __u32); \
		__type(value, __u64); \
	} name SEC(".maps")

#define OUTER(name, kind, inner) \
	struct { \
		__uint(type, kind); \
		__uint(max_entries, 1); \
		__type(key, __u32); \
		__array(values, struct inner##_type); \
	} name SEC(".maps") = {.values = {&inner}}

enum { HASH = 1, ARRAY = 2, PERCPU_ARRAY = 6, LRU_HASH = 9, ARRAY_OF_MAPS = 12, HASH_OF_MAPS = 13, RINGBUF = 27 };

MAP(first, HASH, 64);
MAP(second, HASH, 64);
MAP(recent, LRU_HASH, 1024);
MAP(slots, ARRAY, 100);
MAP(held, HASH, 64);
OUTER(by_index, ARRAY_OF_MAPS, held);
OUTER(by_key, HASH_OF_MAPS, held);

struct {
	__uint(type, RINGBUF);
	__uint(max_entries, 1 << 16);
} events SEC(".maps");

__u64 sum;

static __noinline int in_subprogram(void *map, __u32 key)
{
	return bpf_map_delete_elem(map, &key) != 0; // @uses recent
}

static __noinline int for_any_map(void *map, __u32 key)
{
	return bpf_map_delete_elem(map, &key) != 0; // @uses ?
}

SEC("tc")
int uses_maps(void *ctx)
{
	__u32 zero = 0, key = bpf_get_prandom_u32() & 63;
	__u64 value = key, *found;
	void *volatile spilled = &second;
	void *map;

	bpf_map_update_elem(&first, &key, &value, 0); // @uses first
	bpf_map_update_elem(spilled, &key, &value, 0); // @uses second
	found = bpf_map_lookup_elem(&first, &key); // @uses first
	sum += found ? *found : 0;
	found = bpf_map_lookup_elem(&slots, &key); // @uses slots
	sum += found ? *found : 0;

	map = key & 1 ? (void *)&first : (void *)&second;
	barrier_var(map);
	bpf_map_update_elem(map, &key, &value, 0); // @uses ?

	map = bpf_map_lookup_elem(&by_index, &zero); // @uses by_index
	if (!map)
		return 0;
	bpf_map_update_elem(map, &key, &value, 0); // @uses by_index/inner
	map = bpf_map_lookup_elem(&by_key, &zero); // @uses by_key
	if (!map)
		return 0;
	bpf_map_delete_elem(map, &key); // @uses by_key/inner

	sum += in_subprogram(&recent, key);
	sum += for_any_map(&first, key) + for_any_map(&second, key);

	found = bpf_ringbuf_reserve(&events, 8, 0); // @uses events
	if (!found)
		return 0;
	*found = bpf_ktime_get_ns();
	bpf_ringbuf_discard(found, 1); // @uses events
	return 0;
}
