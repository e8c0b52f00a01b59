#include <mpi.h>

/* C sees an attribute of Fortran's by its address, and sets one that Fortran sees by its value. */
int in_c(MPI_Fint comm, int key, MPI_Fint *ignore)
{
	MPI_Aint *value;
	int flag;

	MPI_Comm_get_attr(MPI_Comm_f2c(comm), key, &value, &flag);
	flag = flag && *value == (1L << 40) + 5 && ignore == MPI_F_STATUS_IGNORE;
	MPI_Comm_set_attr(MPI_Comm_f2c(comm), key, (void *)99);
	return flag;
}
