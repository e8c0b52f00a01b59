/* The program's timers and crash handlers, installed before and after MPI_Init. */
#include "check.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t ticks, strays;
static pthread_t main_thread;
static sigjmp_buf escape;

/* Uses far more stack than a goroutine starts with, or than Go's signal stack has. */
static void tick(int signal)
{
	volatile char scratch[200000];
	for (size_t i = 0; i < sizeof scratch; i += 512)
		scratch[i] = signal;
	strays += !pthread_equal(pthread_self(), main_thread);
	ticks++;
}

static void recover(int signal) { siglongjmp(escape, signal); }

static void work(void)
{
	int fewest = 0;

	ticks = 0;
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
	while (fewest < 300) {
		MPI_Comm comm;
		int mine = ticks;
		MPI_Comm_split(WORLD, 0, -rank, &comm);
		MPI_Allreduce(&mine, &fewest, 1, MPI_INT, MPI_MIN, comm);
		MPI_Comm_free(&comm);
		mine = rank;
		MPI_Sendrecv_replace(&mine, 1, MPI_INT, next, 0, previous, 0, WORLD, MPI_STATUS_IGNORE);
		EQUAL(mine, previous);
	}
	/* The others are asleep in MPI while their timers run. */
	while (rank == 0 && ticks < fewest + 200)
		pause();
	MPI_Barrier(WORLD);
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	EQUAL(strays, 0);
}

/* Python's faulthandler does this before MPI's last calls. These are long enough for Go to want to preempt them. */
static void without_a_signal_stack(void)
{
	enum { COUNT = 1 << 20 };
	static _Complex long double in[COUNT], out[COUNT];

	EQUAL(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), 0);
	EACH(i, 4) MPI_Reduce_local(in, out, COUNT, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD);
}

int main(void)
{
	main_thread = pthread_self();
	signal(SIGALRM, tick);
	signal(SIGSEGV, recover);
	start();
	work();
	for (int i = 0; i < 2; i++) {
		signal(SIGALRM, tick);
		work();
	}
	if (sigsetjmp(escape, 1) == 0)
		*(volatile int *)8 = 1;
	MPI_Barrier(WORLD);
	if (rank == 0)
		without_a_signal_stack();
	return finish();
}
