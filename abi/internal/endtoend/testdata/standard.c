/* Every value that differs between the standard ABI and MPICH's, as an argument and as a result.
 * This keeps to the standard, so that it runs on any library of that ABI. */
#include "check.h"

#define ROUND_TRIP(Kind, handle) CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == handle)

static int class_of(int code)
{
	int class;
	MPI_Error_class(code, &class);
	return class;
}

static void numbers(void)
{
	int major, minor, result, flag, *value, ranks[2];
	MPI_Comm comm, line;
	MPI_Group group;
	MPI_Datatype type;

	MPI_Abi_get_version(&major, &minor);
	CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION && sizeof(MPI_Status) == 32);
	MPI_Query_thread(&result);
	CHECK(result == MPI_THREAD_SERIALIZED || result == MPI_THREAD_MULTIPLE);
	MPI_Comm_split_type(MPI_COMM_SELF, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
	MPI_Comm_compare(comm, MPI_COMM_SELF, &result);
	EQUAL(result, MPI_CONGRUENT);
	MPI_Cart_create(comm, 1, (int[]){1}, (int[]){0}, 0, &line);
	MPI_Topo_test(line, &result);
	EQUAL(result, MPI_CART);
	MPI_Cart_shift(line, 0, 1, &ranks[0], &ranks[1]);
	INTS(ranks, MPI_PROC_NULL, MPI_PROC_NULL);
	MPI_Comm_group(WORLD, &group);
	MPI_Group_translate_ranks(group, 2, (int[]){MPI_PROC_NULL, 0}, MPI_GROUP_EMPTY, ranks);
	INTS(ranks, MPI_PROC_NULL, MPI_UNDEFINED);
	MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &flag);
	CHECK(flag && *value >= 32767);
	MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
	MPI_Type_size(type, &result);
	EQUAL(result, 8);

	EQUAL(MPI_Comm_toint(WORLD), 0x101);
	EQUAL(MPI_Type_toint(MPI_INT), 0x209);
	CHECK((unsigned)MPI_Comm_toint(line) >= 4096);
	ROUND_TRIP(Comm, line), ROUND_TRIP(Group, group), ROUND_TRIP(Errhandler, MPI_ERRORS_ABORT), ROUND_TRIP(File, MPI_FILE_NULL);
	ROUND_TRIP(Info, MPI_INFO_ENV), ROUND_TRIP(Message, MPI_MESSAGE_NO_PROC), ROUND_TRIP(Op, MPI_SUM), ROUND_TRIP(Win, MPI_WIN_NULL);
	ROUND_TRIP(Request, MPI_REQUEST_NULL), ROUND_TRIP(Session, MPI_SESSION_NULL), ROUND_TRIP(Type, type);
	MPI_Group_free(&group);
	MPI_Comm_free(&line);
	MPI_Comm_free(&comm);
}

static void arrays_in_datatypes(void)
{
	int integers[12], n[3], combiner;
	MPI_Datatype type, part;

	MPI_Type_create_darray(2, 1, 2, (int[]){8, 9}, (int[]){MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE},
			       (int[]){2, MPI_DISTRIBUTE_DFLT_DARG}, (int[]){2, 1}, MPI_ORDER_FORTRAN, MPI_DOUBLE_INT, &type);
	MPI_Type_get_envelope(type, &n[0], &n[1], &n[2], &combiner);
	EQUAL(combiner, MPI_COMBINER_DARRAY);
	MPI_Type_get_contents(type, 12, 0, 1, integers, NULL, &part);
	INTS(integers, 2, 1, 2, 8, 9, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE, 2, MPI_DISTRIBUTE_DFLT_DARG, 2, 1, MPI_ORDER_FORTRAN);
	EQUAL(part, MPI_DOUBLE_INT);
	MPI_Type_free(&type);

	MPI_Type_create_subarray_c(1, (MPI_Count[]){57}, (MPI_Count[]){56}, (MPI_Count[]){1}, MPI_ORDER_C, MPI_BYTE, &type);
	MPI_Type_get_contents_c(type, 2, 0, 3, 1, integers, NULL, (MPI_Count[3]){0}, &part);
	INTS(integers, 1, MPI_ORDER_C);
	MPI_Type_free(&type);
}

static void statuses(int n)
{
	MPI_Request requests[2 * n];
	MPI_Status all[2 * n], one = {.MPI_SOURCE = 7, .MPI_TAG = 8, .MPI_ERROR = 9};
	int got[n], count, flag;

	for (int i = 0; i < n; i++) {
		MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[i]);
		MPI_Isend(&rank, 1, MPI_INT, next, i, WORLD, &requests[n + i]);
	}
	MPI_Waitall(2 * n, requests, all);
	for (int i = 0; i < n; i++) {
		MPI_Get_count(&all[i], MPI_BYTE, &count);
		CHECK(got[i] == previous && all[i].MPI_SOURCE == previous && all[i].MPI_TAG == i && count == sizeof(int));
		CHECK(requests[i] == MPI_REQUEST_NULL && requests[n + i] == MPI_REQUEST_NULL);
	}
	MPI_Recv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &one);
	CHECK(one.MPI_SOURCE == MPI_PROC_NULL && one.MPI_TAG == MPI_ANY_TAG && one.MPI_ERROR == 9);
	MPI_Test(requests, &flag, &one);
	CHECK(flag && one.MPI_SOURCE == MPI_ANY_SOURCE && one.MPI_TAG == MPI_ANY_TAG);
	MPI_Status_set_elements_x(&one, MPI_BYTE, 5000000000);
	MPI_Status_set_error(&one, MPI_ERR_TRUNCATE);
	MPI_Count large;
	MPI_Get_count_c(&one, MPI_BYTE, &large);
	CHECK(large == 5000000000 && one.MPI_ERROR == MPI_ERR_TRUNCATE && one.MPI_SOURCE == MPI_ANY_SOURCE);
}

static MPI_Comm expected;
static int calls, raised;

static void on_error(MPI_Comm *comm, int *code, ...) { calls += *comm == expected, raised = *code; }
static int forget_comm(MPI_Comm comm, int key, void *value, void *state) { return calls += comm == expected, *(int *)value; }
static int forget_type(MPI_Datatype type, int key, void *value, void *state) { return calls += type == MPI_FLOAT, MPI_SUCCESS; }
static int nothing(void *state) { return MPI_SUCCESS; }
static int no_cancel(void *state, int complete) { return MPI_SUCCESS; }

static int query(void *state, MPI_Status *status)
{
	status->MPI_SOURCE = MPI_PROC_NULL, status->MPI_TAG = 3;
	MPI_Status_set_cancelled(status, 0);
	return MPI_Status_set_elements(status, MPI_SHORT, 5);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
	for (int i = 0; i < *count && *type == MPI_LONG; i++)
		((long *)inout)[i] += ((long *)in)[i];
}

static void callbacks(void)
{
	static int success = MPI_SUCCESS;
	MPI_Errhandler handler;
	MPI_Request request;
	MPI_Status status;
	MPI_Comm duplicate;
	MPI_Op op;
	long sums[2] = {1, 2};
	int key, flag, count, *value;

	MPI_Op_create(add, 1, &op);
	MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_LONG, op, WORLD);
	CHECK(sums[0] == size && sums[1] == 2 * size);
	MPI_Op_free(&op);

	MPI_Comm_create_keyval(MPI_COMM_DUP_FN, forget_comm, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, &success);
	MPI_Comm_dup(MPI_COMM_SELF, &duplicate);
	MPI_Comm_get_attr(duplicate, key, &value, &flag);
	CHECK(flag && value == &success);
	expected = duplicate;
	MPI_Comm_free(&duplicate);
	expected = MPI_COMM_SELF;
	MPI_Comm_delete_attr(MPI_COMM_SELF, key);
	MPI_Comm_free_keyval(&key);
	MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_type, &key, NULL);
	MPI_Type_set_attr(MPI_FLOAT, key, NULL);
	MPI_Type_delete_attr(MPI_FLOAT, key);
	MPI_Type_free_keyval(&key);
	CHECK(calls == 3 && key == MPI_KEYVAL_INVALID);

	MPI_Comm_create_errhandler(on_error, &handler);
	MPI_Comm_set_errhandler(expected, handler);
	MPI_Bcast(&flag, 1, MPI_INT, 5, expected);
	CHECK(calls == 4 && class_of(raised) == MPI_ERR_ROOT);
	MPI_Comm_call_errhandler(expected, MPI_ERR_OTHER);
	CHECK(calls == 5 && raised == MPI_ERR_OTHER);
	MPI_Comm_set_errhandler(expected, MPI_ERRORS_ARE_FATAL);
	MPI_Errhandler_free(&handler);

	MPI_Grequest_start(query, nothing, no_cancel, NULL, &request);
	MPI_Grequest_complete(request);
	MPI_Wait(&request, &status);
	MPI_Get_count(&status, MPI_BYTE, &count);
	CHECK(count == 10 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == 3);
}

static void limits(void)
{
	char key[MPI_MAX_INFO_KEY] = "", again[MPI_MAX_INFO_KEY];
	MPI_Info info;
	void *buffer;
	int bytes;

	for (int class = MPI_SUCCESS; class <= MPI_ERR_ERRHANDLER; class++)
		EQUAL(class_of(class), class);
	MPI_Info_create(&info);
	MPI_Info_set(info, memset(key, 'k', sizeof key - 1), "v");
	MPI_Info_get_nthkey(info, 0, again);
	EQUAL(strcmp(key, again), 0);
	MPI_Info_free(&info);
	MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
	MPI_Bsend(key, sizeof key, MPI_CHAR, next, 0, WORLD);
	MPI_Recv(again, sizeof key, MPI_CHAR, previous, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Buffer_detach(&buffer, &bytes);
	EQUAL(buffer, MPI_BUFFER_AUTOMATIC);
}

int main(void)
{
	int provided;

	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
	learn_ranks();
	numbers();
	arrays_in_datatypes();
	statuses(2);
	statuses(300);
	callbacks();
	limits();
	return finish();
}
