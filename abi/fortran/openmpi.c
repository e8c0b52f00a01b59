/* The lengths of the arrays of datatypes that libmpi_mpifh.so.40 converts. */
#include "convert.h"

int count_peers(MPI_Comm comm)
{
	int inter, count = 0;

	if (comm != MPI_COMM_NULL && PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS)
		(inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &count);
	return count;
}

static int count_neighbors(MPI_Comm comm, bool targets)
{
	int topology, rank, weighted, count[2] = {0, 0};

	if (comm == MPI_COMM_NULL || PMPI_Topo_test(comm, &topology) != MPI_SUCCESS)
		return 0;
	switch (topology) {
	case MPI_CART:
		PMPI_Cartdim_get(comm, count);
		return 2 * *count;
	case MPI_GRAPH:
		PMPI_Comm_rank(comm, &rank);
		PMPI_Graph_neighbors_count(comm, rank, count);
		return *count;
	case MPI_DIST_GRAPH:
		PMPI_Dist_graph_neighbors_count(comm, &count[0], &count[1], &weighted);
	}
	return count[targets];
}

int count_sources(MPI_Comm comm) { return count_neighbors(comm, false); }
int count_targets(MPI_Comm comm) { return count_neighbors(comm, true); }
