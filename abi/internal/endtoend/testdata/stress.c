/* stress THREADS SECONDS SEED: random traffic with random pauses, which send
 * peers through every wait stage. Calls that allocate keep the collector busy
 * while other threads are in direct calls, and signals interrupt them all. */
#include "check.h"
#include <pthread.h>
#include <signal.h>

enum { MOST = 1 << 17, WINDOW = 12 };

struct lane {
	MPI_Comm comm;
	unsigned common, own; /* random states: one alike on all ranks, one not */
	int round, *out, *in;
};

static double seconds;
static MPI_Op sum;

static int pick(struct lane *l, int n) { return rand_r(&l->common) % n; }
static int some_count(struct lane *l) { return pick(l, 1 << pick(l, 18)); }
static int value(struct lane *l, int from, int i) { return (l->round * 31 + from * 7 + i) % 100003; }

static void delay(struct lane *l)
{
	if (rand_r(&l->own) % 16 == 0)
		usleep(rand_r(&l->own) % (2 << rand_r(&l->own) % 11));
}

static void fill(struct lane *l, int n)
{
	for (int i = 0; i < n; i++)
		l->out[i] = value(l, rank, i);
	l->in[n] = -1;
	delay(l);
}

static void expect(struct lane *l, int from, int n)
{
	for (int i = 0; i < n; i++)
		EQUAL(l->in[i], value(l, from, i));
	EQUAL(l->in[n], -1);
}

static void shift(struct lane *l)
{
	int n = some_count(l), by = pick(l, size), from = (rank + size - by) % size;
	fill(l, n);
	MPI_Sendrecv(l->out, n, MPI_INT, (rank + by) % size, 0, l->in, n, MPI_INT, from, 0, l->comm, MPI_STATUS_IGNORE);
	expect(l, from, n);
}

static void token(struct lane *l)
{
	int n = some_count(l), synchronous = pick(l, 2), probing = pick(l, 2), got = n;
	MPI_Status status;

	fill(l, n);
	for (int turn = 0; turn < 2 && size > 1; turn++) {
		if ((turn == 0) == (rank == 0)) {
			(synchronous ? MPI_Ssend : MPI_Send)(l->out, n, MPI_INT, next, 1, l->comm);
			continue;
		}
		if (probing) {
			MPI_Probe(MPI_ANY_SOURCE, 1, l->comm, &status);
			MPI_Get_count(&status, MPI_INT, &got);
		}
		MPI_Recv(l->in, got, MPI_INT, previous, MPI_ANY_TAG, l->comm, &status);
		EQUAL(status.MPI_TAG, 1);
		expect(l, previous, n);
	}
}

static void window(struct lane *l)
{
	MPI_Request requests[2 * WINDOW];
	int n = some_count(l) / WINDOW, way = rand_r(&l->own) % 4, done, indices[2 * WINDOW];

	fill(l, n * WINDOW);
	for (int i = 0; i < WINDOW; i++) {
		MPI_Isend(l->out + i * n, n, MPI_INT, next, 2, l->comm, &requests[i]);
		delay(l);
		MPI_Irecv(l->in + i * n, n, MPI_INT, previous, 2, l->comm, &requests[WINDOW + i]);
	}
	for (done = 0; way == 0 && !done;)
		MPI_Testall(2 * WINDOW, requests, &done, MPI_STATUSES_IGNORE);
	for (done = 0; way == 1 && done != MPI_UNDEFINED;)
		MPI_Waitany(2 * WINDOW, requests, &done, MPI_STATUS_IGNORE);
	for (done = 0; way == 2 && done != MPI_UNDEFINED;)
		MPI_Waitsome(2 * WINDOW, requests, &done, indices, MPI_STATUSES_IGNORE);
	MPI_Waitall(2 * WINDOW, requests, MPI_STATUSES_IGNORE);
	expect(l, previous, n * WINDOW);
}

static void broadcast(struct lane *l)
{
	int n = some_count(l), root = pick(l, size);
	MPI_Datatype type;

	fill(l, n);
	MPI_Type_vector(n, 1, 1, MPI_INT, &type);
	MPI_Type_commit(&type);
	MPI_Bcast(rank == root ? l->out : l->in, 1, type, root, l->comm);
	MPI_Type_free(&type);
	if (rank != root)
		expect(l, root, n);
}

static void add(void *in, void *inout, int *n, MPI_Datatype *type)
{
	for (int i = 0; i < *n; i++)
		((int *)inout)[i] += ((int *)in)[i];
}

static void total(struct lane *l)
{
	int n = some_count(l), root = pick(l, 2 * size);
	MPI_Op op = pick(l, 3) ? MPI_SUM : sum;

	fill(l, n);
	if (root < size)
		MPI_Reduce(l->out, l->in, n, MPI_INT, op, root, l->comm);
	else
		MPI_Allreduce(l->out, l->in, n, MPI_INT, op, l->comm);
	for (int i = 0; i < n && (root == rank || root >= size); i++) {
		for (int from = 0; from < size; from++)
			l->in[i] -= value(l, from, i);
		EQUAL(l->in[i], 0);
	}
}

static void transpose(struct lane *l)
{
	int n = some_count(l) / size;

	fill(l, n * size);
	MPI_Alltoall(l->out, n, MPI_INT, l->in, n, MPI_INT, l->comm);
	for (int i = 0; i < n * size; i++)
		EQUAL(l->in[i], value(l, i / n, rank * n + i % n));
}

static void *work(void *argument)
{
	static void (*const steps[])(struct lane *) = {shift, token, window, broadcast, total, transpose};
	struct lane *l = argument;
	double end = MPI_Wtime() + seconds;

	for (int more = 1; more;) {
		for (int i = 0; i < 20; i++, l->round++)
			steps[pick(l, sizeof steps / sizeof *steps)](l);
		more = MPI_Wtime() < end;
		MPI_Allreduce(MPI_IN_PLACE, &more, 1, MPI_INT, MPI_MIN, l->comm);
	}
	return NULL;
}

static void tick(int number) {}

int main(int argc, char **argv)
{
	int threads = atoi(argv[1]), provided;
	struct lane lanes[threads];
	pthread_t ids[threads];

	seconds = atof(argv[2]);
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
	MPI_Init_thread(NULL, NULL, threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &provided);
	learn_ranks();
	MPI_Op_create(add, 1, &sum);
	for (int i = 0; i < threads; i++) {
		unsigned seed = atoi(argv[3]) + i;
		lanes[i] = (struct lane){.common = seed, .own = seed * 64 + rank, .out = calloc(MOST + 1, 4), .in = calloc(MOST + 1, 4)};
		MPI_Comm_dup(WORLD, &lanes[i].comm);
	}
	for (int i = 0; i < threads; i++)
		EQUAL(pthread_create(&ids[i], NULL, work, &lanes[i]), 0);
	/* Only for a while, since a signal would also end a sleep whose wake-up was lost. */
	for (int i = 0; i < 200; i++) {
		pthread_kill(ids[i % threads], SIGALRM);
		usleep(seconds * 1000);
	}
	for (int i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	return finish();
}
