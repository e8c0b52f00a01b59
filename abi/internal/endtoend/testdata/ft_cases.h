/* Shared by the programs whose first argument names a case of fault tolerance. */
#include "check.h"

#include <signal.h>

static const char *name;

static int is(const char *text) { return strcmp(name, text) == 0; }

static int class_of(int code)
{
	MPI_Error_class(code, &code);
	return code;
}

/* Returns a communicator of the survivors, once they are so many. */
static MPI_Comm shrink_to(MPI_Comm comm, int survivors)
{
	for (int now = size; now > survivors; MPI_Comm_size(comm, &now)) {
		int code;
		while ((code = MPI_Barrier(comm)) == MPI_SUCCESS)
			usleep(1000);
		CHECK(class_of(code) == MPIX_ERR_PROC_FAILED || class_of(code) == MPIX_ERR_REVOKED);
		MPIX_Comm_revoke(comm);
		EQUAL(MPIX_Comm_shrink(comm, &comm), MPI_SUCCESS);
	}
	int sum = 1;
	EQUAL(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
	EQUAL(sum, survivors);
	return comm;
}
