/* Ranks that save their work when they are signalled. Each says "ok" if it could, and got the signal once. */
#include "check.h"
#include <signal.h>
#include <stdbool.h>
#include <time.h>

static volatile sig_atomic_t signals;
static const char *how;

static bool is(const char *name) { return strcmp(how, name) == 0; }
static void count(int signal) { signals++; }

static void spend(int milliseconds)
{
	struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
	while (nanosleep(&left, &left) != 0)
		continue;
}

static void finalize(void) { MPI_Finalize(); }

static void save_and_exit(int signal)
{
	int own;

	MPI_Comm_rank(WORLD, &own);
	MPI_Query_thread(&(int){0});
	spend(own == 0 ? 300 : 3500);
	printf("ok %d\n", own);
	exit(0);
}

/* The signal comes while a call that is not direct waits. */
static void exit_in_handler(void)
{
	atexit(finalize);
	signal(SIGTERM, save_and_exit);
	MPI_Mprobe(MPI_ANY_SOURCE, 0, WORLD, &(MPI_Message){0}, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1};
	MPI_Comm all = WORLD, others;

	how = argv[1];
	start();
	if (is("exit_in_handler"))
		exit_in_handler();
	MPI_Comm_get_parent(&others);
	if (is("spawn")) {
		bool child = others != MPI_COMM_NULL;
		if (!child)
			MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, WORLD, &others, MPI_ERRCODES_IGNORE);
		MPI_Intercomm_merge(others, child, &all);
		MPI_Comm_rank(all, &rank);
		MPI_Comm_size(all, &size);
	}
	bool ignoring = is("one_handler") && rank != 0;
	EACH(i, 4) signal(handled[i], ignoring ? SIG_IGN : count);
	MPI_Barrier(all);
	fputs("ready\n", stderr);
	if (is("stuck"))
		MPI_Recv(NULL, 0, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
	for (int stop = 0; !stop; spend(10))
		MPI_Allreduce((int[]){signals}, &stop, 1, MPI_INT, MPI_MAX, all);

	/* That is longer than ranks have after a failure, and than they take to give up on a peer. */
	spend(is("early_exit") && rank == 0 ? 300 : 3500);
	EQUAL(signals, !ignoring);
	if (!is("early_exit")) {
		int words[2 * size]; /* some pairs connect only now */
		MPI_Alltoall(memset(words, 0, sizeof words), 1, MPI_INT, words + size, 1, MPI_INT, all);
		MPI_Finalize();
	}
	printf("ok %d\n", rank);
	return 0;
}
