/* The first and the last rank talk for the first time in a session that starts after one has finalized.
 * With an argument, rank 0 ends its first session only when most others have exited. */
#include "check.h"

int main(int argc, char **argv)
{
	MPI_Session session;
	MPI_Group all, ends;
	MPI_Comm comm;

	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
	MPI_Group_rank(all, &rank);
	MPI_Group_free(&all);
	if (argc > 1 && rank == 0)
		sleep(1);
	MPI_Session_finalize(&session);
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
	MPI_Group_rank(all, &rank), MPI_Group_size(all, &size);
	if (rank == 0 || rank == size - 1) {
		MPI_Group_incl(all, 2, (int[]){0, size - 1}, &ends);
		MPI_Comm_create_from_group(ends, "ends", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
		MPI_Barrier(comm);
		MPI_Comm_free(&comm);
	}
	MPI_Session_finalize(&session);
	printf("ok %d\n", rank);
}
