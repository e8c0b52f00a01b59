/* The launcher's part in fault tolerance. The arguments are a case, and the rank that dies in it, or -1 for all. */
#include "ft_cases.h"

static void finalize(void) { MPI_Finalize(); }

static void die(void)
{
	if (is("atexit")) {
		atexit(finalize);
		exit(3);
	}
	if (is("exit"))
		exit(0);
	if (is("abort-self"))
		MPI_Abort(MPI_COMM_SELF, 5);
	if (is("abort"))
		MPI_Abort(WORLD, 5);
	if (is("crash"))
		*(volatile int *)8 = 0; /* @crash */
	if (is("wrapper")) {
		kill(getppid(), SIGKILL);
		pause();
	}
	raise(SIGKILL);
}

/* Two ranks are spawned on a third host. The test cuts that off from the second, and all go on without the spawned ones. */
static int across_a_cut(char **argv)
{
	MPI_Comm other, merged;
	MPI_Info info;

	MPI_Comm_get_parent(&other);
	int spawned = other != MPI_COMM_NULL, survivors = size;
	MPI_Info_create(&info);
	MPI_Info_set(info, "host", "n3");
	if (!spawned)
		EQUAL(MPI_Comm_spawn(argv[0], argv + 1, 2, info, 0, WORLD, &other, MPI_ERRCODES_IGNORE), MPI_SUCCESS);
	MPI_Intercomm_merge(other, spawned, &merged);
	MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN);
	MPIX_Comm_agree(merged, &(int){1});
	printf("ready\n");
	size += 2;
	shrink_to(merged, survivors);
	return finish();
}

/* The ranks spawn two more. It returns whether this is one of those. */
static int spawn(char **argv)
{
	MPI_Comm other;

	MPI_Comm_get_parent(&other);
	int spawned = other != MPI_COMM_NULL;
	if (!spawned)
		EQUAL(MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE), MPI_SUCCESS);
	MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
	MPI_Comm_disconnect(&other); /* it fails if the other job has lost a rank already */
	MPIX_Comm_agree(WORLD, &(int){1});
	return spawned;
}

int main(int argc, char **argv)
{
	int victim = atoi(argv[2]), word = 0;

	name = argv[1];
	start();
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	if (is("cut"))
		return across_a_cut(argv);
	if (is("spawn") && spawn(argv))
		victim = 0;
	if (is("stuck") || is("host")) { /* make every connection */
		int out[MAX_RANKS] = {0}, in[MAX_RANKS];
		MPI_Alltoall(out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
	}
	if (is("host")) { /* the test takes so many ranks away */
		printf("ready\n");
		shrink_to(WORLD, size - victim);
		return finish();
	}
	if (rank == victim || victim < 0)
		die();

	MPI_Comm survivors = shrink_to(WORLD, size - 1);
	if (is("stuck") && rank == size - 1)
		MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 7, survivors, MPI_STATUS_IGNORE); /* @receive */
	if (is("stuck"))
		MPIX_Comm_agree(survivors, &word); /* @agree */
	finish();
	return is("status") ? 7 : 0;
}
