/* Makes calls whose figures a test knows, on 2 ranks, and then ends as its argument says. */
#include "check.h"
#include <signal.h>

static char data[4096];

static void exchanges(int count)
{
	EACH(i, count) {
		MPI_Comm copy;
		MPI_Sendrecv_replace(data, 8, MPI_BYTE, next, i, previous, i, WORLD, MPI_STATUS_IGNORE);
		MPI_Barrier(WORLD);
		if (i % 100 == 0) {
			MPI_Comm_dup(WORLD, &copy);
			MPI_Barrier(copy);
			MPI_Comm_free(&copy);
		}
	}
}

int main(int argc, char **argv)
{
	start(); /* MPI_Init is in check.h */
	MPIX_Region_begin("<b>\033[2J\"steps\"");
	EACH(i, 100) {
		if (rank == 0)
			MPI_Send(data, 1000, MPI_BYTE, 1, 0, WORLD); /* @send */
	}
	MPI_Barrier(WORLD); /* @barrier */
	EACH(i, 100) {
		if (rank == 1)
			MPI_Recv(data, 1000, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE); /* @recv */
	}
	MPIX_Region_end("<b>\033[2J\"steps\"");
	EACH(i, 50) {
		MPI_Pcontrol(i >= 20);
		MPI_Allreduce(MPI_IN_PLACE, data, 4, MPI_INT, MPI_SUM, WORLD); /* @allreduce */
	}
	MPI_Barrier(WORLD);

	if (strcmp(argv[1], "long") == 0) {
		exchanges(60000);
		long before = status_kib("VmRSS");
		exchanges(60000);
		CHECK(status_kib("VmRSS") - before < 4096);
	} else if (strcmp(argv[1], "finish") != 0) {
		fputs("ready\n", stderr);
		if (rank == 1 || strcmp(argv[1], "hang") == 0)
			MPI_Recv(data, 1, MPI_BYTE, next, 0, WORLD, MPI_STATUS_IGNORE); /* @last */
		if (strcmp(argv[1], "abort") == 0)
			MPI_Abort(WORLD, 7);
		if (strcmp(argv[1], "crash") == 0)
			raise(SIGKILL);
		pause();
	}
	return finish();
}
