// Generates code and runs it for argv[2] milliseconds a step. argv[1] says how it is named:
//   dump      in a jitdump: "first", then "second" in the same memory, which is then moved
//   map       in a perf map
//   late-map  in a perf map that is written at exit
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__ // a loop that counts its argument down
static const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const unsigned loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static FILE *dump;
static long ms;

static void put32(uint32_t n) { fwrite(&n, sizeof n, 1, dump); }
static void put64(uint64_t n) { fwrite(&n, sizeof n, 1, dump); }
static void put_text(const char *text) { fwrite(text, strlen(text) + 1, 1, dump); }

static void begin_record(uint32_t type, size_t size)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	put32(type), put32(16 + size), put64(now.tv_sec * 1000000000ull + now.tv_nsec);
}

static void open_dump(void)
{
	char path[64];
	sprintf(path, "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	put32(0x4a695444), put32(1), put32(40), put32(0), put32(0), put32(getpid()), put64(0), put64(0);
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

static void describe(const char *name, char *code, uint64_t index, int line)
{
	const char *file = "/src/rules.lang";
	begin_record(2, 32 + strlen(file) + 1);
	put64((uintptr_t)code), put64(1), put64((uintptr_t)code), put32(line), put32(0), put_text(file);
	begin_record(0, 40 + strlen(name) + 1 + sizeof loop);
	put32(getpid()), put32(getpid()), put64((uintptr_t)code), put64((uintptr_t)code), put64(sizeof loop), put64(index);
	put_text(name);
	fwrite(loop, sizeof loop, 1, dump);
}

static void describe_move(char *from, char *to, uint64_t index)
{
	begin_record(1, 48);
	put32(getpid()), put32(getpid()), put64((uintptr_t)to), put64((uintptr_t)from), put64((uintptr_t)to), put64(sizeof loop), put64(index);
}

static void write_map(char *code)
{
	char path[64];
	sprintf(path, "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	fprintf(map, "%p %zx mapped\n", code, sizeof loop);
	fclose(map);
}

// As runtimes do, it changes the protection after the code has been described.
static void run(char *page, char *code)
{
	mprotect(page, 4096, PROT_READ | PROT_WRITE);
	memcpy(code, loop, sizeof loop);
	__builtin___clear_cache(code, code + sizeof loop);
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	for (clock_t end = clock() + ms * 1000; clock() < end;)
		((void (*)(long))code)(200000);
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ms = atol(argv[2]);
	if (!strcmp(argv[1], "dump")) {
		open_dump();
		describe("first", page, 1, 11);
		run(page, page);
		describe("second", page, 2, 22);
		run(page, page);
		describe_move(page, page + 256, 2);
		run(page, page + 256);
		return fclose(dump);
	}
	if (!strcmp(argv[1], "map"))
		write_map(page);
	run(page, page);
	if (!strcmp(argv[1], "late-map"))
		write_map(page);
}
