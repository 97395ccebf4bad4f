//go:build ignore

// The profiled program: threads walk a large call graph along a fixed set of paths.
// Each walk ends in a loop, or in a test run of a BPF program.
//
//	load threads|processes CPU-MICROSECONDS PATHS    (the BPF program is descriptor 3)
#include <linux/bpf.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, PROGRAM_FD = 3, PROCESS_MICROSECONDS = 4000 };
typedef unsigned long long u64;

static long microseconds, paths, rounds = 1000;
static char **arguments;

static __attribute__((noinline)) u64 run_program(void)
{
	static char packet[64];
	union bpf_attr attr = {.test = {.prog_fd = PROGRAM_FD, .data_in = (u64)packet, .data_size_in = sizeof packet, .repeat = 3}};

	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof attr)) {
		perror("test run");
		exit(1);
	}
	return attr.test.retval;
}

#define SPIN(x) for (long i = rounds; i; i--) { x ^= x << 13; x ^= x >> 7; x ^= x << 17; }
#define FUNCTION(name, a, b, c, d) \
	__attribute__((noinline)) u64 name(u64 path, int depth, int in_bpf) \
	{ \
		if (depth == 0 && in_bpf) \
			return run_program() + 1; \
		if (depth == 0) { \
			SPIN(path); \
			return path; \
		} \
		switch (path & 3) { \
		case 0: return a(path >> 2, depth - 1, in_bpf) + 1; \
		case 1: return b(path >> 2, depth - 1, in_bpf) + 2; \
		case 2: return c(path >> 2, depth - 1, in_bpf) + 3; \
		default: return d(path >> 2, depth - 1, in_bpf) + 4; \
		} \
	}
#include "functions.h"

static u64 mix(u64 x)
{
	x = (x + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

static long cpu_nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

// calibrate makes a loop take as long as a test run, so that a share of the paths is a share of the time.
static void calibrate(int repeats)
{
	long start = cpu_nanoseconds(), in_bpf;

	for (int i = 0; i < repeats; i++)
		fn_0(1, 0, 1);
	in_bpf = cpu_nanoseconds() - start;
	for (int i = 0; i < repeats; i++)
		fn_0(1, 0, 0);
	rounds = rounds * in_bpf / (cpu_nanoseconds() - start - in_bpf);
}

// walk makes stacks of 10 to 30 frames. The kernel adds about 9 to those that end in BPF,
// and helpers and the system call take part of the time there, so a third of the paths go there.
static void *walk(void *seed)
{
	u64 random = (u64)seed;

	while (cpu_nanoseconds() / 1000 < microseconds) {
		for (int i = 0; i < 32; i++) {
			u64 id = (random = mix(random)) % paths, shape = mix(~id);
			int in_bpf = id % 3 == 0;

			fn_0(mix(id), in_bpf ? 7 + shape % 12 : 7 + shape % 21, in_bpf);
		}
	}
	return NULL;
}

static void *spawn_walkers(void *unused)
{
	char loop[32];
	char *argv[] = {arguments[0], "walker", loop, arguments[3], NULL};
	pid_t pid;

	snprintf(loop, sizeof loop, "%ld", rounds);
	for (long used = 0; used < microseconds; used += PROCESS_MICROSECONDS) {
		if (posix_spawn(&pid, argv[0], NULL, NULL, argv, NULL) || waitpid(pid, NULL, 0) < 0)
			exit(1);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];

	if (argc != 4)
		return 2;
	arguments = argv;
	paths = atol(argv[3]);
	if (!strcmp(argv[1], "walker")) {
		rounds = atol(argv[2]);
		microseconds = PROCESS_MICROSECONDS;
		walk((void *)(long)getpid());
		return 0;
	}
	microseconds = atol(argv[2]) / THREADS;
	calibrate(20 + microseconds / 5000);
	for (long i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, strcmp(argv[1], "threads") ? spawn_walkers : walk, (void *)i);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
