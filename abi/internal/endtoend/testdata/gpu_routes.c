/* Checks, by the stand-in driver's counts, which way data goes. It runs on two ranks, and its argument names the part. */
#include "gpu.h"
#include <pthread.h>
#include <signal.h>

enum { SHORT = 1000, LONG = 1 << 20 };
static char *buffer, on_host[LONG];

#define CALLS_IN(name, ...) ({ long before_ = driver_calls(name); __VA_ARGS__; driver_calls(name) - before_; })

static void pass(int from, void *p, int n, MPI_Datatype type)
{
	if (rank == from)
		MPI_Send(p, n, type, next, 0, WORLD);
	else
		MPI_Recv(p, n, type, next, 0, WORLD, MPI_STATUS_IGNORE);
}

static void pass_checked(int from, char *p, int n)
{
	static char value;
	memset(on_host, ++value ^ (rank != from), n);
	copy(p, on_host, n);
	pass(from, p, n, MPI_BYTE);
	copy(on_host, p, n);
	CHECK(on_host[0] == value && memcmp(on_host, on_host + 1, n - 1) == 0);
}

static void round_trips(int count)
{
	EACH(i, 2 * count)
		pass_checked(i % 2, buffer, 64 << 10);
}

/* The stand-in's GPUs have so much scratch memory. */
enum { SCRATCH = 64 << 20 };

/* Returns how many copies the rank makes for a message of n bytes from rank 0. It checks a byte in every page, and that the buffers can be freed at once. */
static long copies_for(size_t n, int blocking)
{
	char *p = allocate(ON_DEVICE, n), *bytes = calloc(n, 1);
	MPI_Request request;
	long copies;

	for (size_t i = n - 1; rank == 0 && i < n; i -= 4093)
		bytes[i] = 1 + i % 251;
	copy(p, bytes, n);
	if (rank == 0 && !blocking)
		copies = CALLS_IN("cuMemcpyAsync", MPI_Isend(p, n, MPI_BYTE, 1, 0, WORLD, &request), MPI_Wait(&request, MPI_STATUS_IGNORE));
	else
		copies = CALLS_IN("cuMemcpyAsync", pass(0, p, n, MPI_BYTE));
	copy(bytes, p, n);
	release(ON_DEVICE, p, n);
	for (size_t i = n - 1; i < n; i -= 4093)
		EQUAL((unsigned char)bytes[i], 1 + i % 251);
	free(bytes);
	return copies;
}

/* Each rank makes one copy, and waits once. The scratch memory is mapped once. A message that it cannot hold goes in chunks of half of it. */
static void one_gpu(void)
{
	EQUAL(CALLS_IN("cuMemcpyAsync", pass(0, buffer, SHORT, MPI_BYTE)), 1);
	EACH(i, 40)
		EQUAL(CALLS_IN("cuStreamSynchronize", EQUAL(CALLS_IN("cuMemcpyAsync", pass(i % 2, buffer, LONG, MPI_BYTE)), 1)), 1);
	EQUAL(copies_for(SCRATCH / 4 + 1, 1), 1);
	EQUAL(copies_for(SCRATCH + 1, 0), 3);
	EQUAL(driver_calls("cuIpcGetMemHandle"), 1);
	EQUAL(driver_calls("cuIpcOpenMemHandle_v2"), 1);
}

/* A long blocking send goes in chunks of an eighth of the scratch memory. */
static void two_gpus(void)
{
	EQUAL(copies_for(LONG, 1), 1);
	EQUAL(copies_for(SCRATCH / 4 + 1, 0), 1);
	EQUAL(copies_for(SCRATCH / 2 + 1, 1), 5);
	CU(cuCtxSetCurrent, primary_context(next));
	char *other = allocate(ON_DEVICE, LONG);
	EACH(i, 4)
		pass_checked(i % 2, i / 2 ? buffer : other, LONG);

	/* Between a rank's own two GPUs, with gaps on both sides. */
	MPI_Datatype type;
	MPI_Type_vector(LONG / 1024, 1000, 1024, MPI_BYTE, &type);
	MPI_Type_commit(&type);
	MPI_Sendrecv(buffer, 1, type, rank, 0, other, 1, type, rank, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Allgather(other, 1, type, buffer, 1, type, MPI_COMM_SELF);
	copy(on_host, other, LONG);
	EACH(i, LONG)
		EQUAL(on_host[i], i % 1024 < 1000 ? 4 : 2);
}

/* The mapping is tried once, and messages go in chunks. */
static void no_ipc(void)
{
	EACH(i, 6)
		pass_checked(i % 2, buffer, LONG);
	EQUAL(driver_calls("cuIpcOpenMemHandle_v2"), 1);
	EQUAL(CALLS_IN("cuMemcpyAsync", pass(0, buffer, LONG, MPI_BYTE)), 4);
}

/* Once a peer's memory has been mapped, a refusal affects one message alone. */
static void refused_once(void)
{
	round_trips(1);
	CU(cuDevicePrimaryCtxReset_v2, 0);
	buffer = allocate(ON_DEVICE, LONG);
	STANDIN(fail)("cuIpcOpenMemHandle_v2", 0, 208);
	EQUAL(copies_for(LONG, 1), rank == 0 ? 1 + 4 : 4);
	STANDIN(fail)("cuIpcOpenMemHandle_v2", 0, 0);
	EQUAL(copies_for(LONG, 1), 1);
}

/* Sends that wait for their receives leave room for the chunks of a later one, here with gaps. In chunks a message may be truncated, or fail. */
static void crowded(void)
{
	enum { WAITING = SCRATCH / LONG, N = 12 << 20, ROW = 1 << 20 };
	char *p = allocate(ON_DEVICE, N + ROW), text[MPI_MAX_ERROR_STRING], got;
	MPI_Request requests[WAITING];
	MPI_Datatype rows;
	int class, length;

	MPI_Type_vector(3, N / 3, N / 3 + 7, MPI_BYTE, &rows);
	MPI_Type_commit(&rows);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	EACH(i, rank == 0 ? WAITING : 0)
		MPI_Isend(buffer, LONG, MPI_BYTE, 1, 1, WORLD, &requests[i]);
	EQUAL(copies_for(N, 1), 2);

	EACH(i, rank == 0 ? 3 : 0)
		copy(p + i * (N / 3 + 7) + N / 3 - 1, &(char){1 + i}, 1);
	MPI_Error_class(rank == 0 ? MPI_Send(p, 1, rows, 1, 0, WORLD) : MPI_Recv(p, N - 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE), &class);
	EQUAL(class, rank == 0 ? MPI_SUCCESS : MPI_ERR_TRUNCATE);
	EACH(i, rank == 1 ? 3 : 0) {
		copy(&got, p + (i + 1) * (N / 3) - 1, 1);
		EQUAL(got, i < 2 ? 1 + i : 0);
	}

	/* To the rank itself, with gaps on both sides. */
	if (rank == 0) {
		char *q = allocate(ON_DEVICE, N + ROW);
		MPI_Sendrecv(p, 1, rows, 0, 0, q, 1, rows, 0, 0, WORLD, MPI_STATUS_IGNORE);
		copy(&got, q + N + 2 * 7 - 1, 1);
		EQUAL(got, 3);
	}

	EACH(victim, 2) {
		STANDIN(fail)("cuMemcpyAsync", 1, rank == victim ? 700 : 0);
		int code = rank == 0 ? MPI_Send(p, N, MPI_BYTE, 1, 0, WORLD) : MPI_Recv(p, N, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
		STANDIN(fail)("cuMemcpyAsync", 0, 0);
		MPI_Error_string(code, text, &length);
		CHECK(rank == victim ? strstr(text, "cuMemcpyAsync") != NULL : rank == 1 ? strstr(text, "a message is lost") != NULL : code == MPI_SUCCESS);
	}

	EACH(i, rank == 1 ? WAITING : 0)
		EQUAL(CALLS_IN("cuMemcpyAsync", MPI_Recv(buffer, LONG, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE)), 1);
	if (rank == 0)
		MPI_Waitall(WAITING, requests, MPI_STATUSES_IGNORE);
	EQUAL(copies_for(SCRATCH / 2, 1), 1);
}

static void kernels(void)
{
	EACH(many, 2) {
		MPI_Datatype column;
		MPI_Type_vector(many ? 3000 : 100, 1, 4, MPI_DOUBLE, &column);
		MPI_Type_commit(&column);
		EQUAL(CALLS_IN(many ? "cuLaunchKernel" : "cuMemcpy2DAsync_v2", pass(0, buffer, 1, column)), 1);
	}
	/* The tuner starts with host memory and its segments, and must leave those. */
	EACH(i, 10)
		MPI_Allreduce(MPI_IN_PLACE, on_host, LONG / 32, MPI_DOUBLE, MPI_SUM, WORLD);
	for (int in_a_row = 0; in_a_row < 40;) {
		long launches = CALLS_IN("cuLaunchKernel", MPI_Allreduce(MPI_IN_PLACE, buffer, LONG / 32, MPI_DOUBLE, MPI_SUM, WORLD));
		MPI_Allreduce(MPI_IN_PLACE, &launches, 1, MPI_LONG, MPI_SUM, WORLD);
		in_a_row = launches > 0 ? in_a_row + 1 : 0;
	}
	EQUAL(CALLS_IN("cuLaunchKernel", MPI_Allreduce(MPI_IN_PLACE, buffer, 100, MPI_DOUBLE, MPI_SUM, WORLD)), 0);
}

/* A long allreduce stays on the GPU from its first call. Once short calls have set up the segments, a new size takes one call on the host. */
static void allreduce(void)
{
	EACH(after_short_calls, 2) {
		MPI_Comm comm;
		MPI_Comm_dup(WORLD, &comm);
		EACH(i, after_short_calls * 10)
			MPI_Allreduce(MPI_IN_PLACE, on_host, 1, MPI_INT, MPI_SUM, comm);
		EACH(i, 24) {
			long launches = CALLS_IN("cuLaunchKernel", MPI_Allreduce(MPI_IN_PLACE, buffer, LONG / 32, MPI_DOUBLE, MPI_SUM, comm));
			MPI_Allreduce(MPI_IN_PLACE, &launches, 1, MPI_LONG, MPI_SUM, WORLD);
			CHECK(launches > 0 || i < after_short_calls);
		}
		MPI_Comm_free(&comm);
	}
}

/* The stand-in ends the process at a free of memory that the peer maps. The same address then has new bytes. */
static void freed(void)
{
	EACH(round, 4) {
		char *old = buffer;
		round_trips(20);
		EACH(i, round & 1 ? 40 : 0)
			MPI_Allreduce(MPI_IN_PLACE, buffer, LONG / 32, MPI_INT64_T, MPI_SUM, WORLD);
		EACH(i, round & 2 ? 40 : 0)
			MPI_Bcast(buffer, LONG / 4, MPI_BYTE, 0, WORLD);
		release(ON_DEVICE, buffer, LONG);
		CHECK((buffer = allocate(ON_DEVICE, LONG)) == old);
	}
	EQUAL(driver_calls("cuIpcGetMemHandle"), 1);
}

/* The program's own mapping of an allocation outlasts that of a window. */
static void opened(void)
{
	struct { char bytes[64]; } handle;
	char *theirs;
	MPI_Win win;

	CU(cuIpcGetMemHandle, &handle, buffer);
	MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, next, 0, next, 0, WORLD, MPI_STATUS_IGNORE);
	CU(cuIpcOpenMemHandle_v2, &theirs, handle, 1);
	MPI_Win_create(buffer, LONG, 1, MPI_INFO_NULL, WORLD, &win);
	MPI_Win_lock_all(0, win);
	MPI_Put(buffer, LONG / 2, MPI_BYTE, next, LONG / 2, LONG / 2, MPI_BYTE, win);
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	EQUAL(driver_calls("cuIpcCloseMemHandle"), 1);
	pass_checked(0, theirs, LONG);
	CU(cuIpcCloseMemHandle, theirs);
}

static void host_buffers(void)
{
	void *context, *pinned = allocate(PINNED, LONG);
	EACH(i, 40) {
		EQUAL(CALLS_IN(NULL, pass(i % 2, i & 2 ? on_host : pinned, i & 4 ? LONG : 8, MPI_BYTE)), 1);
		EQUAL(CALLS_IN(NULL, MPI_Allreduce(on_host, pinned, 1, MPI_INT, MPI_SUM, WORLD)), 2);
		EQUAL(CALLS_IN(NULL, MPI_Barrier(WORLD)), 0);
	}
	EACH(i, 4) {
		void *current = i / 2 ? primary_context(1) : NULL;
		CU(cuCtxSetCurrent, current);
		pass(0, buffer, i % 2 ? LONG : SHORT, MPI_BYTE);
		CU(cuCtxGetCurrent, &context);
		CHECK(context == current);
	}
}

/* Neither rank, one or both reset their device. The peer lets go of the old scratch memory at the next message. The last reset comes just before MPI_Finalize. */
static void reset(void)
{
	EACH(round, 4) {
		round_trips(2);
		EQUAL(STANDIN(kept_alive)(), 0);
		pass_checked(0, buffer, SHORT);
		MPI_Barrier(WORLD);
		if (round >> rank & 1) {
			CU(cuDevicePrimaryCtxReset_v2, 0);
			buffer = allocate(ON_DEVICE, LONG);
		}
	}
}

/* The stand-in ends the process if Tutti so much as asks about a context that has been destroyed. */
static void destroyed(void)
{
	EACH(round, 3) {
		void *context;
		CU(cuCtxCreate_v2, &context, 0, 0);
		buffer = allocate(ON_DEVICE, LONG);
		round_trips(2);
		EQUAL(STANDIN(kept_alive)(), 0);
		MPI_Barrier(WORLD);
		CU(cuCtxDestroy_v2, context);
	}
}

/* Rank 1 dies once it has asked for a message in chunks. Rank 0 must not keep its scratch memory alive. */
static void peer_dies(void)
{
	enum { N = SCRATCH / 4 + 1 };
	char *p = allocate(ON_DEVICE, N);
	MPI_Request request;
	int class;

	round_trips(1);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (rank == 1) {
		MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Irecv(p, N, MPI_BYTE, 0, 0, WORLD, &request);
		raise(SIGKILL);
	}
	MPI_Error_class(MPI_Send(p, N, MPI_BYTE, 1, 0, WORLD), &class);
	EQUAL(class, MPIX_ERR_PROC_FAILED);
	EQUAL(driver_calls("cuIpcCloseMemHandle"), 1);
}

/* Two allocations make one stride, which no copy engine takes. Nor does one take a run over allocations that touch. */
static void several_allocations(void)
{
	char *parts[] = {buffer, allocate(ON_DEVICE, LONG)}, got;
	MPI_Aint places[] = {(MPI_Aint)parts[0], (MPI_Aint)parts[1]};
	MPI_Datatype both;

	MPI_Type_create_hindexed_block(2, 1000, places, MPI_BYTE, &both);
	MPI_Type_commit(&both);
	EACH(i, 2)
		CU(cuMemsetD32_v2, parts[i], rank == 0 ? 0x01010101u << i : 0, 250ul);
	pass(0, MPI_BOTTOM, 1, both);
	EACH(i, 2) {
		copy(&got, parts[i] + 999, 1);
		EQUAL(got, 1 << i);
	}
	MPI_Type_free(&both);

	CU(cuMemsetD32_v2, buffer, rank == 0 ? 0x07070707u : 0, 250ul);
	STANDIN(fail)("cuMemcpyAsync", 0, 1);
	pass(0, buffer, 999, MPI_BYTE);
	STANDIN(fail)("cuMemcpyAsync", 0, 0);
	copy(&got, buffer + 998, 1);
	EQUAL(got, 7);
}

/* Tutti does not load a driver that it could find. */
static void without_driver(void)
{
	EACH(i, 100)
		pass(i % 2, on_host, 8, MPI_BYTE);
	CHECK(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}

static void *load_in_thread(void *unused) { return load_driver(0), NULL; }

/* Direct calls are well under way when the driver comes. */
static void load_late(int by_thread)
{
	pthread_t thread;
	without_driver();
	if (by_thread) {
		EQUAL(pthread_create(&thread, NULL, load_in_thread, NULL), 0);
		EACH(i, 100)
			pass(i % 2, on_host, 8, MPI_BYTE);
		pthread_join(thread, NULL);
	}
	load_driver(0);
}

static void first_message(void) { pass_checked(0, buffer, 8); }

int main(int argc, char **argv)
{
	static const struct { const char *name; void (*run)(void); } parts[] = {
		{"one-gpu", one_gpu}, {"two-gpus", two_gpus}, {"no-ipc", no_ipc}, {"refused-once", refused_once}, {"crowded", crowded}, {"kernels", kernels},
		{"freed", freed}, {"opened", opened}, {"host-buffers", host_buffers}, {"reset", reset}, {"late", first_message}, {"late-by-thread", first_message},
		{"several-allocations", several_allocations}, {"destroyed", destroyed}, {"allreduce", allreduce}, {"peer-dies", peer_dies},
	};
	int late = strncmp(argv[1], "late", 4) == 0, i = 0;

	if (strcmp(argv[1], "never") == 0)
		return start(), without_driver(), finish();
	if (!late)
		load_driver(0);
	start();
	if (late)
		load_late(argv[1][4]);
	while (strcmp(parts[i].name, argv[1]) != 0)
		i++;
	if (parts[i].run == two_gpus)
		load_driver(rank);
	buffer = allocate(ON_DEVICE, LONG);
	parts[i].run();
	int status = finish();
	if (parts[i].run == one_gpu)
		EQUAL(driver_calls("cuIpcCloseMemHandle"), driver_calls("cuIpcOpenMemHandle_v2"));
	if (!late) /* so nothing can race with a reset */
		EQUAL(STANDIN(threads)(), 1);
	EQUAL(STANDIN(kept_alive)(), 0);
	return status;
}
