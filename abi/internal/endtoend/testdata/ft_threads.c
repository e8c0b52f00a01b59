/* Each thread recovers a communicator of its own, while a timer kills the last rank. The argument is its delay, in microseconds. */
#include "check.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { THREADS = 3, COUNT = 3000, GOOD_STEPS = 10 };

static MPI_Comm comms[THREADS];

/* Returns whether its calls have succeeded. */
static int step(MPI_Comm comm, int thread)
{
	long out[COUNT], in[COUNT];
	int own, members;
	MPI_Request request;

	MPI_Comm_rank(comm, &own);
	MPI_Comm_size(comm, &members);
	int from = (own + members - 1) % members;
	EACH(i, COUNT)
		out[i] = own + i + thread;
	if (thread == 0 ? MPI_Allreduce(out, in, COUNT, MPI_LONG, MPI_SUM, comm)
			: MPI_Iallreduce(out, in, COUNT, MPI_LONG, MPI_SUM, comm, &request) || MPI_Wait(&request, MPI_STATUS_IGNORE))
		return 0;
	EACH(i, COUNT)
		EQUAL(in[i], members * (members - 1) / 2 + members * (i + thread));
	if (MPI_Sendrecv(out, COUNT, MPI_LONG, (own + 1) % members, 0, in, COUNT, MPI_LONG, from, 0, comm, MPI_STATUS_IGNORE))
		return 0;
	EACH(i, COUNT)
		EQUAL(in[i], from + i + thread);
	return 1;
}

static void *work(void *argument)
{
	int thread = (long)argument, members = size;
	MPI_Comm comm = comms[thread];

	for (int good = 0; good < GOOD_STEPS;) {
		int ok = step(comm, thread);
		if (!ok)
			MPIX_Comm_revoke(comm);
		if (MPIX_Comm_agree(comm, &ok) == MPI_SUCCESS && ok) {
			good += members < size;
			continue;
		}
		MPI_Comm old = comm;
		EQUAL(MPIX_Comm_shrink(old, &comm), MPI_SUCCESS);
		MPI_Comm_free(&old);
		MPI_Comm_size(comm, &members);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	timer_t timer;
	int provided;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
	learn_ranks();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	EACH(i, THREADS)
		EQUAL(MPI_Comm_dup(WORLD, &comms[i]), MPI_SUCCESS);
	MPIX_Comm_agree(WORLD, &(int){1}); /* every rank has them */
	if (rank == size - 1) {
		timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
		timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000 * atol(argv[1])}, NULL);
	}
	EACH(i, THREADS)
		pthread_create(&threads[i], NULL, work, (void *)(long)i);
	EACH(i, THREADS)
		pthread_join(threads[i], NULL);
	return finish();
}
