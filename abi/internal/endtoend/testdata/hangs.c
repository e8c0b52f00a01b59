/* Jobs that are stuck, and jobs that only seem so. The tests find lines by their marks. */
#include "check.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>

#define IGNORE MPI_STATUS_IGNORE

enum { LONG_WHILE = 4 }; /* seconds; longer than it takes to find a hang */

static const char *gate;
static int word, large[1 << 18];

static void pass_gate(void) { CHECK(flock(open(gate, O_RDONLY), LOCK_SH) == 0); }

static void cycle(void)
{
	MPI_Sendrecv_replace(&word, 1, MPI_INT, next, 0, previous, 0, WORLD, IGNORE);
	MPI_Recv(&word, 1, MPI_INT, next, 7, WORLD, IGNORE); /* @cycle */
}

static void nothing(int signal) { (void)signal; }

static void ticking(void)
{
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = nothing, .sa_flags = SA_ONSTACK}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
	cycle();
}

static void sends(void)
{
	MPI_Send(large, 1 << 18, MPI_INT, next, 3, WORLD); /* @sends */
}

/* After a few calls a collective waits in its collective segment, and before that for the agreement to use one. */
static void finalize_after(int calls)
{
	for (int i = 0; i < calls + (rank != 0); i++)
		MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD); /* @allreduce */
}

static void finalize(void) { finalize_after(0); }
static void finalize_late(void) { finalize_after(5000); }

static void barrier(void)
{
	if (rank != 0)
		MPI_Barrier(WORLD); /* @barrier */
}

/* Rank 0 forgets a partition, and nobody receives rank 2's. */
static void partitions(void)
{
	MPI_Request request;

	if (rank == 1)
		MPI_Precv_init(large, 1, 8, MPI_INT, 0, 4, WORLD, MPI_INFO_NULL, &request); /* @precv */
	else
		MPI_Psend_init(large, 2, rank == 0 ? 4 : 1 << 17, MPI_INT, 1, 4, WORLD, MPI_INFO_NULL, &request); /* @psend */
	MPI_Start(&request);
	if (rank != 1)
		MPI_Pready_range(0, rank / 2, request);
	MPI_Wait(&request, IGNORE); /* @parted */
}

/* Each rank is stuck in its own way. */
static void assorted(void)
{
	MPI_Comm backwards, copy;
	MPI_Request requests[2];

	MPI_Comm_split(WORLD, 0, -rank, &backwards);
	MPI_Comm_set_name(backwards, "back\033wards");
	MPI_Comm_dup(WORLD, &copy);
	switch (rank) {
	case 0:
		MPI_Send(&word, 1, MPI_INT, 1, 8, WORLD);
		MPI_Send(&word, 1, MPI_INT, 2, 5, WORLD);
		MPI_Ssend(&word, 1, MPI_INT, 0, 1, backwards); /* @ssend */
		break;
	case 1:
		MPI_Irecv(&word, 1, MPI_INT, 0, 9, WORLD, requests); /* @irecv */
		MPI_Waitall(1, requests, MPI_STATUSES_IGNORE); /* @waitall */
		break;
	case 2:
		MPI_Probe(0, 5, copy, IGNORE); /* @probe */
		break;
	case 3:
		MPI_Irecv(&word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, requests); /* @any */
		requests[1] = MPI_REQUEST_NULL;
		MPI_Waitany(2, requests, &word, IGNORE); /* @waitany */
		break;
	case 4:
		MPI_Comm_split(WORLD, 0, 0, &copy); /* @split */
		break;
	case 5:
		MPI_Sendrecv(&word, 1, MPI_INT, 4, 2, large, 1, MPI_INT, 4, 6, WORLD, IGNORE); /* @sendrecv */
	}
}

static void *send_later(void *unused)
{
	pass_gate();
	MPI_Send(&rank, 1, MPI_INT, next, 7, WORLD);
	return unused;
}

static void threads(void)
{
	pthread_t sender;
	pthread_create(&sender, NULL, send_later, NULL);
	MPI_Recv(&word, 1, MPI_INT, previous, 7, WORLD, IGNORE); /* @threads */
	pthread_join(sender, NULL);
}

static void held(void)
{
	if (rank == 0)
		pass_gate();
	MPI_Bcast(&word, 1, MPI_INT, 0, WORLD); /* @held */
}

static void sleeper(void)
{
	MPI_Barrier(WORLD);
	if (rank == 0)
		sleep(LONG_WHILE);
}

static void slow_sum(void *in, void *inout, int *count, MPI_Datatype *type)
{
	static int calls;
	if (calls++ == 0)
		sleep(LONG_WHILE);
	*(int *)inout += *(int *)in;
}

static void operator(void)
{
	MPI_Op op;
	MPI_Op_create(slow_sum, 1, &op);
	if (rank == 1)
		usleep(300000); /* rank 0 falls asleep in the call first */
	MPI_Reduce(&rank, &word, 1, MPI_INT, op, 0, WORLD);
}

static void delay(int signal) { sleep(LONG_WHILE); }

static void *resume(void *unused)
{
	sleep(LONG_WHILE);
	kill(word, SIGCONT);
	return unused;
}

/* Rank 1 is asleep in a receive, and cannot wake when its message comes. */
static void no_wakeup(int signal)
{
	pthread_t waker;

	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = delay, .sa_flags = SA_ONSTACK}, NULL);
	word = getpid();
	MPI_Bcast(&word, 1, MPI_INT, 1, WORLD);
	if (rank == 0) {
		usleep(300000);
		CHECK(signal == SIGSTOP ? kill(word, signal) == 0 : tgkill(word, word, signal) == 0);
		pthread_create(&waker, NULL, resume, NULL);
		usleep(100000);
	}
	MPI_Barrier(WORLD);
}

static void stopped(void) { no_wakeup(SIGSTOP); }
static void unscheduled(void) { no_wakeup(SIGUSR1); }

/* Every rank is asleep nearly all the time. */
static void relay(void)
{
	for (int lap = 0; lap < LONG_WHILE * 5; lap++) {
		if (rank == lap % size)
			usleep(200000);
		MPI_Barrier(WORLD);
	}
}

/* The test slows the link down before it unlocks the file, and need not wait for MPI_Finalize. */
static void distant(void)
{
	MPI_Barrier(WORLD);
	puts("ready");
	fflush(stdout);
	if (rank == 0) {
		pass_gate();
		MPI_Send(&word, 1, MPI_INT, 1, 0, WORLD);
	}
	MPI_Recv(&word, 1, MPI_INT, previous, 0, WORLD, IGNORE);
	MPI_Abort(WORLD, 42);
}

/* Rank 0 ends its session and exits, without sending the message that the others wait for. */
static int peer_exited(void)
{
	MPI_Session session;
	MPI_Group group;
	MPI_Comm comm;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Comm_rank(comm, &rank);
	if (rank != 0)
		MPI_Recv(&word, 1, MPI_INT, 0, 7, comm, IGNORE); /* @peer_exited */
	return MPI_Session_finalize(&session);
}

static int succeed() { return MPI_SUCCESS; }

static void *complete(void *request)
{
	pass_gate();
	MPI_Grequest_complete(*(MPI_Request *)request);
	return NULL;
}

/* A thread completes a request that comes after more receives than a report shows. */
static void generalized(void)
{
	MPI_Request requests[9], own;
	pthread_t thread;
	int index;

	EACH(i, 8) MPI_Irecv(&word, 1, MPI_INT, next, 0, WORLD, &requests[i]);
	MPI_Grequest_start((MPI_Grequest_query_function *)succeed, (MPI_Grequest_free_function *)succeed,
		(MPI_Grequest_cancel_function *)succeed, NULL, &own);
	requests[8] = own;
	pthread_create(&thread, NULL, complete, &own);
	MPI_Waitany(9, requests, &index, IGNORE);
	pthread_join(thread, NULL);
	EACH(i, 8) MPI_Cancel(&requests[i]);
	MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
#define CASE(name) if (strcmp(argv[1], #name) == 0) name()
	gate = argv[2];
	if (strcmp(argv[1], "peer_exited") == 0)
		return peer_exited();
	MPI_Init_thread(NULL, NULL, strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &word);
	learn_ranks();
	CASE(cycle); CASE(ticking); CASE(sends); CASE(finalize); CASE(finalize_late); CASE(barrier); CASE(assorted);
	CASE(partitions);
	CASE(threads); CASE(held); CASE(sleeper); CASE(operator); CASE(stopped); CASE(unscheduled); CASE(relay); CASE(distant);
	CASE(generalized);
	MPI_Finalize(); /* @finalize */
	printf("ok %d\n", rank);
	return 0;
}
