/* Starting the Go runtime's threads. */
#include <link.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "front.h"

enum { STACK_BYTES = 8 << 20, START_ATTEMPTS = 20 };

/* For 10 ms after any call through cgo, the runtime's monitor thread sleeps 20 µs at a time, and each waking takes a CPU
 * from a rank. This much slack in its timers makes it sleep longer. */
enum { MONITOR_SLACK_NANOSECONDS = 2000000 };

struct start {
	void *(*run)(void *), *argument;
	unsigned long timer_slack;
	void *tls_table; /* for valgrind's leak check */
};

static __thread __attribute__((tls_model("initial-exec"))) struct start *own_start;

bool on_runtime_thread(void) { return own_start != NULL; }

/* glibc allocates a table for each thread, and keeps only a pointer to its second entry, of two words. While
 * the thread runs, valgrind finds that "possibly lost" unless something points to its start. */
static void *tls_table(void)
{
#if defined(__x86_64__)
	void **entry;
	__asm__("mov %%fs:8, %0" : "=r"(entry));
#else
	void **entry = *(void ***)__builtin_thread_pointer();
#endif
	return entry - 2;
}

static void *run_thread(void *start)
{
	prctl(PR_SET_NAME, THREAD_NAME);
	own_start = start;
	prctl(PR_SET_TIMERSLACK, own_start->timer_slack);
	own_start->tls_table = tls_table();
	return own_start->run(own_start->argument);
}

/* A new thread of the runtime frees its argument. That would be most threads' only use of the
 * allocator, which reserves 64 MB for each thread that uses it. So the few bytes are kept. */
void runtime_free(void *memory)
{
	if (!own_start || memory != own_start->argument)
		free(memory);
}

static int add_tls_size(struct dl_phdr_info *object, size_t size, void *total)
{
	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
	return 0;
}

static size_t stack_bytes;

/* Sizes the stacks of the runtime's threads. The default would be ulimit -s, which may be huge. The C library takes
 * the program's thread-local data out of each stack, so that is added. */
void size_runtime_stacks(void)
{
	stack_bytes = stack_within_limits(STACK_BYTES);
	dl_iterate_phdr(add_tls_size, &stack_bytes);
}

/* The runtime starts its main thread, and that starts the monitor. Threads that the monitor starts must not inherit its
 * slack. */
static unsigned long next_timer_slack(void)
{
	static atomic_uint started;
	static unsigned long programs;
	unsigned before = started++;

	if (before == 0)
		programs = prctl(PR_GET_TIMERSLACK);
	return before == 1 ? MONITOR_SLACK_NANOSECONDS : programs;
}

/* The thread inherits its creator's signal mask, in which the runtime has blocked everything. */
int runtime_pthread_create(pthread_t *thread, const pthread_attr_t *ignored, void *(*run)(void *), void *argument)
{
	struct start *start = malloc(sizeof *start);
	pthread_attr_t attributes;

	(void)ignored;
	if (!start)
		end_for_lack_of_memory("cannot start a thread of the MPI library");
	*start = (struct start){run, argument, next_timer_slack(), NULL};
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, stack_bytes);
	/* A thread that has just ended counts against the limit for a moment longer. */
	for (int attempt = 1; pthread_create(thread, &attributes, run_thread, start) != 0; attempt++) {
		if (attempt == START_ATTEMPTS)
			end_for_lack_of_threads(stack_bytes);
		poll(NULL, 0, attempt);
	}
	pthread_attr_destroy(&attributes);
	return 0;
}
