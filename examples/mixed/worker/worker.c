/* Counts the primes in each range that rank 0, the Go program, hands out. */
#include <mpi.h>
#include <stdint.h>

enum { WORK, STOP };

static int is_prime(int64_t n)
{
	for (int64_t d = 2; d * d <= n; d++)
		if (n % d == 0)
			return 0;
	return n >= 2;
}

int main(int argc, char **argv)
{
	int64_t range[2], found = 0;
	MPI_Status status;

	MPI_Init(&argc, &argv);
	for (;;) {
		MPI_Sendrecv(&found, 1, MPI_INT64_T, 0, WORK, range, 2, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
		if (status.MPI_TAG == STOP)
			return MPI_Finalize();
		found = 0;
		for (int64_t n = range[0]; n < range[1]; n++)
			found += is_prime(n);
	}
}
