#include <stdio.h>
#include <string.h>

volatile int sink;

static inline __attribute__((always_inline)) void inner(int n)
{
	sink = n * 7; // @inner
}

static inline __attribute__((always_inline)) void middle(int n)
{
	inner(n + 1); // @middle
}

static __attribute__((noinline)) void hidden(int n)
{
	sink = 0;
	middle(n); // @hidden
}

int exported(int n)
{
	hidden(n + VARIANT);
	return sink;
}
int __exported(int) __attribute__((alias("exported")));
int exported_weak_and_longer(int) __attribute__((weak, alias("exported")));

int main(int argc, char **argv)
{
	puts(argv[0]);
	fflush(stdout);
	if (argc > 1)
		getchar();
	return exported(strlen(argv[0])) == 0;
}
