// Spends the given milliseconds of CPU time in each of four phases. It prints a second argument first.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FUNCTION __attribute__((noinline))

void library_entry(void (*callback)(void));
int library_leaf(int n);

static volatile unsigned sink;
static long phase_ms;

static inline __attribute__((always_inline)) void mix(void)
{
	for (int i = 0; i < 100000; i++)
		sink = sink * 31 + i;
}

static FUNCTION void burn(void)
{
	mix();
}

// A guest's clock runs on while its host holds it back, and no sample is taken then.
// So a step counts for two milliseconds at most.
static long step_us(long *last)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	long step = now.tv_sec * 1000000 + now.tv_nsec / 1000 - *last;
	*last += step;
	return step < 2000 ? step : 2000;
}

#define REPEAT for (long last = 0, left = phase_ms * 1000; left > 0; left -= step_us(&last))

static FUNCTION void called_back(void)
{
	REPEAT burn();
}

static FUNCTION void handler(int signal)
{
	REPEAT burn();
}

static FUNCTION void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	sink++;
}

static FUNCTION void *worker(void *unused)
{
	REPEAT burn();
	return NULL;
}

static FUNCTION int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static FUNCTION void use_libraries(void)
{
	struct timespec now;
	int numbers[200];
	REPEAT {
		for (int i = 0; i < 200; i++) {
			numbers[i] = library_leaf(rand());
			clock_gettime(CLOCK_MONOTONIC, &now);
		}
		qsort(numbers, 200, sizeof(int), compare);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;
	phase_ms = atol(argv[1]);
	if (argc > 2) {
		puts(argv[2]);
		fflush(stdout);
	}
	library_entry(called_back);
	signalled();
	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	use_libraries();
	return 0;
}
