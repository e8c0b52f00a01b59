/* A loop of the smallest alltoall. The argument is the number of calls. */
#include "check.h"

int main(int argc, char **argv)
{
	int out[MAX_RANKS], in[MAX_RANKS];

	start();
	for (int call = 0; call < atoi(argv[argc - 1]); call++) {
		for (int to = 0; to < size; to++)
			out[to] = call + rank * size + to;
		MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
		for (int from = 0; from < size; from++)
			EQUAL(in[from], call + from * size + rank);
	}
	return finish();
}
