/* Keeping the program's signals and the Go runtime apart. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "front.h"

/* Go takes these over. Given back, a crash is the program's own: its handler
 * runs, or it dies of the signal and the launcher can say so. */
static const int returned[] = {SIGSEGV, SIGBUS, SIGFPE, SIGPIPE};
enum { RETURNED = sizeof returned / sizeof *returned };

/* Go's threads inherit the full mask, so the program's signals go to its own. */
void start_keeping_signals(void (*start)(void))
{
	struct sigaction actions[RETURNED];
	sigset_t all, mask;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	for (int i = 0; i < RETURNED; i++)
		sigaction(returned[i], NULL, &actions[i]);
	start();
	for (int i = 0; i < RETURNED; i++) {
		actions[i].sa_flags |= SA_ONSTACK;
		sigaction(returned[i], &actions[i], NULL);
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Moves the program's handlers to the signal stack, off the goroutine stack that
 * a signal may find a thread on. A sweep takes 16 us, so calls share one for a
 * while. A handler installed since has the room that package bind reserves. */
void sweep_handlers(void)
{
	static int64_t swept;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	int64_t period = now.tv_sec * 100 + now.tv_nsec / 10000000;
	if (LOAD(swept) == period)
		return;
	__atomic_store_n(&swept, period, __ATOMIC_RELAXED);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) == 0 && !(action.sa_flags & SA_ONSTACK) &&
		    action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
			action.sa_flags |= SA_ONSTACK;
			sigaction(number, &action, NULL);
		}
	}
}

/* As large as an ordinary stack, since handlers were written for one. Go's own is 32 KiB. */
enum { STACK_BYTES = 8 << 20, GUARD_BYTES = 64 << 10 };

static pthread_key_t stack_key;

static void take_signal_stack(void *memory)
{
	/* Go lets go of the thread in a destructor too, so wait a round for that. */
	static __thread int rounds;
	if (rounds++ == 0)
		pthread_setspecific(stack_key, memory);
	else if (sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
		munmap(memory, STACK_BYTES);
}

static void make_stack_key(void)
{
	pthread_key_create(&stack_key, take_signal_stack);
}

/* Gives the calling thread a signal stack unless it has one. If that fails, Go gives it one. */
void give_signal_stack(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	stack_t stack;

	if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
		return;
	void *memory = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
	if (memory == MAP_FAILED)
		return;
	mprotect(memory, GUARD_BYTES, PROT_NONE);
	pthread_once(&once, make_stack_key);
	pthread_setspecific(stack_key, memory);
	sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = STACK_BYTES}, NULL);
}
