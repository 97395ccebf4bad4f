// It works in an inlined function, and in a signal handler, whose caller's address is exact.
#include <signal.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void inlined(void) {
	for (int i = 0; i < 200000; i++)
		sink += i;
}

__attribute__((noinline)) static void leaf(void) {
	inlined();
	sink++;
}

static void handler(int signal) {
	leaf();
	sink++;
}

__attribute__((noinline)) static void deep(int depth) {
	volatile char pad[512];
	pad[0] = depth;
	depth ? deep(depth - 1) : leaf();
	sink += pad[0];
}

int main(void) {
	// The kernel's copy of the stack ends at an untouched page, which may lie before the environment.
	volatile char token[64] = {0};
	const char *value = getenv("TOKEN");
	for (unsigned i = 0; value && value[i] && i < sizeof token; i++)
		token[i] = value[i];
	signal(SIGUSR1, handler);
	while (clock() < CLOCKS_PER_SEC / 8) {
		leaf();
		raise(SIGUSR1);
		deep(40); // past the copy of the stack
	}
}
