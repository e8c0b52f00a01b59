/* fork, system and a nested job. The argument is mpirun's path. */
#include "check.h"
#include <sys/wait.h>

static int status_of(pid_t child)
{
	int status;
	EQUAL(waitpid(child, &status, 0), child);
	CHECK(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void finalize(void) { MPI_Finalize(); }

#define ANSWERS(want, function, ...) (function(__VA_ARGS__, &got), EQUAL(got, want))

static void ask_local_things(MPI_Group group)
{
	char name[MPI_MAX_PROCESSOR_NAME];
	int got;

	ANSWERS(rank, MPI_Comm_rank, WORLD);
	ANSWERS(size, MPI_Comm_size, WORLD);
	ANSWERS(0, MPI_Comm_rank, MPI_COMM_SELF);
	ANSWERS(0, MPI_Comm_test_inter, WORLD);
	ANSWERS(rank, MPI_Group_rank, group);
	ANSWERS(size, MPI_Group_size, group);
	ANSWERS(8, MPI_Type_size, MPI_DOUBLE);
	ANSWERS(strlen(name), MPI_Get_processor_name, name);
	MPI_Query_thread(&got);
	EQUAL(got, MPI_THREAD_SINGLE);
	ANSWERS(14, MPI_Comm_get_name, WORLD, name);
	_exit(strcmp(name, "MPI_COMM_WORLD") != 0);
}

int main(int argc, char **argv)
{
	static char text[MPI_MAX_LIBRARY_VERSION_STRING];
	MPI_Group group;
	pid_t child;
	int flag;

	if (argc == 3) { /* the inner program, told the size of its world */
		start();
		EQUAL(size, atoi(argv[2]));
		MPI_Barrier(WORLD);
		return MPI_Finalize();
	}

	/* A child forked before MPI_Init may be the one that calls it. */
	MPI_Initialized(&flag);
	MPI_Get_version(&flag, &flag);
	MPI_Abi_get_version(&flag, &flag);
	MPI_Get_library_version(text, &flag);
	MPI_Get_processor_name(text, &flag);
	if ((child = fork()) != 0)
		return status_of(child);
	start();

	if ((child = fork()) == 0) {
		atexit(finalize);
		MPI_Initialized(&flag);
		exit(flag && MPI_Wtime() > 0 ? 0 : 1);
	}
	EQUAL(status_of(child), 0);
	MPI_Comm_group(WORLD, &group);
	if ((child = fork()) == 0)
		ask_local_things(group);
	EQUAL(status_of(child), 0);
	if ((child = fork()) == 0) {
		MPI_Barrier(WORLD); /* refused, rather than joining in as its parent */
		_exit(0);
	}
	EQUAL(status_of(child), MPI_ERR_OTHER);

	setenv("SELF", argv[0], 1);
	setenv("MPIRUN", argv[1], 1);
	EQUAL(WEXITSTATUS(system("exit 5")), 5);
	EQUAL(system("\"$SELF\" inner 1"), 0);
	EQUAL(system("\"$MPIRUN\" -n 3 \"$SELF\" inner 3"), 0);

	MPI_Allreduce(&rank, &flag, 1, MPI_INT, MPI_MAX, WORLD);
	EQUAL(flag, size - 1);
	return finish();
}
