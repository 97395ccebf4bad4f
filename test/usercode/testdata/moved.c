// Moves its hot text onto anonymous memory, as is done for huge pages, and runs
// it for argv[1] milliseconds. With a further argument it says when it has moved.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { size = 65536 };

__attribute__((noinline, aligned(size), section("hot"))) void moved_work(void)
{
	for (volatile int i = 0; i < 100000; i++);
}
__asm__(".pushsection hot, \"ax\"; .balign 65536; .popsection");

int main(int argc, char **argv)
{
	char *text = (char *)moved_work, *copy = malloc(size);
	memcpy(copy, text, size);
	if (mmap(text, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		return 1;
	memcpy(text, copy, size);
	__builtin___clear_cache(text, text + size);
	if (mprotect(text, size, PROT_READ | PROT_EXEC))
		return 1;
	if (argc > 2)
		puts("moved"), fflush(stdout);
	while (clock() < atol(argv[1]) * 1000)
		moved_work();
}
