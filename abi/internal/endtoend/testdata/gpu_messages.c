/* Messages give the same bytes in GPU memory as in host memory. */
#include "gpu_compare.h"
#include <pthread.h>

/* Both sides of each size at which the route changes. */
static const int sizes[] = {1, 8193, 65535, 65536, 262144, 262145, 524289, (1 << 20) + 1};
static int n;

static void exchange(char *in, char *out) { MPI_Sendrecv(in + 1, n, MPI_BYTE, next, 0, out + 3, n + 9, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE); }
static void to_self(char *in, char *out) { MPI_Sendrecv(in, n, MPI_BYTE, rank, 0, out, n, MPI_BYTE, rank, 0, comm, MPI_STATUS_IGNORE); }
static void replace(char *in, char *out) { MPI_Sendrecv_replace(out, n, MPI_BYTE, next, 0, previous, 0, comm, MPI_STATUS_IGNORE); }

static void buffered(char *in, char *out)
{
	MPI_Bsend(in, n, MPI_BYTE, next, 0, comm);
	MPI_Recv(out, n, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE);
}

static void probed(char *in, char *out)
{
	MPI_Request request;
	MPI_Message message;
	MPI_Issend(in, n, MPI_BYTE, next, 0, comm, &request);
	MPI_Mprobe(previous, 0, comm, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(out, n, MPI_BYTE, &message, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void partitioned(char *in, char *out)
{
	MPI_Request requests[2];
	MPI_Psend_init(in, 2, n, MPI_BYTE, next, 0, comm, MPI_INFO_NULL, &requests[0]);
	MPI_Precv_init(out, 1, 2 * n, MPI_BYTE, previous, 0, comm, MPI_INFO_NULL, &requests[1]);
	EACH(round, 2) {
		MPI_Startall(2, requests);
		MPI_Pready(1, requests[0]);
		MPI_Pready(0, requests[0]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	EACH(i, 2)
		MPI_Request_free(&requests[i]);
}

static void cancelled(char *in, char *out)
{
	MPI_Request requests[2];
	MPI_Issend(in, n, MPI_BYTE, next, 1, comm, &requests[0]);
	MPI_Irecv(out, n, MPI_BYTE, previous, 2, comm, &requests[1]);
	EACH(i, 2) {
		MPI_Status status;
		int flag;
		MPI_Cancel(&requests[i]);
		MPI_Wait(&requests[i], &status);
		MPI_Test_cancelled(&status, &flag);
		CHECK(flag);
	}
}

static void truncated(char *in, char *out)
{
	int class;
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Error_class(MPI_Sendrecv(in, n, MPI_BYTE, next, 0, out, n - n / 3 - 1, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE), &class);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
	EQUAL(class, MPI_ERR_TRUNCATE);
}

static void in_loop(char *in, char *out)
{
	MPI_Request requests[2];
	MPI_Send_init(in + 5, n, MPI_BYTE, next, 0, comm, &requests[0]);
	MPI_Recv_init(out + 7, n + 1, MPI_BYTE, previous, 0, comm, &requests[1]);
	EACH(round, 3) {
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	EACH(i, 2)
		MPI_Request_free(&requests[i]);
}

/* More messages at once than Tutti's pools have blocks. */
static void many(char *in, char *out)
{
	MPI_Request requests[300];
	EACH(i, LENGTH(requests))
		MPI_Issend(in + i, n, MPI_BYTE, next, i, comm, &requests[i]);
	for (int i = LENGTH(requests) - 1; i >= 0; i--)
		MPI_Recv(out + 100 * i, n, MPI_BYTE, previous, i, comm, MPI_STATUS_IGNORE);
	MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
}

enum { THREADS = 3 };
static char *thread_in, *thread_out;

/* These threads have no current context. */
static void *exchange_in_thread(void *argument)
{
	long i = (long)argument;
	EACH(round, 20)
		MPI_Sendrecv(thread_in + i * n, n, MPI_BYTE, next, i, thread_out + i * n, n, MPI_BYTE, previous, i, comm, MPI_STATUS_IGNORE);
	return NULL;
}

static void threaded(char *in, char *out)
{
	pthread_t threads[THREADS];
	thread_in = in, thread_out = out;
	EACH(i, THREADS)
		EQUAL(pthread_create(&threads[i], NULL, exchange_in_thread, (void *)(long)i), 0);
	EACH(i, THREADS)
		pthread_join(threads[i], NULL);
}

static MPI_Datatype type;
static MPI_Aint origin; /* of the type, in a buffer */

/* Gaps on the sending side, on the receiving side, and on both; the last to the rank itself too. */
static void packs(char *in, char *out) { MPI_Sendrecv(in + origin, 1, type, next, 0, out, n, MPI_BYTE, previous, 0, comm, MPI_STATUS_IGNORE); }
static void unpacks(char *in, char *out) { MPI_Sendrecv(in, n, MPI_BYTE, next, 0, out + origin, 1, type, previous, 0, comm, MPI_STATUS_IGNORE); }
static void gaps_to_self(char *in, char *out) { MPI_Sendrecv(in + origin, 1, type, rank, 0, out + origin, 1, type, rank, 0, comm, MPI_STATUS_IGNORE); }

static void from_bottom(char *in, char *out)
{
	MPI_Datatype absolute[2];
	EACH(side, 2) {
		MPI_Aint address;
		MPI_Get_address((side ? out : in) + origin, &address);
		MPI_Type_create_hindexed_block(1, 1, &address, type, &absolute[side]);
		MPI_Type_commit(&absolute[side]);
	}
	MPI_Sendrecv(MPI_BOTTOM, 1, absolute[0], next, 0, MPI_BOTTOM, 1, absolute[1], previous, 0, comm, MPI_STATUS_IGNORE);
	EACH(side, 2)
		MPI_Type_free(&absolute[side]);
}

/* Takes the type that has just been made. */
static void compare_type(const char *name, int skew)
{
	static int turn;
	void (*const calls[])(char *, char *) = {packs, unpacks, gaps_to_self, from_bottom};
	MPI_Aint lb, extent;

	MPI_Type_commit(&type);
	MPI_Type_size(type, &n);
	MPI_Type_get_true_extent(type, &lb, &extent);
	origin = skew - lb;
	EACH(i, 2 * LENGTH(calls)) {
		mix(i % 2 ? ++turn : 0);
		COMPARE(calls[i / 2], skew + extent, "%s of %d bytes, way %d", name, n, i / 2);
	}
	MPI_Type_free(&type);
}

static void datatypes(void)
{
	static const struct { int count, run, step, skew; } vectors[] = {
		{5, 3, 7, 1}, {2048, 8, 24, 0}, {2049, 8, 24, 0}, {2100, 1, 3, 0}, {2100, 6, 10, 2}, {2100, 12, 20, 4}, {2100, 511, 515, 1}, {2100, 512, 528, 0},
		{20000, 16, 48, 0}, {9000, 8, -16, 0}, {3, 100001, -100003, 3}, {40, 8, -24, 8},
	};
	EACH(i, LENGTH(vectors)) {
		MPI_Type_create_hvector(vectors[i].count, vectors[i].run, vectors[i].step, MPI_BYTE, &type);
		compare_type("a vector", vectors[i].skew);
	}
	for (int planes = 4; planes < 100; planes *= 20) {
		MPI_Type_create_subarray(3, (int[]){90, 40, 30}, (int[]){planes, 30, 5}, (int[]){1, 2, 3}, MPI_ORDER_C, MPI_DOUBLE, &type);
		compare_type("a subarray", 0);
	}
	for (int count = 1; count < 10000; count *= 38) {
		MPI_Datatype fields;
		MPI_Type_create_struct(3, (int[]){1, 3, 2}, (MPI_Aint[]){16, 1, 26}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR, MPI_SHORT}, &fields);
		MPI_Type_contiguous(count, fields, &type);
		MPI_Type_free(&fields);
		compare_type("structs", 0);
	}
}

int main(void)
{
	void (*const calls[])(char *, char *) = {to_self, replace, buffered, probed, partitioned, cancelled, truncated};

	start_comparing();
	MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
	EACH(i, LENGTH(sizes)) {
		n = sizes[i];
		EACH(pair, MEMORY_KINDS * MEMORY_KINDS) {
			kinds[0] = pair / MEMORY_KINDS, kinds[1] = pair % MEMORY_KINDS;
			COMPARE(exchange, n, "%d bytes", n);
		}
		EACH(j, 2 * LENGTH(calls)) {
			mix(j % 2 * (i + j));
			COMPARE(calls[j / 2], 2 * n, "%d bytes, way %d", n, j / 2);
		}
	}
	EACH(kind, PINNED) {
		kinds[0] = kinds[1] = kind;
		n = 2 * CHUNK + 5;
		COMPARE(exchange, n, "several chunks");
		n = 70000;
		COMPARE(in_loop, n, "a loop");
	}
	mix(0);
	for (n = 700; n < 100000; n *= 100) {
		COMPARE(many, n + 30000, "many of %d bytes", n);
		COMPARE(threaded, THREADS * n, "threads with %d bytes", n);
	}
	datatypes();
	return finish();
}
