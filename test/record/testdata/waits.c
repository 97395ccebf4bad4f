// Threads that wait and work for known times. A busy machine stretches those, so each function is timed
// from inside and from outside, in nanoseconds by the wall clock and by its thread's CPU clock.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, optimize("no-optimize-sibling-calls")))

static long now(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

#define TIMED(label, call)                                                              \
	do {                                                                            \
		long wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_THREAD_CPUTIME_ID);   \
		call;                                                                   \
		wall = now(CLOCK_MONOTONIC) - wall;                                     \
		printf(label " %ld %ld\n", wall, now(CLOCK_THREAD_CPUTIME_ID) - cpu);   \
	} while (0)
#define AROUND(function) TIMED("around-" #function, function())

static inline __attribute__((always_inline)) void spin(long nanoseconds)
{
	for (long end = now(CLOCK_THREAD_CPUTIME_ID) + nanoseconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 200000; i++)
			;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

APART void sleeper(void) { TIMED("sleeper", usleep(300000)); }
APART void worker(void) { TIMED("worker", spin(100000000)); }
APART void rival(void) { TIMED("rival", spin(100000000)); }
APART void contender(void) { TIMED("contender", pthread_mutex_lock(&lock)); }
APART void forever(void) { pause(); }

static void *contend(void *unused) { AROUND(contender); return unused; }
static void *compete(void *unused) { AROUND(rival); return unused; }

static int ping[2], pong[2];

static void *answer(void *unused)
{
	for (char c; read(ping[0], &c, 1) == 1 && write(pong[1], &c, 1) == 1;)
		;
	return unused;
}

// pingpong makes about 100,000 context switches a second on one CPU.
static void pingpong(long rounds)
{
	pthread_t other;
	char c = 0;
	if (pipe(ping) || pipe(pong) || pthread_create(&other, NULL, answer, NULL))
		exit(1);
	long start = now(CLOCK_MONOTONIC);
	while (rounds--) {
		if (write(ping[1], &c, 1) != 1 || read(pong[0], &c, 1) != 1)
			exit(1);
		for (long until = now(CLOCK_MONOTONIC) + 11000; now(CLOCK_MONOTONIC) < until;)
			;
	}
	printf("pingpong %ld %ld\n", now(CLOCK_MONOTONIC) - start, now(CLOCK_PROCESS_CPUTIME_ID));
}

static void *nothing(void *unused)
{
	for (volatile int i = 0; i < 20000; i++)
		;
	return unused;
}

int main(int argc, char **argv)
{
	cpu_set_t one = {0};
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof one, &one);
	pthread_t first, second;
	const char *mode = argc > 1 ? argv[1] : "";
	if (!strcmp(mode, "forever")) {
		forever();
	} else if (!strcmp(mode, "pingpong")) {
		pingpong(atol(argv[2]));
	} else if (!strcmp(mode, "brief")) {
		for (int i = 0; i < 16000; i++)
			if (pthread_create(&first, NULL, nothing, NULL) || pthread_join(first, NULL))
				return 1;
	} else {
		pthread_mutex_lock(&lock);
		pthread_create(&first, NULL, contend, NULL);
		AROUND(sleeper);
		pthread_create(&second, NULL, compete, NULL); // on the one CPU, so each preempts the other
		AROUND(worker);
		pthread_mutex_unlock(&lock);
		pthread_join(first, NULL);
		pthread_join(second, NULL);
	}
	return 0;
}
