/* A profiling tool sees the program's calls, and none of the library's own. */
#include "check.h"

static int sends, barriers;

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	sends++;
	return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Barrier(MPI_Comm comm)
{
	barriers++;
	return PMPI_Barrier(comm);
}

int main(void)
{
	MPI_Request request;
	int got;

	start();
	PMPI_Irecv(&got, 1, MPI_INT, previous, 0, WORLD, &request);
	MPI_Send(&rank, 1, MPI_INT, next, 0, WORLD);
	PMPI_Wait(&request, MPI_STATUS_IGNORE);
	EQUAL(got, previous);
	MPI_Bcast(&got, 1, MPI_INT, 0, WORLD);
	MPI_Barrier(WORLD);
	finish();
	CHECK(sends == 1 && barriers == 1);
	return 0;
}
