// An exception from a reduction operator cannot pass through the call.
#include <mpi.h>

static void combine(void *, void *, int *, MPI_Datatype *) { throw 1; }

int main()
{
	MPI_Op op;
	int in = 0, inout = 0;

	MPI_Init(nullptr, nullptr);
	MPI_Op_create(combine, 1, &op);
	try {
		MPI_Reduce_local(&in, &inout, 1, MPI_INT, op);
	} catch (int) {
	}
	return 0;
}
