/* Plants each way of waiting on 4 ranks, at a line marked "@name". For each it prints the true wait of every
 * rank, from the time of day, which hosts with shifted clocks still share. */
#include "check.h"
#include <time.h>

enum { RANKS = 4, DELAY = 400000, ROUNDS = 600, LONG = 1 << 20 };

static long long came[ROUNDS];
static int rounds;
static char in[LONG], out[LONG];

static void arrive(int late, int delay)
{
	struct timespec now;
	if (rank == late)
		usleep(delay);
	clock_gettime(CLOCK_REALTIME, &now);
	came[rounds++] = now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void tell(const char *name, int late)
{
	static long long all[RANKS][ROUNDS];
	long long waited = 0;

	MPI_Pcontrol(0);
	MPI_Allgather(came, ROUNDS, MPI_LONG_LONG, all, ROUNDS, MPI_LONG_LONG, WORLD);
	EACH(i, rounds) {
		int last = 1;
		EACH(r, RANKS) last &= all[late][i] >= all[r][i];
		waited += last * (all[late][i] - came[i]);
	}
	printf("%s %d %lld\n", name, rank, waited);
	rounds = 0;
	MPI_Barrier(WORLD);
	MPI_Pcontrol(1);
}

int main(void)
{
	MPI_Request request;
	MPI_Comm copy;
	MPI_Group all, pair;

	start();
	tell("start", 0);

	arrive(2, DELAY);
	if (rank == 2)
		MPI_Send(out, 8, MPI_BYTE, 1, 0, WORLD);
	if (rank == 1)
		MPI_Recv(in, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE); /* @recv */
	tell("recv", 2);

	arrive(0, DELAY);
	if (rank == 0)
		MPI_Send(out, LONG, MPI_BYTE, 3, 0, WORLD);
	if (rank == 3) {
		MPI_Irecv(in, LONG, MPI_BYTE, 0, 0, WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE); /* @wait */
	}
	tell("wait", 0);

	arrive(3, DELAY);
	if (rank == 1)
		MPI_Send(out, LONG, MPI_BYTE, 3, 0, WORLD); /* @send */
	if (rank == 3)
		MPI_Recv(in, LONG, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
	tell("send", 3);

	arrive(3, DELAY);
	MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, 1, WORLD); /* @reduce */
	tell("reduce", 3);

	arrive(2, DELAY);
	MPI_Bcast(in, 4, MPI_BYTE, 2, WORLD); /* @bcast */
	tell("bcast", 2);

	arrive(1, DELAY);
	MPI_Barrier(WORLD); /* @barrier */
	tell("barrier", 1);

	/* The world's ranks are reversed in it, and it is freed before the end. */
	MPI_Comm_split(WORLD, 0, -rank, &copy);
	arrive(0, DELAY);
	MPI_Alltoall(out, 4, MPI_BYTE, in, 4, MPI_BYTE, copy); /* @alltoall */
	MPI_Comm_free(&copy);
	tell("alltoall", 0);

	/* Two groups that one call makes have one context. */
	MPI_Comm_group(WORLD, &all);
	MPI_Group_incl(all, 2, (int[]){rank & 2, rank | 1}, &pair);
	MPI_Comm_create(WORLD, pair, &copy);
	if (rank == 3)
		usleep(DELAY * 3 / 2);
	arrive(1, DELAY);
	MPI_Barrier(copy); /* @pair */
	came[0] *= rank < 2;
	tell("pair", 1);

	/* More calls than the arrival log holds. */
	EACH(i, ROUNDS) {
		arrive(2, 3000);
		MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* @allreduce */
	}
	tell("allreduce", 2);
	return MPI_Finalize();
}
