/* MPI without MPI_Init. */
#include "check.h"

static MPI_Session seen;
static int seen_code;

static void record(MPI_Session *session, int *code, ...)
{
	seen = *session;
	seen_code = *code;
}

int main(void)
{
	char name[MPI_MAX_PSET_NAME_LEN];
	MPI_Errhandler handler, got;
	MPI_Session session, second;
	MPI_Group group;
	MPI_Comm comm;
	int n, found = 0;

	MPI_Session_create_errhandler(record, &handler);
	MPI_Session_init(MPI_INFO_NULL, handler, &session);
	MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &second);
	MPI_Session_finalize(&second);
	MPI_Initialized(&n);
	EQUAL(n, 0);
	MPI_Session_get_errhandler(session, &got);
	EQUAL(got, handler);
	MPI_Errhandler_free(&got);
	MPI_Errhandler_free(&handler);
	EQUAL(MPI_Session_call_errhandler(session, MPI_ERR_OTHER), MPI_SUCCESS);
	CHECK(seen == session && seen_code == MPI_ERR_OTHER);
	n = MPI_Group_from_session_pset(session, "mpi://nowhere", &group);
	CHECK(n != MPI_SUCCESS && n == seen_code);
	MPI_Session_set_errhandler(session, MPI_ERRORS_ARE_FATAL);

	MPI_Session_get_num_psets(session, MPI_INFO_NULL, &n);
	for (int i = 0; i < n; i++) {
		int length = 0;
		MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, NULL);
		MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, &length, name);
		EQUAL(length, strlen(name) + 1);
		found += strcmp(name, "mpi://WORLD") == 0 || strcmp(name, "mpi://SELF") == 0;
	}
	EQUAL(found, 2);

	MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
	MPI_Comm_create_from_group(group, "everyone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
	MPI_Group_free(&group);
	MPI_Comm_rank(comm, &rank);
	MPI_Comm_size(comm, &size);
	MPI_Allreduce(&rank, &n, 1, MPI_INT, MPI_SUM, comm);
	EQUAL(n, size * (size - 1) / 2);
	if (rank == 1) /* the others need not wait for it */
		usleep(100000);
	MPI_Comm_free(&comm);
	MPI_Session_finalize(&session);
	EQUAL(session, MPI_SESSION_NULL);
	printf("ok %d\n", rank);
	return 0;
}
