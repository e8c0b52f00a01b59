/* Attributes, info objects, the program's own error codes, and generalized requests. */
#include "check.h"

static int deleted[8], deletions, refusal;

static int doubled(MPI_Comm object, int key, void *state, void *in, void *out, int *flag)
{
	*(long *)out = 2 * (long)in + (long)state, *flag = 1;
	return refusal;
}

static int record(MPI_Comm object, int key, void *value, void *state)
{
	deleted[deletions++ % 8] = (long)value;
	return MPI_SUCCESS;
}

static void attributes(void)
{
	int key, plain, other, saved, flag;
	long value;
	MPI_Comm comm, duplicate;
	MPI_Datatype type;
	MPI_Request request;

	MPI_Comm_create_keyval(doubled, record, &key, (void *)1);
	MPI_Keyval_create(MPI_DUP_FN, record, &plain, NULL);
	MPI_Type_create_keyval((MPI_Type_copy_attr_function *)doubled, (MPI_Type_delete_attr_function *)record, &other, NULL);
	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Comm_set_attr(comm, key, (void *)9);
	MPI_Comm_set_attr(comm, key, (void *)10);
	MPI_Attr_put(comm, plain, (void *)5);
	CHECK(MPI_Comm_set_attr(comm, other, NULL) && MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL));
	saved = plain;
	MPI_Keyval_free(&plain); /* it lasts while an attribute has it */
	MPI_Comm_idup(comm, &duplicate, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Barrier(duplicate);
	MPI_Attr_get(duplicate, saved, &value, &flag);
	CHECK(flag && value == 5);
	MPI_Comm_disconnect(&duplicate);
	INTS(deleted, 9, 5, 21);

	refusal = MPI_ERR_IO;
	EQUAL(MPI_Comm_dup(comm, &duplicate), MPI_ERR_IO);
	EQUAL(duplicate, MPI_COMM_NULL);
	refusal = deletions = 0;
	MPI_Attr_delete(comm, saved);
	MPI_Comm_delete_attr(comm, key);
	MPI_Comm_get_attr(comm, key, &value, &flag);
	CHECK(!flag);

	MPI_Type_set_attr(MPI_INT, other, (void *)3);
	MPI_Type_dup(MPI_INT, &type);
	MPI_Type_get_attr(type, other, &value, &flag);
	CHECK(flag && value == 6);
	MPI_Type_free(&type);
	MPI_Type_delete_attr(MPI_INT, other);
	INTS(deleted, 5, 10, 6, 3);

	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	MPI_Type_create_keyval(MPI_TYPE_DUP_FN, (MPI_Type_delete_attr_function *)record, &plain, NULL);
	MPI_Type_set_attr(MPI_INT, plain, (void *)4);
	MPI_Type_set_attr(MPI_INT, other, (void *)3);
	refusal = MPI_ERR_IO, deletions = 0, type = MPI_INT;
	EQUAL(MPI_Type_dup(MPI_INT, &type), MPI_ERR_IO);
	CHECK(type == MPI_DATATYPE_NULL && deletions == 1 && deleted[0] == 4);
	refusal = 0;
	MPI_Type_delete_attr(MPI_INT, plain);
	MPI_Type_delete_attr(MPI_INT, other);
	MPI_Type_free_keyval(&plain);
	MPI_Type_free_keyval(&other);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)77);
	MPI_Comm_free_keyval(&key);
	EQUAL(key, MPI_KEYVAL_INVALID);
	deletions = 0;
}

static int has(MPI_Info info, const char *key, const char *want)
{
	char value[64];
	int flag;
	MPI_Info_get(info, key, sizeof value - 1, value, &flag);
	MPI_Info_free(&info);
	return flag && strcmp(value, want) == 0;
}

static void infos(void)
{
	char text[MPI_MAX_INFO_KEY];
	MPI_Info info, copy;
	MPI_Comm comm;
	MPI_Session session;
	MPI_Request request;
	int n, flag, length;

	MPI_Info_create(&info);
	MPI_Info_set(info, "first", "1");
	MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
	MPI_Info_dup(info, &copy);
	MPI_Info_delete(info, "first");
	MPI_Info_get_nkeys(info, &n);
	MPI_Info_get_nthkey(info, 0, text);
	MPI_Info_get_valuelen(info, text, &length, &flag);
	CHECK(n == 1 && flag && length == 4 && has(copy, "first", "1"));
	length = 3;
	MPI_Info_get_string(info, "mpi_assert_no_any_tag", &length, text, &flag);
	CHECK(length == 5 && strcmp(text, "tr") == 0);

	MPI_Comm_idup_with_info(WORLD, info, &comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_get_info(comm, &copy);
	CHECK(has(copy, "mpi_assert_no_any_tag", "true"));
	MPI_Info_set(info, "mpi_assert_no_any_tag", "false");
	MPI_Comm_set_info(comm, info);
	MPI_Comm_get_info(comm, &copy);
	CHECK(has(copy, "mpi_assert_no_any_tag", "false"));

	sprintf(text, "%d", size);
	MPI_Info_create_env(0, NULL, &copy);
	CHECK(has(copy, "maxprocs", text));
	MPI_Info_set(info, "thread_level", "some");
	CHECK(MPI_Session_init(info, MPI_ERRORS_RETURN, &session) != MPI_SUCCESS);
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
	MPI_Session_get_pset_info(session, "mpi://WORLD", &copy);
	CHECK(has(copy, "mpi_size", text));
	MPI_Session_get_info(session, &copy);
	CHECK(has(copy, "thread_level", "MPI_THREAD_SINGLE"));
	MPI_Session_finalize(&session);
	MPI_Abi_get_info(&copy);
	MPI_Abi_get_version(&n, &flag);
	CHECK(has(copy, "mpi_aint_size", "8") && n == (STANDARD_ABI ? 1 : -1));
	MPI_Comm_get_name(MPI_COMM_NULL, text, &length);
	CHECK(strcmp(text, "MPI_COMM_NULL") == 0);
}

static void codes(void)
{
	char text[MPI_MAX_ERROR_STRING];
	int class, code, got, *last, flag;

	for (int i = 0; i < 100000; i++) { /* each takes no longer for those before it */
		MPI_Add_error_class(&class);
		MPI_Add_error_code(class, &code);
	}
	MPI_Add_error_string(code, "the mesh is tangled");
	MPI_Error_string(code, text, &got);
	MPI_Error_class(code, &got);
	MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &flag);
	CHECK(got == class && *last == class && strcmp(text, "the mesh is tangled") == 0);
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	CHECK(MPI_Remove_error_class(class) && MPI_Remove_error_code(code));
	CHECK(!MPI_Remove_error_string(code) && !MPI_Remove_error_code(code) && !MPI_Remove_error_class(class));
	CHECK(*last < class && MPI_Error_class(code, &got));

	extern int MPIX_Threadcomm_start(MPI_Comm);
	code = MPIX_Threadcomm_start(MPI_COMM_SELF);
	MPI_Error_string(code, text, &got);
	MPI_Error_class(code, &got);
	CHECK(got == MPI_ERR_UNSUPPORTED_OPERATION && strstr(text, "MPIX_Threadcomm_start"));
}

static int query(void *calls, MPI_Status *status)
{
	status->MPI_TAG = 7, *(int *)calls += 1;
	return MPI_Status_set_elements(status, MPI_INT, 3);
}

static int release(void *calls) { return *(int *)calls += 10, refusal; }
static int cancel(void *calls, int complete) { return *(int *)calls += 100 + 100 * complete, MPI_SUCCESS; }

static void generalized(void)
{
	MPI_Request request, copy;
	MPI_Status status;
	int calls = 0, flag, n;

	MPI_Grequest_start(query, release, cancel, &calls, &request);
	MPI_Test(&request, &flag, &status);
	MPI_Cancel(&request);
	CHECK(!flag && calls == 100);
	MPI_Grequest_complete(request);
	MPI_Wait(&request, &status);
	MPI_Get_count(&status, MPI_INT, &n);
	CHECK(calls == 111 && status.MPI_TAG == 7 && n == 3 && request == MPI_REQUEST_NULL);

	MPI_Grequest_start(query, release, cancel, &calls, &request);
	copy = request;
	MPI_Request_free(&request);
	EQUAL(calls, 111);
	MPI_Grequest_complete(copy);
	EQUAL(calls, 121);

	refusal = MPI_ERR_IO;
	MPI_Grequest_start(query, release, cancel, &calls, &request);
	MPI_Grequest_complete(request);
	EQUAL(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
	EQUAL(status.MPI_ERROR, MPI_ERR_IO);
}

int main(void)
{
	start();
	attributes();
	infos();
	codes();
	generalized();
	finish();
	CHECK(deletions == 1 && deleted[0] == 77);
	return 0;
}
