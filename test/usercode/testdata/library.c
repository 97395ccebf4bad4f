// A library that is built without frame pointers.
volatile int library_sink;

static __attribute__((noinline)) void library_inner(void (*callback)(void))
{
	callback();
	library_sink++;
}

void library_entry(void (*callback)(void))
{
	library_inner(callback);
	library_sink++;
}

int library_leaf(int n)
{
	return n + 1;
}
