/* A bad argument gives the standard's class and a message with the value, and overwrites nothing. */
#include "check.h"
#include <setjmp.h>

#define FAILS(call, class, words) fails(call, class, words, __LINE__)

static void fails(int code, int class, const char *words, int line)
{
	char text[MPI_MAX_ERROR_STRING];
	int got, length;

	MPI_Error_class(code, &got);
	MPI_Error_string(code, text, &length);
	if (got != class || !strstr(text, words) || length != (int)strlen(text) || code > MPI_ERR_LASTCODE) {
		fprintf(stderr, "line %d: got class %d and \"%s\", want class %d and \"%s\"\n", line, got, text, class, words);
		exit(99);
	}
}

static void arguments(void)
{
	MPI_Datatype type, stale, builtin = MPI_INT;
	MPI_Request request = (MPI_Request)0x7777;
	MPI_Comm comm = WORLD;
	MPI_Group group, world;
	MPI_Op op = MPI_SUM;
	int value = 5, other = 6, position = 0;

	FAILS(MPI_Send(&value, 1, MPI_INT, 4321, 0, WORLD), MPI_ERR_RANK, "4321");
	FAILS(MPI_Send(&value, 1, MPI_INT, -2, 0, WORLD), MPI_ERR_RANK, " -2,");
	FAILS(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK, STANDARD_ABI ? " -1," : " -2,");
	FAILS(MPI_Send(&value, 1, MPI_INT, 0, -1, WORLD), MPI_ERR_TAG, " -1,");
	FAILS(MPI_Send(&value, 1, MPI_INT, 0, -2, WORLD), MPI_ERR_TAG, " -2,");
	FAILS(MPI_Comm_split_type(WORLD, STANDARD_ABI ? 1 : 221, 0, MPI_INFO_NULL, &(MPI_Comm){0}), MPI_ERR_ARG, STANDARD_ABI ? " 1," : " 221,");
	FAILS(MPI_File_open(MPI_COMM_SELF, "absent", MPI_MODE_APPEND, MPI_INFO_NULL, &(MPI_File){0}), MPI_ERR_AMODE, STANDARD_ABI ? " 1," : " 128,");
	FAILS(MPI_Send(&value, -17, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "-17");
	FAILS(MPI_Send_c(&value, -17, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT, "MPI_Send_c: ");
	FAILS(MPI_Send(&value, 1, MPI_INT, 0, -44, WORLD), MPI_ERR_TAG, "-44");
	FAILS(MPI_Send(&value, 1, (MPI_Datatype)0x1234, 0, 0, WORLD), MPI_ERR_TYPE, "0x1234");
	FAILS(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
	FAILS(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, "MPI_COMM_NULL");
	FAILS(MPI_Send(&value, 1, (MPI_Datatype)WORLD, 0, 0, WORLD), MPI_ERR_TYPE, STANDARD_ABI ? "0x101" : "0x44000000");
	FAILS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "MPI_Send: ");
	FAILS(MPI_Bsend(&value, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER, "MPI_Bsend: ");
	FAILS(MPI_Irecv(&value, 1, MPI_INT, 4321, 0, WORLD, &request), MPI_ERR_RANK, "4321");
	FAILS(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "request");
	if (!STANDARD_ABI) /* where that is MPI_STATUS_IGNORE */
		FAILS(MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG, "status");
	FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "0x7777");
	FAILS(MPI_Waitall(-3, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, "-3");
	FAILS(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &value), MPI_ERR_ARG, "MPI_STATUS_IGNORE");
	FAILS(MPI_Comm_rank((MPI_Comm)0x4321, &value), MPI_ERR_COMM, "0x4321");
	FAILS(MPI_Comm_rank(WORLD, NULL), MPI_ERR_ARG, "rank");
	FAILS(MPI_Initialized(NULL), MPI_ERR_ARG, "flag");
	FAILS(MPI_Bcast(&value, 1, MPI_INT, 4321, WORLD), MPI_ERR_ROOT, "4321");
	FAILS(MPI_Allreduce(&other, &value, 1, MPI_INT, MPI_OP_NULL, WORLD), MPI_ERR_OP, "MPI_OP_NULL");
	FAILS(MPI_Allreduce(&other, &value, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP, "MPI_FLOAT");
	FAILS(MPI_Allgatherv(&other, 1, MPI_INT, &value, NULL, NULL, MPI_INT, WORLD), MPI_ERR_ARG, "recvcounts");
	FAILS(MPI_Pack(&other, 1, MPI_INT, &value, 3, &position, WORLD), MPI_ERR_TRUNCATE, "3");
	FAILS(MPI_Comm_free(&comm), MPI_ERR_COMM, STANDARD_ABI ? "0x101 is a predefined" : "0x44000000 is a predefined");
	FAILS(MPI_Type_free(&builtin), MPI_ERR_TYPE, "predefined");
	FAILS(MPI_Op_free(&op), MPI_ERR_OP, "predefined");
	FAILS(MPI_Comm_set_errhandler(WORLD, (MPI_Errhandler)0x55), MPI_ERR_ERRHANDLER, "0x55");
	int row[MAX_RANKS], ones[MAX_RANKS] = {[0 ... MAX_RANKS - 1] = 1};
	FAILS(MPI_Allgather(&row[rank], 1, MPI_INT, row, 1, MPI_INT, WORLD), MPI_ERR_BUFFER, "MPI_IN_PLACE");
	FAILS(MPI_Alltoallv(row, ones, (int[MAX_RANKS]){0}, MPI_INT, row, ones, (int[MAX_RANKS]){0}, MPI_INT, WORLD), MPI_ERR_BUFFER, "MPI_IN_PLACE");
	if (size > 1)
		FAILS(MPI_Exscan(row, row, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER, "MPI_IN_PLACE");
	MPI_Datatype spaced;
	MPI_Request sends[2];
	MPI_Type_vector(3, 1, 2, MPI_INT, &spaced);
	MPI_Type_commit(&spaced);
	for (int bytes = 7; bytes <= 8; bytes++)
		MPI_Isend(ones, bytes, MPI_BYTE, rank, 0, WORLD, &sends[bytes - 7]);
	FAILS(MPI_Recv(row, 1, spaced, rank, 0, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TYPE, "7 bytes");
	EQUAL(MPI_Recv(row, 1, spaced, rank, 0, WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
	MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
	FAILS(MPI_Comm_get_attr(WORLD, 987, &comm, &value), MPI_ERR_KEYVAL, "0x3db");
	FAILS(MPI_Alloc_mem(1L << 60, MPI_INFO_NULL, &comm), MPI_ERR_NO_MEM, "1152921504606846976");
	FAILS(MPI_Alloc_mem(1, (MPI_Info)0x66, &comm), MPI_ERR_INFO, "0x66");
	FAILS(MPI_Error_class(-8, &value), MPI_ERR_ARG, "-8");
	FAILS(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "already");
	FAILS(MPI_ERR_TRUNCATE, MPI_ERR_TRUNCATE, "truncated");
	CHECK(value == 5 && position == 0 && request == (MPI_Request)0x7777 && comm == WORLD && builtin == MPI_INT && op == MPI_SUM);

	MPI_Comm_group(WORLD, &world);
	FAILS(MPI_Group_incl(world, 1, (int[]){4321}, &group), MPI_ERR_RANK, "4321");
	MPI_Type_contiguous(1, MPI_INT, &type);
	FAILS(MPI_Send(&value, 1, type, 0, 0, WORLD), MPI_ERR_TYPE, "MPI_Type_commit");
	stale = type;
	MPI_Type_free(&type);
	MPI_Type_contiguous(1, MPI_INT, &type);
	FAILS(MPI_Type_size(stale, &value), MPI_ERR_TYPE, "freed");
}

static void truncation(int count)
{
	int *out = calloc(2 * count, sizeof *out), *in = malloc(2 * count * sizeof *in), which;
	MPI_Request requests[2];
	MPI_Status statuses[2];
	char sent[32];

	sprintf(sent, "%zu bytes", 2 * count * sizeof *out);
	memset(in, 0xff, 2 * count * sizeof *in);
	MPI_Isend(out, 2 * count, MPI_INT, next, 9, WORLD, &requests[0]);
	FAILS(MPI_Recv(in, count, MPI_INT, previous, 9, WORLD, statuses), MPI_ERR_TRUNCATE, sent);
	CHECK(statuses[0].MPI_SOURCE == previous && statuses[0].MPI_TAG == 9);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
	FAILS(MPI_Sendrecv(out, 2 * count, MPI_INT, next, 9, in, count, MPI_INT, previous, 9, WORLD, statuses), MPI_ERR_TRUNCATE, sent);

	MPI_Isend(out, 2 * count, MPI_INT, next, 9, WORLD, &requests[0]);
	MPI_Irecv(in, count, MPI_INT, previous, 9, WORLD, &requests[1]);
	EQUAL(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
	EQUAL(statuses[0].MPI_ERROR, MPI_SUCCESS);
	FAILS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE, sent);
	CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);

	MPI_Irecv(in, count, MPI_INT, previous, 9, WORLD, &requests[1]);
	MPI_Send(out, 2 * count, MPI_INT, next, 9, WORLD);
	FAILS(MPI_Waitany(2, requests, &which, statuses), MPI_ERR_TRUNCATE, sent);
	EQUAL(which, 1);
	for (int i = count; i < 2 * count; i++)
		EQUAL(in[i], -1);
	free(in), free(out);
}

static jmp_buf escape;
static MPI_Comm seen;
static int seen_code;

static void leave(MPI_Comm *comm, int *code, ...)
{
	seen = *comm;
	seen_code = *code;
	longjmp(escape, 1);
}

#define LEAVES(call) do { if (!setjmp(escape)) { call; CHECK(!"reached"); } } while (0)

static void handlers(void)
{
	static MPI_Comm parent, child;
	static MPI_Request request;
	static int pair[2];
	MPI_Errhandler handler, got;

	MPI_Comm_dup(WORLD, &parent);
	MPI_Comm_get_errhandler(parent, &got);
	EQUAL(got, MPI_ERRORS_RETURN);
	MPI_Errhandler_free(&got);
	MPI_Comm_create_errhandler(leave, &handler);
	MPI_Comm_set_errhandler(parent, handler);
	MPI_Comm_get_errhandler(parent, &got);
	EQUAL(got, handler);
	MPI_Errhandler_free(&got);
	MPI_Errhandler_free(&handler);
	EQUAL(handler, MPI_ERRHANDLER_NULL);
	MPI_Comm_split(parent, 0, 0, &child);
	MPI_Comm_free(&parent);

	for (volatile int round = 0; round < 5000; round++)
		LEAVES(MPI_Send(pair, 1, MPI_INT, 4321, 0, child));
	EQUAL(seen, child);
	FAILS(seen_code, MPI_ERR_RANK, "4321");
	LEAVES(MPI_Comm_call_errhandler(child, MPI_ERR_IO));
	EQUAL(seen_code, MPI_ERR_IO);

	/* A request's errors go to its communicator's handler. */
	MPI_Irecv(pair, 1, MPI_INT, previous, 0, child, &request);
	MPI_Send((int[]){1, 2}, 2, MPI_INT, next, 0, child);
	LEAVES(MPI_Wait(&request, MPI_STATUS_IGNORE));
	FAILS(seen_code, MPI_ERR_TRUNCATE, "MPI_Wait: ");

	/* Where a call would return MPI_ERR_IN_STATUS, the handler gets the request's own code. */
	MPI_Irecv(pair, 1, MPI_INT, previous, 0, child, &request);
	MPI_Send((int[]){1, 2}, 2, MPI_INT, next, 0, child);
	LEAVES(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE));
	FAILS(seen_code, MPI_ERR_TRUNCATE, "MPI_Waitall: ");
	MPI_Comm_free(&child);
}

int main(void)
{
	start();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	arguments();
	truncation(1);
	truncation(100000);
	handlers();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
	return finish();
}
