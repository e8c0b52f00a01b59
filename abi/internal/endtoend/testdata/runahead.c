/* One rank is slow in a loop of each rooted collective. The others run ahead, but memory stays flat.
 * The argument is the number of calls. */
#include "check.h"

/* The standard lets a collective synchronise, but programs count on a root that does not wait. */
static void root_goes_first(void)
{
	for (int i = 0, token; i < 2000; i++) {
		if (rank == 1)
			MPI_Recv(&token, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
		token = rank == 0 ? i : -1;
		MPI_Bcast(&token, 1, MPI_INT, 0, WORLD);
		EQUAL(token, i);
		if (rank == 0)
			MPI_Send(&token, 1, MPI_INT, 1, 0, WORLD);
	}
}

int main(int argc, char **argv)
{
	enum { N = 32 };
	static long out[N * MAX_RANKS], in[N * MAX_RANKS];

	start();
	root_goes_first();
	long before = status_kib("VmHWM");
	for (int kind = 0; kind < 4; kind++) {
		for (long i = 0, calls = atol(argv[argc - 1]); i < calls; i++) {
			if (rank == (kind < 2 ? 0 : size - 1) && i % (calls / 20) == 0)
				usleep(10000);
			in[0] = out[0] = out[(size - 1) * N] = i;
			if (kind == 0)
				MPI_Reduce(out, in, N, MPI_LONG, MPI_SUM, 0, WORLD);
			else if (kind == 1)
				MPI_Gather(out, N, MPI_LONG, in, N, MPI_LONG, 0, WORLD);
			else if (kind == 2)
				MPI_Bcast(in, N, MPI_LONG, 0, WORLD);
			else
				MPI_Scatter(out, N, MPI_LONG, in, N, MPI_LONG, 0, WORLD);
			if (rank == (kind < 2 ? 0 : size - 1))
				EQUAL(in[kind == 1 ? (size - 1) * N : 0], kind == 0 ? i * size : i);
		}
	}
	EQUAL((status_kib("VmHWM") - before) / (12 << 10), 0);
	return finish();
}
