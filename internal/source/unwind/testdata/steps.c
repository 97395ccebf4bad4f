// Single-steps itself through calls of many kinds. At every instruction it
// writes its registers and stack to the file "steps"; "maps" gets its mappings.
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, used))

static int steps;
static char *top;
static volatile int sink;

static void on_step(int signal, siginfo_t *info, void *context)
{
	greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
	// In the order of a sample, then the size of the stack.
	uint64_t head[] = { r[REG_RAX], r[REG_RBX], r[REG_RCX], r[REG_RDX], r[REG_RSI], r[REG_RDI],
			    r[REG_RBP], r[REG_RSP], r[REG_RIP], r[REG_R8], r[REG_R9], r[REG_R10],
			    r[REG_R11], r[REG_R12], r[REG_R13], r[REG_R14], r[REG_R15],
			    top - (char *)r[REG_RSP] };
	sink = write(steps, head, sizeof(head)) + write(steps, (void *)r[REG_RSP], head[17]);
}

FUNCTION int compare(const void *a, const void *b)
{
	return *(int *)a - *(int *)b;
}

// Its frame is found through an expression.
FUNCTION void realigned(int n)
{
	__attribute__((aligned(64))) int numbers[] = { n, 2, 1 };
	volatile char *scratch = alloca(n);
	scratch[0] = 0;
	qsort(numbers, 3, sizeof(int), compare);
	sink = numbers[0];
}

FUNCTION void handler(int signal)
{
	struct timespec now;
	// Sets the trap flag, until the handler returns. The first trap follows the nop.
	__asm__ volatile("pushf; orq $0x100,(%rsp); popf; nop");
	realigned(signal);
	clock_gettime(CLOCK_MONOTONIC, &now);
	sink++;
}

FUNCTION void interrupted(void)
{
	kill(getpid(), SIGUSR1);
	sink++;
}

int main(int argc, char **argv)
{
	static char text[1 << 16];
	top = (char *)argv;
	steps = creat("steps", 0600);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_step, .sa_flags = SA_SIGINFO }, NULL);
	signal(SIGUSR1, handler);
	interrupted();
	int maps = open("/proc/self/maps", O_RDONLY), copy = creat("maps", 0600);
	for (int n; (n = read(maps, text, sizeof(text))) > 0;)
		sink = write(copy, text, n);
	return 0;
}
