// Works for argv[1] milliseconds below 100 frames of 1 KiB.
#include <stdlib.h>
#include <time.h>

__attribute__((noipa)) static void burn(long ms)
{
	for (clock_t end = clock() + ms * 1000; clock() < end;)
		for (volatile int i = 0; i < 100000; i++);
}

__attribute__((noipa)) static int descend(int depth, long ms)
{
	volatile char pad[1024] = {0};
	if (depth == 1)
		burn(ms);
	else
		descend(depth - 1, ms);
	return pad[0];
}

int main(int argc, char **argv) { return descend(100, atol(argv[1])) + 1 == 0; }
