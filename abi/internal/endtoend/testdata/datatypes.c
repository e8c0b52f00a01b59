/* Each constructor picks known elements out of 0, 1, 2, ... */
#include "check.h"

#define PICKS(...) picks((int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define COUNTS(...) (count_t[]){__VA_ARGS__}
#define BYTES(...) (bytes_t[]){__VA_ARGS__}

static MPI_Datatype type;

static void picks(const int *want, int n)
{
	int source[64], got[64], spread[64] = {0};
	count_t bytes, position = 0;
	MPI_Request request;
	MPI_Datatype copy;

	for (int i = 0; i < 64; i++)
		source[i] = i;
	MPI_Type_commit(&type);
	MPI_Type_size(type, &bytes);
	EQUAL(bytes, n * sizeof(int));
	MPI_Pack_size(1, type, WORLD, &bytes);
	MPI_Pack(source, 1, type, got, bytes, &position, WORLD);
	EQUAL(position, n * sizeof(int));
	CHECK(memcmp(got, want, n * sizeof(int)) == 0);
	position = 0;
	MPI_Unpack(got, bytes, &position, spread, 1, type, WORLD);
	EQUAL(position, n * sizeof(int));
	for (int i = 0; i < n; i++)
		EQUAL(spread[want[i]], want[i]);

	/* A duplicate is committed too, and a transfer outlives its type. */
	MPI_Type_dup(type, &copy);
	MPI_Type_free(&type);
	EQUAL(type, MPI_DATATYPE_NULL);
	MPI_Issend(source, 1, copy, next, 0, WORLD, &request);
	MPI_Type_free(&copy);
	memset(got, 0, sizeof got);
	MPI_Recv(got, n, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(memcmp(got, want, n * sizeof(int)) == 0);
}

static void constructors(void)
{
	MPI_Type_contiguous(3, MPI_INT, &type);
	PICKS(0, 1, 2);
	MPI_Type_vector(3, 2, 5, MPI_INT, &type);
	PICKS(0, 1, 5, 6, 10, 11);
	MPI_Type_create_hvector(2, 3, 28, MPI_INT, &type);
	PICKS(0, 1, 2, 7, 8, 9);
	MPI_Type_indexed(2, COUNTS(2, 1), COUNTS(9, 4), MPI_INT, &type);
	PICKS(9, 10, 4);
	MPI_Type_create_hindexed(2, COUNTS(1, 2), BYTES(20, 4), MPI_INT, &type);
	PICKS(5, 1, 2);
	MPI_Type_create_indexed_block(3, 2, COUNTS(8, 0, 4), MPI_INT, &type);
	PICKS(8, 9, 0, 1, 4, 5);
	MPI_Type_create_hindexed_block(2, 1, BYTES(12, 40), MPI_INT, &type);
	PICKS(3, 10);
	MPI_Type_create_struct(2, COUNTS(1, 2), BYTES(4, 16), (MPI_Datatype[]){MPI_INT, MPI_2INT}, &type);
	PICKS(1, 4, 5, 6, 7);
	MPI_Type_create_subarray(2, COUNTS(4, 5), COUNTS(2, 3), COUNTS(1, 2), MPI_ORDER_C, MPI_INT, &type);
	PICKS(7, 8, 9, 12, 13, 14);
	MPI_Type_create_darray(4, 1, 2, COUNTS(4, 4), (int[]){MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC},
			       (int[]){MPI_DISTRIBUTE_DFLT_DARG, 1}, (int[]){2, 2}, MPI_ORDER_C, MPI_INT, &type);
	PICKS(1, 3, 5, 7);
}

static void queries(void)
{
	char name[MPI_MAX_OBJECT_NAME], long_name[2 * MPI_MAX_OBJECT_NAME] = {0};
	MPI_Count a, b;
	bytes_t lb, extent;
	count_t bytes;
	int length;

	MPI_Type_create_resized(MPI_DOUBLE, -8, 40, &type);
	MPI_Type_get_extent(type, &lb, &extent);
	CHECK(lb == -8 && extent == 40);
	MPI_Type_get_extent_x(type, &a, &b);
	CHECK(a == -8 && b == 40);
	MPI_Type_get_true_extent(type, &lb, &extent);
	CHECK(lb == 0 && extent == 8);
	MPI_Type_get_true_extent_x(type, &a, &b);
	CHECK(a == 0 && b == 8);

	MPI_Type_get_name(MPI_UINT16_T, name, &length);
	CHECK(strcmp(name, "MPI_UINT16_T") == 0 && length == 12);
	MPI_Type_get_name(type, name, &length);
	CHECK(name[0] == 0 && length == 0);
	MPI_Type_set_name(type, memset(long_name, 'x', sizeof long_name - 1));
	MPI_Type_get_name(type, name, &length);
	CHECK(length == MPI_MAX_OBJECT_NAME - 1 && strlen(name) == MPI_MAX_OBJECT_NAME - 1);
	MPI_Type_free(&type);

	MPI_Type_contiguous(1 << 30, MPI_DOUBLE, &type);
	MPI_Type_size_x(type, &a);
	EQUAL(a, 8LL << 30);
	MPI_Type_size(type, &bytes);
	EQUAL(bytes, sizeof bytes == 8 ? 8LL << 30 : MPI_UNDEFINED);
	MPI_Type_free(&type);
}

static void absolute_addresses(void)
{
	static int number;
	double real = rank ? 0 : 2.5;
	MPI_Aint at[2];

	number = rank ? 0 : 17;
	MPI_Get_address(&number, &at[0]);
	MPI_Get_address(&real, &at[1]);
	EQUAL(MPI_Aint_add(at[0], MPI_Aint_diff(at[1], at[0])), (MPI_Aint)&real);
	MPI_Type_create_struct(2, COUNTS(1, 1), BYTES(at[0], at[1]), (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type);
	MPI_Type_commit(&type);
	MPI_Bcast(MPI_BOTTOM, 1, type, 0, WORLD);
	CHECK(number == 17 && real == 2.5);
	MPI_Type_free(&type);
}

int main(void)
{
	start();
	constructors();
	queries();
	absolute_addresses();
	return finish();
}
