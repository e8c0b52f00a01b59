/* Prints the one-way time of 8 bytes between ranks 0 and 1, in nanoseconds, as
 * pingpong/main.go does. Any other ranks wait. With an argument, that of an allreduce on 2 ranks instead. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 21, TRIPS = 20000 };

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

int main(int argc, char **argv)
{
	double times[BATCHES] = {0};
	int64_t value = 0, sum;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int batch = 0; batch < BATCHES && rank < 2; batch++) {
		double start = MPI_Wtime();
		for (int turn = 0; turn < 2 * TRIPS; turn++)
			if (argc > 1)
				MPI_Allreduce(&value, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
			else if (turn % 2 == rank)
				MPI_Send(&value, 1, MPI_INT64_T, 1 - rank, 0, MPI_COMM_WORLD);
			else
				MPI_Recv(&value, 1, MPI_INT64_T, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		times[batch] = (MPI_Wtime() - start) * 1e9 / (2 * TRIPS);
	}
	qsort(times, BATCHES, sizeof *times, ascending);
	if (rank == 0)
		printf("%g\n", times[BATCHES / 2]);
	return MPI_Finalize();
}
