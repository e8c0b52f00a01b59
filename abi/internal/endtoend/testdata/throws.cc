// mpi.h serves C++, whose error handlers throw.
#include <mpi.h>

#include <cstdio>

static void raise(MPI_Comm *, int *code, ...) { throw *code; }

int main()
{
	MPI_Errhandler handler;
	int rank, errorclass = 0;

	MPI_Init(nullptr, nullptr);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_create_errhandler(raise, &handler);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
	try {
		MPI_Send(&rank, 1, MPI_INT, 4321, 0, MPI_COMM_WORLD);
	} catch (int code) {
		MPI_Error_class(code, &errorclass);
	}
	MPI_Finalize();
	std::printf("ok %d\n", rank);
	return errorclass != MPI_ERR_RANK;
}
