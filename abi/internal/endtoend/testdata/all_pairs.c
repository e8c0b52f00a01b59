/* Every rank sends to every other at once, before any two are connected. The argument, if any, limits open files. */
#include "check.h"
#include <sys/resource.h>

int main(int argc, char **argv)
{
	if (argc > 1)
		CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){atoi(argv[1]), atoi(argv[1])}) == 0);
	start();
	int got[size];
	MPI_Request requests[2 * size];
	EACH(peer, size) {
		MPI_Irecv(&got[peer], 1, MPI_INT, peer, 0, WORLD, &requests[peer]);
		MPI_Isend(&rank, 1, MPI_INT, peer, 0, WORLD, &requests[size + peer]);
	}
	MPI_Waitall(2 * size, requests, MPI_STATUSES_IGNORE);
	EACH(peer, size)
		EQUAL(got[peer], peer);
	return finish();
}
