/* Files in external32, and in a representation of the program's. */
#include "files.h"
#include <pthread.h>

static void external(void)
{
	struct record { long id; double value; } own[3], back[4] = {0};
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Datatype record, every;
	MPI_Status status;
	bytes_t extent;
	count_t items;

	/* A long has 4 bytes there, and a stride in elements scales with it. */
	MPI_Type_vector(2, 1, size, MPI_LONG, &every);
	MPI_Type_commit(&every);
	MPI_File_set_view(f, 4 * rank, MPI_LONG, every, "external32", MPI_INFO_NULL);
	MPI_File_get_type_extent(f, every, &extent), EQUAL(extent, 4 * (size + 1));
	MPI_File_write_all(f, (long[]){-2, 256 + rank}, 2, MPI_LONG, &status);
	EQUAL(counted(&status, MPI_LONG), 2);
	unsigned char bytes[8 * MAX_RANKS];
	MPI_File_set_view(f, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
	MPI_File_read_all(f, bytes, sizeof bytes, MPI_BYTE, &status);
	EQUAL(counted(&status, MPI_BYTE), 8 * size);
	CHECK(memcmp(bytes + 4 * rank, "\xff\xff\xff\xfe", 4) == 0 && memcmp(bytes + 4 * (size + rank), (char[]){0, 0, 1, rank}, 4) == 0);

	MPI_Type_create_struct(2, (count_t[]){1, 1}, (bytes_t[]){0, 8}, (MPI_Datatype[]){MPI_LONG, MPI_DOUBLE}, &record);
	MPI_Type_commit(&record);
	for (int i = 0; i < 3; i++)
		own[i] = (struct record){-i - 1, i + 0.5};
	MPI_File_set_view(f, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
	MPI_File_write_ordered(f, own, 3, record, IGNORE);
	MPI_File_set_size(f, 36 * size - 1); /* within the last double */
	MPI_File_read_at(f, 36 * (size - 1), back, 4, record, &status);
	MPI_Get_elements(&status, record, &items), EQUAL(items, 5);
	CHECK(back[1].id == -2 && back[1].value == 1.5 && back[2].id == -3 && back[2].value == 0 && back[3].id == 0);
	MPI_File_close(&f);
}

/* Only the last rank has a value that external32 has no room for, at the end of its buffer. Nothing is written. */
static void too_large(void)
{
	enum { N = 20000 };
	static long data[N];
	int last = rank == size - 1;
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Request r;
	MPI_Offset at;

	MPI_File_set_view(f, 0, MPI_LONG, MPI_LONG, "external32", MPI_INFO_NULL);
	MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
	data[N - 1] = last ? 1L << 31 : 0;
	if (last) {
		CLASS(MPI_File_write(f, data, N, MPI_LONG, IGNORE), MPI_ERR_CONVERSION);
		CLASS(MPI_File_write_at(f, 0, data, N, MPI_LONG, IGNORE), MPI_ERR_CONVERSION);
		CLASS(MPI_File_write_shared(f, data, N, MPI_LONG, IGNORE), MPI_ERR_CONVERSION);
		CLASS(MPI_File_iwrite_at(f, 0, data, N, MPI_LONG, &r) ?: MPI_Wait(&r, IGNORE), MPI_ERR_CONVERSION);
		CLASS(MPI_File_iwrite_at(f, 0, data + N - 1, 1, MPI_LONG, &r) ?: MPI_Wait(&r, IGNORE), MPI_ERR_CONVERSION);
		MPI_File_get_position(f, &at), EQUAL(at, 0);
	}
	CLASS(MPI_File_write_ordered(f, data, N, MPI_LONG, IGNORE), MPI_ERR_CONVERSION);
	MPI_File_get_position_shared(f, &at), EQUAL(at, 0);
	CLASS(MPI_File_write_all(f, data, N, MPI_LONG, IGNORE), MPI_ERR_CONVERSION);
	CLASS(MPI_File_write_at_all_begin(f, rank * N, data, N, MPI_LONG), MPI_ERR_CONVERSION);
	MPI_File_get_size(f, &at), EQUAL(at, 0);
	MPI_Barrier(WORLD);
	CLASS(MPI_File_iwrite_at_all(f, rank * N, data, N, MPI_LONG, &r) ?: MPI_Wait(&r, IGNORE), MPI_ERR_CONVERSION);
	MPI_File_close(&f);

	char packed[4];
	bytes_t position = 0;
	MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	CLASS(MPI_Pack_external("external32", (long[]){1L << 31}, 1, MPI_LONG, packed, sizeof packed, &position), MPI_ERR_CONVERSION);
	EQUAL(position, 0);
}

/* It keeps an int in three bytes, and refuses one that is negative. */
static pthread_t main_thread;

static int three(MPI_Datatype type, MPI_Aint *extent, void *state)
{
	CHECK(type == MPI_INT && state == &main_thread);
	*extent = 3;
	return MPI_SUCCESS;
}

static int widen(void *user, MPI_Datatype type, count_t count, void *stored, MPI_Offset position, void *state)
{
	CHECK(type == MPI_INT && pthread_equal(pthread_self(), *(pthread_t *)state));
	for (int i = 0, *to = (int *)user + position; i < count; i++)
		to[i] = 0, memcpy(&to[i], (char *)stored + 3 * i, 3);
	return MPI_SUCCESS;
}

static int narrow(void *user, MPI_Datatype type, count_t count, void *stored, MPI_Offset position, void *state)
{
	CHECK(type == MPI_INT && pthread_equal(pthread_self(), *(pthread_t *)state));
	for (int i = 0, *from = (int *)user + position; i < count; i++) {
		if (from[i] < 0)
			return MPI_ERR_ARG;
		memcpy((char *)stored + 3 * i, &from[i], 3);
	}
	return MPI_SUCCESS;
}

static void registered(void)
{
	enum { N = 400000 }; /* more than is converted at once */
	static int data[N], back[N + 1];
	MPI_File f = open_scratch(MPI_INFO_NULL);
	MPI_Request request;
	MPI_Status status;
	MPI_Offset bytes;

	main_thread = pthread_self();
	EQUAL(MPI_Register_datarep("three", widen, narrow, three, &main_thread), 0);
	CLASS(MPI_Register_datarep("three", NULL, NULL, three, NULL), MPI_ERR_DUP_DATAREP);
	CLASS(MPI_Register_datarep("native", NULL, NULL, three, NULL), MPI_ERR_DUP_DATAREP);
	for (int i = 0; i < N; i++)
		data[i] = rank * N + i;
	MPI_File_set_view(f, 0, MPI_INT, MPI_INT, "three", MPI_INFO_NULL);
	MPI_File_write_at_all(f, (size - 1 - rank) * N, data, N, MPI_INT, IGNORE);
	MPI_File_get_size(f, &bytes), EQUAL(bytes, 3 * N * size);
	MPI_File_iread_at_all(f, (size - 1 - rank) * N, back, N + 1, MPI_INT, &request);
	MPI_Wait(&request, &status);
	EQUAL(counted(&status, MPI_INT), N + (rank > 0));
	CHECK(memcmp(data, back, sizeof data) == 0);

	MPI_File_set_errhandler(f, MPI_ERRORS_RETURN);
	CLASS(MPI_File_write_at_all(f, rank, (int[]){rank - 1}, 1, MPI_INT, IGNORE), MPI_ERR_CONVERSION);
	CLASS(MPI_File_set_view(f, 0, MPI_INT, MPI_INT, rank ? "three" : "four", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
	MPI_File_close(&f);
}

int main(void)
{
	start();
	enter_folder();
	external();
	registered();
	too_large();
	return leave_folder();
}
