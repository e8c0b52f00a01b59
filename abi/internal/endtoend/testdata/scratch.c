/* Calls on large buffers borrow little memory, and give it back. With an argument, each call's figures are printed. */
#include "check.h"

#define IGNORE MPI_STATUS_IGNORE
#ifdef FORM
#define BLOCKING 0
#else
#define BLOCKING 1
#endif
#ifndef MIB
#define MIB 24
#endif
/* N divides by any number of ranks up to 4. SLACK covers the scratch limit, rings and shared segments. */
enum { N = MIB << 17, SLACK = 14, KEPT = 32 };

static double *a, *b;
static MPI_Datatype spaced, whole;
static long first, before;
static int verbose;

/* Sums doubles, which in a spaced type are every other one. */
static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	long stride = *type == spaced ? 2 : 1, n = *type == whole ? N : *count;
	for (long i = 0; i < n * stride; i += stride)
		((double *)inout)[i] += ((double *)in)[i];
}

static void begin(void)
{
	EACH(i, N)
		a[i] = b[i] = i;
	FILE *peak = fopen("/proc/self/clear_refs", "w");
	fputs("5", peak);
	CHECK(fclose(peak) == 0);
	before = status_kib("VmRSS");
}

static void end(const char *call, int allowed)
{
	long peak = (status_kib("VmHWM") - before) >> 10, kept = (status_kib("VmRSS") - first) >> 10;
	int fails = peak > allowed + SLACK || kept > KEPT;
	if (fails || verbose)
		fprintf(stderr, "rank %d: peak %ld MiB, kept %ld MiB: %s\n", rank, peak, kept, call);
	CHECK(!fails || verbose);
}

#define BORROWS(mib, ...) do { begin(); __VA_ARGS__; end(#__VA_ARGS__, mib); } while (0)

static void reductions(int n, MPI_Datatype type, MPI_Op op, const void *from)
{
	int counts[size];
	EACH(i, size)
		counts[i] = i == 1 ? n - (size - 1) : 1;
	BORROWS(0, MPI_Allreduce(from, b, n, type, op, WORLD));
	EQUAL(b[N - 2], size * (N - 2L));
	BORROWS(0, MPI_Reduce(rank == 1 ? from : a, b, n, type, op, 1, WORLD));
	BORROWS(0, MPI_Scan(from, b, n, type, op, WORLD));
	BORROWS(0, MPI_Exscan(from, b, n, type, op, WORLD));
	BORROWS(0, MPI_Reduce_scatter_block(from, b, n / size, type, op, WORLD));
	BORROWS(0, MPI_Reduce_scatter(from, b, counts, type, op, WORLD));
}

static void movements(int n, MPI_Datatype type, int extent)
{
	int counts[size], displs[size], bytes[size], each = n / size;
	MPI_Datatype types[size];
	EACH(i, size)
		counts[i] = each, displs[i] = i * each, bytes[i] = displs[i] * extent, types[i] = type;
	BORROWS(0, MPI_Alltoall(MPI_IN_PLACE, 0, type, b, each, type, WORLD));
	EQUAL(b[0], rank * (N / size));
	BORROWS(0, MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, type, b, counts, displs, type, WORLD));
	BORROWS(0, MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, b, counts, bytes, types, WORLD));
	BORROWS(0, MPI_Alltoall(a, each, type, b, each, type, WORLD));
	BORROWS(0, MPI_Allgather(a, each, type, b, each, type, WORLD));
	BORROWS(0, MPI_Gather(a, each, type, b, each, type, 1, WORLD));
	BORROWS(0, MPI_Scatter(a, each, type, b, each, type, 1, WORLD));
	BORROWS(0, MPI_Bcast(b, n, type, 1, WORLD));
}

static void across_groups(MPI_Op op)
{
	MPI_Comm group, inter;
	int ranks, own, others;
	MPI_Comm_split(WORLD, rank > 0, 0, &group);
	MPI_Intercomm_create(group, 0, WORLD, rank == 0, 0, &inter);
	MPI_Comm_size(inter, &ranks), MPI_Comm_rank(inter, &own), MPI_Comm_remote_size(inter, &others);
	BORROWS(0, MPI_Allreduce(a, b, N, MPI_DOUBLE, op, inter));
	EACH(i, N)
		EQUAL(b[i], (long)others * i);
	BORROWS(0, MPI_Reduce(a, b, N, MPI_DOUBLE, op, rank == 0 ? MPI_ROOT : 0, inter));
	BORROWS(0, MPI_Reduce_scatter_block(a, b, N / ranks, MPI_DOUBLE, op, inter));
	EACH(i, N / ranks)
		EQUAL(b[i], (long)others * (own * (N / ranks) + i));
	MPI_Comm_free(&inter), MPI_Comm_free(&group);
}

/* The second send finds its room at the start of the attached buffer again. */
static void buffered(void *room, int bytes, int allowed)
{
	MPI_Buffer_attach(room, bytes);
	EACH(round, 2) {
		BORROWS(allowed, MPI_Bsend(a, N, MPI_DOUBLE, next, 0, WORLD), memset(a, 0, 8L * N),
			MPI_Recv(b, N, MPI_DOUBLE, previous, 0, WORLD, IGNORE), MPI_Buffer_flush());
		EQUAL(b[N - 1], N - 1);
	}
	MPI_Buffer_detach(&room, &bytes);
}

static void transfers(char *room)
{
	MPI_Request request;
	MPI_Aint position = 0;
	MPI_Comm comm;

	BORROWS(MIB, MPI_Sendrecv_replace(a, N, MPI_DOUBLE, next, 0, previous, 0, WORLD, IGNORE));
	BORROWS(MIB, MPI_Isendrecv_replace(a, N / 2, spaced, next, 0, previous, 0, WORLD, &request), MPI_Wait(&request, IGNORE));
	BORROWS(0, MPI_Pack_external("external32", a, N / 2, spaced, room, 8L * N, &position));
	BORROWS(0, position = 0, MPI_Unpack_external("external32", room, 8L * N, &position, b, N / 2, MPI_DOUBLE));
	EQUAL(b[N / 2 - 1], N - 2);
	buffered(room, 8 * N + MPI_BSEND_OVERHEAD, 0);
	buffered(MPI_BUFFER_AUTOMATIC, 0, MIB);

	/* A freed communicator no longer needs its buffer. */
	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_attach_buffer(comm, room, 8 * N + MPI_BSEND_OVERHEAD);
	MPI_Irecv(b, N, MPI_DOUBLE, previous, 0, comm, &request);
	begin();
	MPI_Bsend(a, N, MPI_DOUBLE, next, 0, comm);
	MPI_Comm_free(&comm);
	memset(room, 0, 8L * N);
	MPI_Wait(&request, IGNORE);
	EQUAL(b[N - 1], N - 1);
}

static void converted_file(void)
{
	char name[64];
	MPI_File file;

	snprintf(name, sizeof name, "/tmp/tutti-scratch-%d", getpid());
	MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
	MPI_File_set_view(file, 0, MPI_DOUBLE, MPI_DOUBLE, "external32", MPI_INFO_NULL);
	BORROWS(MIB, MPI_File_write_at(file, 0, a, N, MPI_DOUBLE, IGNORE), memset(b, 0, 8L * N), MPI_File_read_at(file, 0, b, N, MPI_DOUBLE, IGNORE));
	EQUAL(b[N / 2], N / 2);
	MPI_File_close(&file);
}

/* Each rank holds a request for every message, and its neighbour stores them all as unexpected. */
static void burst(void)
{
	enum { MESSAGES = 250000 };
	MPI_Request *requests = (MPI_Request *)b;
	MPI_Barrier(WORLD); /* the neighbour has measured its last call */
	EACH(i, MESSAGES)
		MPI_Issend(&a[i], 1, MPI_DOUBLE, next, i, WORLD, &requests[i]);
	MPI_Barrier(WORLD);
	for (int i = MESSAGES - 1; i >= 0; i--) {
		double got;
		MPI_Recv(&got, 1, MPI_DOUBLE, previous, i, WORLD, IGNORE);
		EQUAL(got, i);
	}
	MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
	MPI_Op op;
	char *room = malloc(8L * N + MPI_BSEND_OVERHEAD);

	start();
	verbose = argc > 1;
	a = malloc(8L * N), b = malloc(8L * N);
	memset(room, 1, 8L * N);
	MPI_Type_create_resized(MPI_DOUBLE, 0, 16, &spaced), MPI_Type_commit(&spaced);
	MPI_Type_contiguous(N, MPI_DOUBLE, &whole), MPI_Type_commit(&whole);
	MPI_Op_create(add, 0, &op);
	begin();
	first = before;
	EACH(in_place, 2) {
		reductions(N, MPI_DOUBLE, MPI_SUM, in_place ? MPI_IN_PLACE : a);
		reductions(N, MPI_DOUBLE, op, in_place ? MPI_IN_PLACE : a);
		reductions(N / 2, spaced, op, in_place ? MPI_IN_PLACE : a);
	}
	movements(N, MPI_DOUBLE, 8);
	movements(N / 2, spaced, 16);
	across_groups(MPI_SUM);
	across_groups(op);
	BORROWS(MIB, MPI_Scan(a, b, 1, whole, op, WORLD));
	BORROWS(MIB, MPI_Allreduce(a, b, 1, whole, op, WORLD));
	if (BLOCKING) {
		transfers(room);
		converted_file();
		BORROWS(1000, burst());
		BORROWS(1000, burst());
	}
	return finish();
}
