/* Grids, graphs, and the collectives among neighbours. */
#include "check.h"

/* In every topology here, edge i of the result comes from from[i], along its edge sent[i]. */
static void neighbors(MPI_Comm comm, int n, const int *from, const int *sent)
{
	int in[MAX_RANKS], out[MAX_RANKS];
	count_t ones[MAX_RANKS];
	disp_t along[MAX_RANKS];
	MPI_Aint bytes[MAX_RANKS];
	MPI_Datatype ints[MAX_RANKS];

	EACH(i, MAX_RANKS)
		in[i] = 100 * rank + i, ones[i] = 1, along[i] = i, bytes[i] = 4 * i, ints[i] = MPI_INT;
	EACH(way, 5) {
		memset(out, -1, sizeof out);
		if (way == 0) MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, comm);
		if (way == 1) MPI_Neighbor_allgatherv(in, 1, MPI_INT, out, ones, along, MPI_INT, comm);
		if (way == 2) MPI_Neighbor_alltoall(in, 1, MPI_INT, out, 1, MPI_INT, comm);
		if (way == 3) MPI_Neighbor_alltoallv(in, ones, along, MPI_INT, out, ones, along, MPI_INT, comm);
		if (way == 4) MPI_Neighbor_alltoallw(in, ones, bytes, ints, out, ones, bytes, ints, comm);
		EACH(i, n + 1)
			EQUAL(out[i], i == n || from[i] == MPI_PROC_NULL ? -1 : 100 * from[i] + (way < 2 ? 0 : sent[i]));
	}
}

static void grid(void)
{
	int dims[2] = {0, 0}, got[2], periods[2], at[2], from[4], n;
	MPI_Comm comm, row;

	MPI_Dims_create(size, 2, dims);
	MPI_Cart_map(WORLD, 2, dims, (int[]){0, 1}, &n);
	EQUAL(n, rank);
	MPI_Cart_create(WORLD, 2, dims, (int[]){0, 1}, 1, &row);
	MPI_Comm_dup(row, &comm);
	MPI_Topo_test(comm, &n);
	EQUAL(n, MPI_CART);
	MPI_Cart_get(comm, 2, got, periods, at);
	INTS(got, dims[0], dims[1]), INTS(periods, 0, 1), INTS(at, rank / dims[1], rank % dims[1]);
	MPI_Cart_coords(comm, size - 1, 2, got);
	INTS(got, dims[0] - 1, dims[1] - 1);
	MPI_Cart_rank(comm, (int[]){at[0], at[1] - dims[1]}, &n);
	EQUAL(n, rank);
	MPI_Cart_shift(comm, 0, 1, &from[0], &from[1]);
	MPI_Cart_shift(comm, 1, 1, &from[2], &from[3]);
	EQUAL(from[0], at[0] ? rank - dims[1] : MPI_PROC_NULL);
	neighbors(comm, 4, from, (int[]){1, 0, 3, 2});
	MPI_Cart_sub(comm, (int[]){1, 0}, &row);
	MPI_Cartdim_get(row, &got[0]);
	MPI_Comm_size(row, &got[1]);
	INTS(got, 1, dims[0]);

	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	CHECK(MPI_Cart_create(comm, 1, (int[]){size + 1}, periods, 0, &row) && row == MPI_COMM_NULL);
}

static void graphs(void)
{
	int index[MAX_RANKS], edges[2 * MAX_RANKS], got[2 * MAX_RANKS], weights[2], n, m, weighted;
	MPI_Comm comm;

	EACH(i, size) /* a ring, both ways */
		index[i] = 2 * i + 2, edges[2 * i] = (i + size - 1) % size, edges[2 * i + 1] = (i + 1) % size;
	MPI_Graph_map(WORLD, size, index, edges, &n);
	EQUAL(n, rank);
	MPI_Graph_create(WORLD, size, index, edges, 0, &comm);
	MPI_Graphdims_get(comm, &n, &m);
	MPI_Graph_get(comm, n, m, index, got);
	CHECK(n == size && m == 2 * size && memcmp(got, edges, m * sizeof *got) == 0);
	MPI_Graph_neighbors_count(comm, rank, &n);
	MPI_Graph_neighbors(comm, rank, n, got);
	INTS(got, previous, next);
	neighbors(comm, n, got, size > 2 ? (int[]){1, 0} : (int[]){0, 1});

	/* Rank 0 alone gives a ring that goes one way. */
	EACH(i, size)
		index[i] = i, got[i] = 1, edges[i] = (i + 1) % size;
	MPI_Dist_graph_create(WORLD, rank ? 0 : size, index, got, edges, rank ? MPI_WEIGHTS_EMPTY : index, MPI_INFO_NULL, 0, &comm);
	MPI_Dist_graph_neighbors_count(comm, &n, &m, &weighted);
	CHECK(n == 1 && m == 1 && weighted);
	MPI_Dist_graph_neighbors(comm, 1, &got[0], &weights[0], 1, &got[1], &weights[1]);
	INTS(got, previous, next), INTS(weights, previous, rank);
	neighbors(comm, 1, got, (int[]){0});

	/* Every rank sends to rank 0. */
	MPI_Dist_graph_create_adjacent(WORLD, rank ? 0 : size, index, MPI_UNWEIGHTED, 1, index, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
	neighbors(comm, rank ? 0 : size, index, (int[MAX_RANKS]){0});
}

int main(void)
{
	start();
	grid();
	graphs();
	return finish();
}
