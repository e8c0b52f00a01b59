/* The smallest job. */
#include "check.h"

int main(void)
{
	int total;

	start();
	MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, WORLD);
	EQUAL(total, size * (size - 1) / 2);
	return finish();
}
