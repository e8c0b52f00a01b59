/* Ranks that are stopped, finished or in another floating-point mode must not be taken for failed. The argument names the case. */
#include "check.h"
#include <fenv.h>
#include <signal.h>

static MPI_Session session;
static MPI_Comm comm;

static void open_session(const char *label)
{
	MPI_Group group;
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, label, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Group_free(&group);
	MPI_Comm_rank(comm, &rank);
}

static void close_session(void)
{
	MPI_Comm_free(&comm);
	MPI_Session_finalize(&session);
}

/* Rank 2 is stopped, as by a debugger, while rank 1 sends to it and finalizes. */
static void send_to_stopped(int messages)
{
	static char data[8192];
	pid_t self = getpid();

	if (rank == 2 && fork() == 0) {
		sleep(3);
		_exit(kill(self, SIGCONT));
	}
	if (rank == 2)
		raise(SIGSTOP);
	usleep(200000);
	for (int i = 0; i < messages && rank > 0; i++) {
		if (rank == 1) {
			data[0] = i;
			MPI_Send(data, sizeof data, MPI_BYTE, 2, 0, comm);
		} else {
			MPI_Recv(data, sizeof data, MPI_BYTE, 1, 0, comm, MPI_STATUS_IGNORE);
			EQUAL(data[0], (char)i);
		}
	}
}

int main(int argc, char **argv)
{
	const char *name = argv[argc - 1];

	open_session("first");
	if (strcmp(name, "stopped") == 0) {
		send_to_stopped(1);
	} else if (strcmp(name, "second-session") == 0) {
		MPI_Barrier(comm);
		close_session();
		open_session("second");
		send_to_stopped(480);
	} else if (strcmp(name, "finished") == 0) {
		MPI_Barrier(comm);
		sleep(rank > 0 ? 3 : 0);
	} else {
		double term = rank == 0 ? 1 : 1e-30, sum;
		MPI_Request request;
		MPI_Barrier(comm);
		fesetround(FE_UPWARD);
		usleep(rank == 0 ? 0 : 20000);
		MPI_Iallreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &request);
		usleep(rank == 0 ? 200000 : 0);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK(sum > 1);
	}
	close_session();
	sleep(strcmp(name, "finished") == 0 && rank == 0 ? 3 : 0);
	printf("ok %d\n", rank);
}
