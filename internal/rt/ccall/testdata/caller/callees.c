/* The C functions that the test calls, and C threads that make direct calls as the C library does. */
#include <pthread.h>
#include <stdarg.h>

#include "../../../../../abi/front/unwind.c"
#include "_cgo_export.h"

typedef uintptr_t word;

word weigh(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n, word o, word p)
{
	const word all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p};
	word sum = 0;

	for (int at = 0; at < 16; at++)
		sum = 31 * sum + all[at];
	return sum;
}

word last_of(int count, ...)
{
	va_list args;
	word last = 0;

	va_start(args, count);
	while (count--)
		last = va_arg(args, word);
	va_end(args);
	return last;
}

word misalignment(void) { return (word)__builtin_frame_address(0) % 16; }

/* Changes the register in which Go keeps a zero. */
void clobber(void)
{
#if defined(__x86_64__)
	__asm__ volatile("pcmpeqd %%xmm15, %%xmm15" ::: "xmm15");
#endif
}

/* Runs a Go function on this stack, and returns the code that it leaves in the frame. */
__attribute__((optimize("omit-frame-pointer"))) word run_directly(word func_value, word argument)
{
	struct frame frame = {.args = {argument}};

	return call_direct(&frame, (go_func)func_value) ? frame.code : -1;
}

/* Enters Go through cgo, as a callee that calls MPI may. */
word reenter(word depth) { return growStack(depth); }

struct job {
	word func_value, argument, result;
};

static void *thread_main(void *given)
{
	struct job *job = given;

	job->result = run_directly(job->func_value, job->argument);
	return NULL;
}

/* The same as run_directly, on a new thread that the Go runtime does not know. */
word run_on_new_thread(word func_value, word argument)
{
	struct job job = {func_value, argument, -1};
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, &job) == 0)
		pthread_join(thread, NULL);
	return job.result;
}
