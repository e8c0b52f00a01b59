/* Long messages between two ranks, by the rendezvous protocol through the ring and by CMA. Halfway, the kernel
 * starts to refuse the system call that the argument names. */
#include "check.h"
#include "deny.h"

enum { ROUNDS = 240, MOST = 1 << 19 };

int main(int argc, char **argv)
{
	static long out[MOST], in[MOST + 1];

	start();
	srand(1);
	for (long round = 0; round < ROUNDS; round++) {
		int n = MOST / 16 + rand() % (MOST - MOST / 16), way = rand() % 3, pause = rand() % 4 ? 0 : rand() % 500;
		MPI_Request request;

		if (round == ROUNDS / 2 && argc > 1)
			deny(strcmp(argv[1], "read") ? SYS_process_vm_writev : SYS_process_vm_readv);
		for (int i = 0; i < n; i++)
			out[i] = round << 32 | i << 1 | rank;
		memset(in, 0xff, sizeof in);
		if (way == 0) {
			MPI_Sendrecv(out, n, MPI_LONG, next, 0, in, MOST, MPI_LONG, previous, 0, WORLD, MPI_STATUS_IGNORE);
		} else if (round % 2 == rank) {
			MPI_Isend(out, n, MPI_LONG, next, 0, WORLD, &request);
			if (pause)
				usleep(pause);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
			memset(out, 0, sizeof out); /* nobody may still be reading it */
			continue;
		} else {
			MPI_Recv(in, MOST, MPI_LONG, previous, 0, WORLD, MPI_STATUS_IGNORE);
		}
		EQUAL(in[n], -1);
		for (int i = n - 1; i >= 0; i--)
			EQUAL(in[i], round << 32 | i << 1 | previous);
	}

	/* MPI_Finalize completes transfers that the program has freed. */
	MPI_Request requests[2];
	for (int i = 0; i < MOST; i++)
		out[i] = i;
	MPI_Irecv(in, MOST, MPI_LONG, previous, 0, WORLD, &requests[0]);
	MPI_Isend(out, MOST, MPI_LONG, next, 0, WORLD, &requests[1]);
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
	finish();
	CHECK(memcmp(in, out, sizeof out) == 0);
	return 0;
}
