// Calls through generated code as Python does with -X perf, for argv[1] milliseconds.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
// sub $8,%rsp; call *%rcx; add $8,%rsp; ret
static const char bare[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
// push %rbp; mov %rsp,%rbp; call *%rcx; pop %rbp; ret
static const char framed[] = "\x55\x48\x89\xe5\xff\xd1\x5d\xc3";
#else
// stp x29,x30,[sp,#-16]!; mov x29,sp; blr x3; ldp x29,x30,[sp],#16; ret
static const unsigned bare[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0060, 0xa8c17bfd, 0xd65f03c0};
#define framed bare
#endif

enum { size = 32, count = 3 };

typedef long evaluator(char *code, long depth, long ms);
typedef long trampoline(char *code, long depth, long ms, evaluator *);

__attribute__((noipa)) static long burn(long ms)
{
	volatile long sum = 0;
	for (clock_t end = clock() + ms * 1000; clock() < end;)
		for (int i = 0; i < 100000; i++)
			sum += i;
	return sum;
}

__attribute__((noipa)) static long evaluate(char *code, long depth, long ms)
{
	if (depth == count)
		return burn(ms) + 1;
	return ((trampoline *)(code + depth * size))(code, depth + 1, ms, evaluate) + 1;
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, count * size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, bare, sizeof bare);
	memcpy(code + size, framed, sizeof framed);
	memcpy(code + 2 * size, bare, sizeof bare);
	__builtin___clear_cache(code, code + count * size);

	char path[64];
	sprintf(path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w"), *pids = fopen("pids", "a");
	const char *names[count] = {"outer", "middle", "inner"};
	for (int i = 0; i < count; i++)
		fprintf(map, "%p %x py::%s\n", code + i * size, size, names[i]);
	fprintf(pids, "%d\n", getpid());
	fclose(map);
	fclose(pids);

	return ((trampoline *)code)(code, 1, atol(argv[1]), evaluate) == 0;
}
