/* Prints the time of an 8-byte MPI_Allreduce in a loop, in nanoseconds. */
#include "check.h"

enum { CALLS = 500000 };

int main(void)
{
	double value = 1, sum;

	start();
	MPI_Barrier(WORLD);
	double before = MPI_Wtime();
	EACH(i, CALLS) MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
	EQUAL(sum, size);
	if (rank == 0)
		printf("%g\n", (MPI_Wtime() - before) * 1e9 / CALLS);
	return MPI_Finalize();
}
