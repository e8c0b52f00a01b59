/* What is particular to Open MPI's binary interface. This is compiled with that MPI's header. */
#include "check.h"

static void handles(void)
{
	char version[MPI_MAX_LIBRARY_VERSION_STRING];
	int length, all[MAX_RANKS];
	MPI_Comm copy;

	MPI_Get_library_version(version, &length);
	EQUAL(strncmp(version, "Tutti", 5), 0);
	MPI_Comm_dup(WORLD, &copy);
	CHECK(MPI_Comm_c2f(MPI_COMM_SELF) == 1 && MPI_Type_f2c(7) == MPI_INTEGER && MPI_Comm_f2c(MPI_Comm_c2f(copy)) == copy);
	/* An argument that is not significant may be any pointer. */
	MPI_Gather(&rank, 1, MPI_INT, all, 1, rank ? (MPI_Datatype)8 : MPI_INT, 0, copy);
	CHECK(rank || all[size - 1] == size - 1);
	MPI_Comm_free(&copy);
	EQUAL(copy, MPI_COMM_NULL);
	MPI_Comm_split_type(WORLD, OMPI_COMM_TYPE_HOST, 0, MPI_INFO_NULL, &copy);
	MPI_Comm_size(copy, &length);
	EQUAL(length, size);
	MPI_Comm_free(&copy);
}

/* The core looks these arrays up itself, at first through cgo and then in direct calls. */
static void arrays_of_handles(void)
{
	int ones[MAX_RANKS], places[MAX_RANKS], out[MAX_RANKS], in[MAX_RANKS];
	MPI_Datatype types[MAX_RANKS], own, parts[2];

	MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 2}, (MPI_Datatype[]){MPI_SHORT, MPI_INT16_T}, &own);
	MPI_Type_get_contents(own, 3, 2, 2, ones, (MPI_Aint[2]){0}, parts);
	CHECK(parts[0] == MPI_SHORT && parts[1] == MPI_INT16_T);
	MPI_Type_free(&own);
	EACH(i, size) ones[i] = 1, places[i] = i * sizeof(int), types[i] = MPI_INT;
	EACH(round, 10) {
		EACH(i, size) out[i] = round + rank;
		MPI_Alltoallw(out, ones, places, types, in, ones, places, types, WORLD);
		EACH(i, size) EQUAL(in[i], round + i);
	}
}

static void statuses(void)
{
	MPI_Status status, again;
	MPI_Fint fortran[sizeof status / sizeof(MPI_Fint)];
	MPI_Request request;
	int got[3];

	MPI_Sendrecv((int[2]){0}, 2, MPI_INT, next, 5, got, 3, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 5 && status._ucount == 8 && !status._cancelled);
	MPI_Irecv(got, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
	MPI_Cancel(&request);
	MPI_Wait(&request, &again);
	CHECK(again._cancelled && request == MPI_REQUEST_NULL);
	MPI_Recv(got, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
	MPI_Status_set_elements_x(&status, MPI_BYTE, 5000000000);
	status.MPI_ERROR = MPI_ERR_PENDING;
	MPI_Status_c2f(&status, fortran);
	INTS(fortran, MPI_PROC_NULL, MPI_ANY_TAG, MPI_ERR_PENDING, 0);
	MPI_Status_f2c(fortran, &again);
	CHECK(again._ucount == 5000000000 && again.MPI_SOURCE == MPI_PROC_NULL);
}

/* Open MPI's strings are shorter than the core's own. */
static void strings(void)
{
	char text[1024] = "";
	MPI_Info info;
	int length, code, keys, found;

	MPI_Comm_set_name(MPI_COMM_SELF, memset(text, 'n', 100));
	memset(text, '!', sizeof text);
	MPI_Comm_get_name(MPI_COMM_SELF, text, &length);
	CHECK(length == MPI_MAX_OBJECT_NAME - 1 && text[MPI_MAX_OBJECT_NAME] == '!');
	MPI_Comm_get_info(WORLD, &info);
	MPI_Info_get_nkeys(info, &keys);
	EACH(i, keys) {
		MPI_Info_get_nthkey(info, i, text);
		MPI_Info_get_valuelen(info, text, &length, &found);
		CHECK(found && text[MPI_MAX_INFO_KEY] == 'n');
	}
	MPI_Info_free(&info);

	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
	memset(text, 0, sizeof text);
	code = MPI_File_open(MPI_COMM_SELF, memset(text, 'f', 250), MPI_MODE_RDONLY, MPI_INFO_NULL, &(MPI_File){0});
	memset(text, '!', sizeof text);
	MPI_Error_string(code, text, &length);
	CHECK(length == MPI_MAX_ERROR_STRING - 1 && text[MPI_MAX_ERROR_STRING] == '!');
}

/* An error code is its class, and still has the call's message. */
static void errors(void)
{
	char text[MPI_MAX_ERROR_STRING];
	int length, class, code;

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	EQUAL(MPI_Send(&rank, 1, MPI_INT, -3, 0, WORLD), MPI_ERR_RANK);
	EQUAL(MPI_Bcast(&rank, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
	EQUAL(MPI_Send(&rank, 1, NULL, 0, 0, WORLD), MPI_ERR_TYPE);
	EQUAL(MPI_Gather(NULL, 1, MPI_INT, text, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
	MPI_Error_string(MPI_ERR_RANK, text, &length);
	CHECK(strstr(text, "MPI_Send") && strstr(text, " -3,"));
	EACH(each, MPI_ERR_LASTCODE + 1)
		CHECK(MPI_Error_class(each, &class) == MPI_SUCCESS && class == each);
	EQUAL(MPI_Add_error_code(MPI_ERR_RANK, &code), MPI_SUCCESS);
	MPI_Error_class(code, &class);
	CHECK(code > MPI_ERR_LASTCODE && class == MPI_ERR_RANK);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* The standard wants MPI_IN_PLACE in these calls, but Open MPI does not. */
static void same_buffers(void)
{
	int all[MAX_RANKS], ones[MAX_RANKS], reversed[MAX_RANKS], last = size - 1;

	EACH(i, size) ones[i] = 1, reversed[i] = last - i;
	EACH(round, 10) {
		int sum = round;
		MPI_Allreduce(&sum, &sum, 1, MPI_INT, MPI_SUM, WORLD);
		EQUAL(sum, round * size);
		all[rank] = round + rank;
		MPI_Allgather(&all[rank], 1, MPI_INT, all, 1, MPI_INT, WORLD);
		EACH(i, size) EQUAL(all[i], round + i);
		all[last - rank] = -rank;
		MPI_Gatherv(&all[last - rank], 1, MPI_INT, all, ones, reversed, MPI_INT, last, WORLD);
		MPI_Scatter(all, 1, MPI_INT, &all[rank], 1, MPI_INT, last, WORLD);
		EQUAL(all[rank], rank - last);
	}
}

int main(void)
{
	start();
	handles();
	arrays_of_handles();
	statuses();
	strings();
	errors();
	same_buffers();
	return finish();
}
