/* Collectives about which the ranks disagree, in any FORM. */
#include "mistakes.h"

static int ones[] = {1, 1, 1}, apart[] = {0, 4, 8};

static void order(int wrong)
{
	if (wrong && rank == 2)
		MPI_Barrier(WORLD); /* @early */
	MPI_Bcast(in, 1, MPI_INT, 0, WORLD); /* @order */
	if (!wrong || rank != 2)
		MPI_Barrier(WORLD);
}

static void missing(int wrong)
{
	if (!wrong || rank != 1)
		MPI_Bcast(in, 1, MPI_INT, 0, WORLD); /* @missing */
}

static void disguised(int wrong)
{
	MPI_Comm duplicate;
	if (wrong && rank == 1)
		MPI_Bcast(in, 1, MPI_INT64_T, 0, WORLD); /* @disguised */
	else
		MPI_Comm_dup(WORLD, &duplicate); /* @dup */
}

static void root(int wrong)
{
	MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, wrong && rank == 2, WORLD); /* @root */
}

static void operation(int wrong)
{
	MPI_Allreduce(out, in, 2, MPI_INT, wrong && rank == 1 ? MPI_MAX : MPI_SUM, WORLD); /* @operation */
}

static void count(int wrong)
{
	MPI_Bcast(in, 4 + (wrong && rank == 1), MPI_INT, 0, WORLD); /* @count */
}

/* Rank 1's bytes would match either of the others. */
static void types(int wrong)
{
	MPI_Datatype pair, type[] = {MPI_BYTE, MPI_2INT, wrong ? MPI_FLOAT : MPI_INT};
	MPI_Type_vector(2, 1, 3, MPI_INT, &pair);
	MPI_Type_commit(&pair);
	MPI_Bcast(in, rank ? 2 : 4, rank ? pair : MPI_INT, 0, WORLD);
	MPI_Bcast(in, (int[]){8, 1, 2}[rank], type[rank], 0, WORLD); /* @types */
}

static void own(int wrong)
{
	MPI_Alltoall(out, 1, MPI_INT, in, 1, wrong ? MPI_FLOAT : MPI_INT, WORLD); /* @own */
}

static void gatherv(int wrong)
{
	MPI_Gatherv(out, rank == 2 && wrong ? 0 : rank, MPI_INT, in, (int[]){0, 1, 2}, apart, MPI_INT, 1, WORLD); /* @gatherv */
}

static void scatterv(int wrong)
{
	MPI_Scatterv(out, ones, apart, MPI_INT, rank ? in : MPI_IN_PLACE, 1 + (wrong && rank == 2), MPI_INT, 0, WORLD); /* @scatterv */
}

static void allgatherv(int wrong)
{
	MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, in, (int[]){1, 2 + (wrong && rank == 2), 3}, apart, MPI_INT, WORLD); /* @allgatherv */
}

static void alltoallw(int wrong)
{
	MPI_Datatype each[] = {MPI_INT, MPI_FLOAT, MPI_UNSIGNED}, mine[] = {each[rank], each[rank], each[rank]};
	if (wrong && rank == 1)
		mine[2] = MPI_INT;
	MPI_Alltoallw(out, ones, apart, each, in, ones, apart, mine, WORLD); /* @alltoallw */
}

static void shares(int wrong)
{
	int shift = wrong && rank == 1;
	MPI_Reduce_scatter(out, in, (int[]){1 + shift, 2 - shift, 3}, MPI_INT, MPI_SUM, WORLD); /* @shares */
}

/* Each rank sends as many as its number. */
static void neighbors(int wrong)
{
	MPI_Comm ring;
	MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
	MPI_Neighbor_allgather(out, rank, MPI_INT, in, previous + (wrong && rank == 2), MPI_INT, ring); /* @neighbors */
}

/* Rank 0 faces ranks 1 and 2. */
static MPI_Comm across(void)
{
	MPI_Comm half, inter;
	MPI_Comm_split(WORLD, rank > 0, 0, &half);
	MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
	return inter;
}

static void remote_root(int wrong)
{
	int roots[] = {!wrong, MPI_PROC_NULL, MPI_ROOT};
	MPI_Bcast(in, rank == 1 ? 9 : 1, MPI_INT, roots[rank], across()); /* @remote_root */
}

static void no_root(int wrong)
{
	int roots[] = {0, wrong ? MPI_PROC_NULL : MPI_ROOT, MPI_PROC_NULL};
	MPI_Reduce(out, in, 1, MPI_INT, rank == 2 ? MPI_MAX : MPI_SUM, roots[rank], across()); /* @no_root */
}

static void remote_size(int wrong)
{
	MPI_Allgather(out, rank ? 1 : 2, MPI_INT, in, rank ? 2 + (wrong && rank == 2) : 1, MPI_INT, across()); /* @remote_size */
}

int main(int argc, char **argv)
{
	static const struct mistake cases[] = {
		CASE(order), CASE(missing), CASE(disguised), CASE(root), CASE(operation), CASE(count), CASE(types), CASE(own),
		CASE(gatherv), CASE(scatterv), CASE(allgatherv), CASE(alltoallw), CASE(shares), CASE(neighbors),
		CASE(remote_root), CASE(no_root), CASE(remote_size), {0},
	};
	return run_cases(cases, argv[1]);
}
