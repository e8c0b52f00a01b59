/* Threads that come and go, all calling MPI at once. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 8 };
static MPI_Comm comms[THREADS];

static void *work(void *argument)
{
	int id = (long)argument, flag, in[2];

	MPI_Is_thread_main(&flag);
	EQUAL(flag, 0);
	for (int i = 0; i < 200; i++) {
		MPI_Datatype pair;
		MPI_Type_contiguous(2, MPI_INT, &pair);
		MPI_Type_commit(&pair);
		MPI_Sendrecv((int[]){id, i}, 1, pair, next, id, in, 2, MPI_INT, previous, id, WORLD, MPI_STATUS_IGNORE);
		INTS(in, id, i);
		MPI_Type_free(&pair);
		MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, comms[id]);
		INTS(in, id * size, i * size);
		if (i % 50 == 0) {
			MPI_Comm old = comms[id];
			MPI_Comm_dup(old, &comms[id]);
			MPI_Comm_free(&old);
		}
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	int provided;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
	EQUAL(provided, MPI_THREAD_MULTIPLE);
	learn_ranks();
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(WORLD, &comms[i]);
	for (int round = 0; round < 3; round++) {
		for (long i = 0; i < THREADS; i++)
			EQUAL(pthread_create(&threads[i], NULL, work, (void *)i), 0);
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}
	return finish();
}
