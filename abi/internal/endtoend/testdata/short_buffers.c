/* Under AddressSanitizer, each call is made twice: with exactly the memory that it needs, and with one
 * byte less. Only the second may be reported, at the call's line. The byte is there, but poisoned. */
#include "check.h"
#include <sanitizer/asan_interface.h>

static char memory[1 << 16] __attribute__((aligned(64)));
static int other[1 << 12], reports, reports_at_line, line;

const char *__asan_default_options(void) { return "halt_on_error=0:suppress_equal_pcs=0:detect_leaks=0:log_path=stdout:print_legend=0"; }

static void on_report(const char *text)
{
	char place[64];

	snprintf(place, sizeof place, "short_buffers.c:%d in main", line);
	reports++;
	reports_at_line += strstr(text, place) != NULL;
}

static void *owning(size_t bytes)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, sizeof memory);
	ASAN_POISON_MEMORY_REGION(memory + bytes, sizeof memory - bytes);
	return memory;
}

/* On each rank, the calls need so many bytes at b. */
#define NEEDS(bytes, ...)                                         \
	EACH(lacking, 2) {                                        \
		int needed = (bytes), short_by = needed && lacking; \
		void *b = owning(needed - short_by);              \
		line = __LINE__, reports = reports_at_line = 0;   \
		__VA_ARGS__;                                      \
		EQUAL(reports > 0, short_by);                     \
		EQUAL(reports_at_line, reports);                  \
	}
#define AT(which, bytes) (rank == (which) ? (bytes) : 0)
#define INT MPI_INT
#define NONE MPI_STATUS_IGNORE
#define WAIT MPI_Wait(&request, NONE)
#define SEND MPI_Send(other, 3, INT, next, 0, WORLD)
#define RECEIVE MPI_Recv(other, 6, INT, previous, 0, WORLD, NONE)

int main(int argc, char **argv)
{
	int counts[] = {1, 2}, twos[] = {2, 2}, places[] = {5, 0}, *more = other + 100, n;
	MPI_Datatype gapped, ints[] = {INT, INT};
	MPI_Request request, nulls[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
	MPI_Message message;
	MPI_Comm ring, inter;
	MPI_File file;
	MPI_Win win;

	start();
	EQUAL(size, 2);
	__asan_set_error_report_callback(on_report);
	MPI_Type_vector(3, 1, 100, INT, &gapped);
	MPI_Type_commit(&gapped);

	NEEDS(12, MPI_Send(b, 3, INT, next, 0, WORLD); RECEIVE);
	NEEDS(804, MPI_Send(b, 1, gapped, next, 0, WORLD); RECEIVE);
	NEEDS(0, MPI_Send(b, 3, INT, MPI_PROC_NULL, 0, WORLD));
	NEEDS(12, SEND; MPI_Recv(b, 3, INT, previous, 0, WORLD, NONE));
	NEEDS(12, MPI_Irecv(b, 3, INT, previous, 0, WORLD, &request); SEND; WAIT);
	NEEDS(12, MPI_Send_init(b, 3, INT, next, 0, WORLD, &request); MPI_Request_free(&request));
	NEEDS(12, MPI_Sendrecv_replace(b, 3, INT, next, 0, previous, 0, WORLD, NONE));
	NEEDS(12, SEND; MPI_Mprobe(previous, 0, WORLD, &message, NONE); MPI_Mrecv(b, 3, INT, &message, NONE));
	NEEDS(24, MPI_Psend_init(b, 2, 3, INT, next, 1, WORLD, MPI_INFO_NULL, &request); MPI_Request_free(&request));
	NEEDS(999, MPI_Buffer_attach(b, 999); MPI_Buffer_detach(&b, &n));

	NEEDS(12, MPI_Bcast(b, 3, INT, 0, WORLD));
	NEEDS(AT(1, 24), MPI_Gather(other, 3, INT, b, 3, INT, 1, WORLD));
	NEEDS(AT(1, 24), MPI_Scatter(b, 3, INT, other, 3, INT, 1, WORLD));
	NEEDS(24, MPI_Iallgather(MPI_IN_PLACE, 0, INT, b, 3, INT, WORLD, &request); WAIT);
	NEEDS(24, MPI_Alltoall(b, 3, INT, other, 3, INT, WORLD));
	NEEDS(AT(0, 12), MPI_Reduce(other, b, 3, INT, MPI_SUM, 0, WORLD));
	NEEDS(12, MPI_Allreduce_init(b, other, 3, INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request); MPI_Request_free(&request));
	NEEDS(AT(1, 12), MPI_Exscan(other, b, 3, INT, MPI_SUM, WORLD));
	NEEDS(24, MPI_Reduce_scatter_block(MPI_IN_PLACE, b, 3, INT, MPI_SUM, WORLD));
	NEEDS(4 * counts[rank], MPI_Reduce_scatter(other, b, counts, INT, MPI_SUM, WORLD));
	NEEDS(12, MPI_Reduce_scatter(b, other, counts, INT, MPI_SUM, WORLD));
	NEEDS(AT(0, 24), MPI_Gatherv(other, counts[rank], INT, b, counts, places, INT, 0, WORLD));
	NEEDS(4 * counts[rank], MPI_Scatterv(other, counts, places, INT, b, counts[rank], INT, 0, WORLD));
	NEEDS(28, MPI_Alltoallv(b, twos, places, INT, other, twos, places, INT, WORLD));
	NEEDS(24, MPI_Alltoallw(other, twos, (int[]){0, 8}, ints, b, twos, (int[]){16, 0}, ints, WORLD));
	NEEDS(12, MPI_Reduce_local(other, b, 3, INT, MPI_SUM));

	MPI_Cart_create(WORLD, 1, &size, (int[]){1}, 0, &ring);
	NEEDS(12, MPI_Neighbor_allgather(b, 3, INT, other, 3, INT, ring));
	NEEDS(24, MPI_Neighbor_alltoall(other, 3, INT, b, 3, INT, ring));
	MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, next, 0, &inter);
	NEEDS(AT(1, 12), MPI_Reduce(b, more, 3, INT, MPI_SUM, rank ? 0 : MPI_ROOT, inter));

	NEEDS(20, MPI_Pack(other, 3, INT, b, 999, (int[]){8}, WORLD));
	NEEDS(12, MPI_Unpack(other, 999, (int[]){0}, b, 3, INT, WORLD));
	NEEDS(12, MPI_Pack_external("external32", b, 3, INT, other, 999, (MPI_Aint[]){0}));

	NEEDS(40, MPI_Win_create(b, 40, 1, MPI_INFO_NULL, WORLD, &win); MPI_Win_free(&win));
	MPI_Win_create(more, 40, 4, MPI_INFO_NULL, WORLD, &win);
	MPI_Win_fence(0, win);
	NEEDS(12, MPI_Put(b, 3, INT, next, 0, 3, INT, win); MPI_Win_fence(0, win));
	NEEDS(12, MPI_Get(b, 3, INT, next, 0, 3, INT, win); MPI_Win_fence(0, win));
	NEEDS(4, MPI_Compare_and_swap(other, b, &n, INT, next, 0, win); MPI_Win_fence(0, win));
	NEEDS(0, MPI_Fetch_and_op(b, &n, INT, next, 0, MPI_NO_OP, win); MPI_Win_fence(0, win));
	MPI_Win_free(&win);

	MPI_File_open(WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
	NEEDS(12, MPI_File_write_at_all(file, 0, b, 3, INT, NONE));
	NEEDS(12, MPI_File_iread(file, b, 3, INT, &request); WAIT);
	MPI_File_close(&file);

	/* Arguments other than buffers. */
	NEEDS(2 * sizeof(MPI_Status), MPI_Waitall(2, nulls, b));
	memcpy(owning(sizeof nulls), nulls, sizeof nulls);
	NEEDS(sizeof nulls, MPI_Waitall(2, b, MPI_STATUSES_IGNORE));
	memcpy(owning(sizeof twos), twos, sizeof twos);
	NEEDS(8, MPI_Allgatherv(other, 2, INT, more, b, places, INT, WORLD));
	NEEDS(sizeof "MPI_COMM_WORLD", MPI_Comm_get_name(WORLD, b, &n));
	NEEDS(sizeof(void *), MPI_Comm_get_attr(WORLD, MPI_TAG_UB, b, &n));
	NEEDS(sizeof(MPI_Aint), MPI_Type_get_extent(INT, b, &(MPI_Aint){0}));
	owning(sizeof memory);
	return finish();
}
