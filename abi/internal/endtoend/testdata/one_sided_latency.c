/* Prints the nanoseconds that an access of 8 bytes and its flush take, as the best of several rounds. */
#include "windows.h"

static int rounds;

static void measure(struct window *w)
{
	long one = 1, old;

	for (int fetch = 0; fetch < 2 && rank == 0; fetch++) {
		double best = 1e9;
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, w->win);
		for (int try = 0; try < 9; try++) {
			double took = -MPI_Wtime();
			for (int i = 0; i < rounds; i++) {
				if (fetch)
					MPI_Fetch_and_op(&one, &old, MPI_LONG, 1, AT(w, 1, 0), MPI_SUM, w->win);
				else
					MPI_Put(&one, 1, MPI_LONG, 1, AT(w, 1, 0), 1, MPI_LONG, w->win);
				MPI_Win_flush(1, w->win);
			}
			if ((took += MPI_Wtime()) < best)
				best = took;
		}
		MPI_Win_unlock(1, w->win);
		printf("%s-%s %.1f\n", fetch ? "fetch" : "put",
		       w->flavor == MPI_WIN_FLAVOR_CREATE     ? "create"
		       : w->flavor == MPI_WIN_FLAVOR_ALLOCATE ? "allocate"
		       : w->flavor == MPI_WIN_FLAVOR_DYNAMIC  ? "dynamic"
							      : "shared",
		       best / rounds * 1e9);
	}
	MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
	rounds = atoi(argv[1]);
	start();
	on_every_kind(measure, 2);
	return MPI_Finalize();
}
