/* Groups and communicators. */
#include "check.h"

static MPI_Group world;

/* Checks that a group holds every step-th rank of the world from first, and frees it. */
static void holds(MPI_Group *group, int first, int step)
{
	int n, mine, want = 0, want_mine = MPI_UNDEFINED;

	for (int r = first; r >= 0 && r < size; r += step, want++) {
		int translated;
		MPI_Group_translate_ranks(*group, 1, &want, world, &translated);
		EQUAL(translated, r);
		if (r == rank)
			want_mine = want;
	}
	MPI_Group_size(*group, &n);
	MPI_Group_rank(*group, &mine);
	CHECK(n == want && mine == want_mine && (*group == MPI_GROUP_EMPTY) == (n == 0));
	MPI_Group_free(group);
	EQUAL(*group, MPI_GROUP_NULL);
}

/* Checks that a communicator holds every step-th rank of the world from first, and that it works. */
static void spans(MPI_Comm *comm, int first, int step)
{
	int ranks[MAX_RANKS], n, mine;
	MPI_Group group;

	MPI_Comm_size(*comm, &n);
	MPI_Comm_rank(*comm, &mine);
	EQUAL(first + mine * step, rank);
	MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, *comm);
	EQUAL(ranks[n - 1], first + (n - 1) * step);
	MPI_Comm_group(*comm, &group);
	holds(&group, first, step);
	MPI_Comm_free(comm);
	EQUAL(*comm, MPI_COMM_NULL);
}

static void groups(void)
{
	int evens[1][3] = {{0, size - 1, 2}}, backwards[1][3] = {{size - 1, 0, -1}}, zero = 0, result;
	MPI_Group even, group;

	MPI_Group_range_incl(world, 1, evens, &even);
	MPI_Group_range_excl(world, 1, evens, &group);
	holds(&group, 1, 2);
	MPI_Group_difference(world, even, &group);
	holds(&group, 1, 2);
	MPI_Group_intersection(world, even, &group);
	holds(&group, 0, 2);
	MPI_Group_union(world, even, &group);
	holds(&group, 0, 1);
	holds(&even, 0, 2);
	MPI_Group_incl(world, 1, &zero, &group);
	holds(&group, 0, size);
	MPI_Group_excl(world, 1, &zero, &group);
	holds(&group, 1, 1);
	MPI_Group_range_incl(world, 1, backwards, &group);
	MPI_Group_compare(world, group, &result);
	EQUAL(result, size > 1 ? MPI_SIMILAR : MPI_IDENT);
	holds(&group, size - 1, -1);
}

static void communicators(void)
{
	int evens[1][3] = {{0, size - 1, 2}}, result;
	MPI_Group even;
	MPI_Comm comm, by_host;

	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_compare(WORLD, comm, &result);
	EQUAL(result, MPI_CONGRUENT);
	MPI_Comm_compare(comm, comm, &result);
	EQUAL(result, MPI_IDENT);
	MPI_Comm_test_inter(comm, &result);
	EQUAL(result, 0);
	spans(&comm, 0, 1);
	MPI_Comm_dup_with_info(MPI_COMM_SELF, MPI_INFO_ENV, &comm);
	spans(&comm, rank, size);
	MPI_Comm_split(WORLD, rank % 2, 0, &comm);
	spans(&comm, rank % 2, 2);
	MPI_Comm_split(WORLD, MPI_UNDEFINED, 0, &comm);
	EQUAL(comm, MPI_COMM_NULL);
	MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
	MPI_Comm_split(WORLD, first_on_host(), -rank, &by_host);
	MPI_Comm_compare(comm, by_host, &result);
	EQUAL(result, MPI_CONGRUENT);
	MPI_Comm_free(&by_host);
	MPI_Comm_free(&comm);
	MPI_Comm_split(WORLD, 0, -rank, &comm);
	spans(&comm, size - 1, -1);

	MPI_Group_range_incl(world, 1, evens, &even);
	MPI_Comm_create(WORLD, even, &comm);
	if (rank % 2 == 0) {
		spans(&comm, 0, 2);
		MPI_Comm_create_group(WORLD, even, 5, &comm);
		spans(&comm, 0, 2);
		MPI_Comm_create_from_group(even, "evens", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
		spans(&comm, 0, 2);
	}
	EQUAL(comm, MPI_COMM_NULL);
	MPI_Group_free(&even);
}

/* A request outlives its communicator. */
static void freed_early(void)
{
	MPI_Request requests[2];
	MPI_Comm comm;
	int got;

	MPI_Comm_dup(WORLD, &comm);
	MPI_Irecv(&got, 1, MPI_INT, previous, 0, comm, &requests[0]);
	MPI_Issend(&rank, 1, MPI_INT, next, 0, comm, &requests[1]);
	MPI_Comm_free(&comm);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	EQUAL(got, previous);
}

static void names_and_attributes(void)
{
	char name[MPI_MAX_OBJECT_NAME];
	int length, flag, *value;

	MPI_Comm_get_name(WORLD, name, &length);
	CHECK(strcmp(name, "MPI_COMM_WORLD") == 0 && length == 14);
	MPI_Comm_set_name(MPI_COMM_SELF, " me  ");
	MPI_Comm_get_name(MPI_COMM_SELF, name, &length);
	CHECK(strcmp(name, " me") == 0 && length == 3);

	MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &value, &flag);
	CHECK(flag && *value >= 32767);
	MPI_Sendrecv_replace(&length, 1, MPI_INT, next, *value, previous, *value, WORLD, MPI_STATUS_IGNORE);
	MPI_Comm_get_attr(WORLD, MPI_IO, &value, &flag);
	CHECK(flag && *value == MPI_ANY_SOURCE);
	MPI_Comm_get_attr(WORLD, MPI_APPNUM, &value, &flag);
	CHECK(flag && *value == 0);
	MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &value, &flag);
	CHECK(flag && *value == MPI_ERR_LASTCODE);
}

int main(void)
{
	start();
	MPI_Comm_group(WORLD, &world);
	groups();
	communicators();
	freed_early();
	names_and_attributes();
	MPI_Group_free(&world);
	return finish();
}
