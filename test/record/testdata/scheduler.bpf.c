// A sched_ext scheduler that leaves every choice to the kernel, and spends time of its own.
#define SEC(name) __attribute__((section(name), used))

struct sched_ext_ops {
	int (*init_task)(void *task, void *args);
	void (*running)(void *task);
	char name[128];
};

// This one runs with interrupts on, so a timer can sample it.
SEC("struct_ops.s/fifo_init_task")
int fifo_init_task(void *ctx)
{
	volatile unsigned hash = 1;
	for (int i = 0; i < 20000; i++) hash = hash * 31 + i; // @hot
	return 0;
}

// This one runs with interrupts off, so only run statistics see it.
SEC("struct_ops/fifo_running")
int fifo_running(void *ctx)
{
	return 0;
}

SEC(".struct_ops.link")
struct sched_ext_ops fifo = {
	.init_task = (void *)fifo_init_task,
	.running = (void *)fifo_running,
	.name = "fifo",
};

char _license[] SEC("license") = "Dual MIT/GPL";
