/* Mistakes for valgrind to find, on two ranks. */
#include "check.h"

int main(void)
{
	int *few = calloc(10, sizeof *few), *unset = malloc(sizeof *unset), many[20] = {0};
	MPI_Request request;

	start();
	((volatile int *)few)[rank == 0 ? 10 : 0] = 1; /* @overflow */
	if (rank == 0 && *(volatile int *)unset == 42) /* @unset */
		puts("unlikely");
	if (rank == 0) {
		MPI_Send(few, 11, MPI_INT, 1, 0, WORLD); /* @send */
		MPI_Irecv(few, 10, MPI_INT, 1, 0, WORLD, &request);
		free(few);
		MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	} else {
		MPI_Recv(many, 20, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
		MPI_Send(many, 10, MPI_INT, 0, 0, WORLD);
	}
	return finish();
}
