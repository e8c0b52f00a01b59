/* Over a network, transfers advance while no rank makes a call. Each rank watches its own buffer,
 * which the standard forbids, but is the only way to see that. A failure is a hang. */
#include "check.h"

enum { BYTES = 24 << 20, BURST = 50 };

static void watch(volatile char *byte, int want)
{
	while (*byte != want)
		usleep(200);
}

/* The ranks are on one machine, and tell each other through a folder what they have seen. */
static void signal_by_file(const char *folder, const char *name)
{
	char path[4096];
	for (int peer = -1; peer < size; peer++) {
		snprintf(path, sizeof path, "%s/%s-%d", folder, name, peer < 0 ? rank : peer);
		if (peer < 0)
			fclose(fopen(path, "w"));
		while (access(path, F_OK) != 0)
			usleep(200);
	}
}

int main(int argc, char **argv)
{
	char *out = malloc(BYTES), *in = calloc(BYTES, 1), *folder = argv[argc - 1];
	MPI_Request requests[2];

	start();
	memset(out, 1 + rank, BYTES);
	MPI_Irecv(in, BYTES, MPI_BYTE, previous, 0, WORLD, &requests[0]);
	MPI_Isend(out, BYTES, MPI_BYTE, next, 0, WORLD, &requests[1]);
	watch(in + BYTES - 1, 1 + previous);
	signal_by_file(folder, "transfer");
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

	/* Several rounds, each with a reduction. */
	memset(in, 0, BYTES);
	MPI_Iallreduce(out, in, BYTES, MPI_SIGNED_CHAR, MPI_SUM, WORLD, requests);
	watch(in, size * (size + 1) / 2);
	watch(in + BYTES - 1, size * (size + 1) / 2);
	signal_by_file(folder, "collective");
	MPI_Wait(requests, MPI_STATUS_IGNORE);

	/* The end of a burst is held back for others to join it, and none comes. */
	for (int i = 0, got; i < BURST; i++) {
		if (rank == 0) {
			MPI_Send(&i, 1, MPI_INT, 1, 1, WORLD);
		} else if (rank == 1) {
			MPI_Recv(&got, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
			EQUAL(got, i);
		}
	}
	signal_by_file(folder, "burst");
	return finish();
}
