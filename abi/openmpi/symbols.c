/* What Open MPI's header and Fortran bindings make a program import, beyond the tables of functions and constants. */
#include "convert.h"

#pragma GCC visibility push(default)

/* Datatypes that Tutti does not have. A call that is given one fails with MPI_ERR_TYPE. */
OBJECT(ompi_mpi_2cplex, 512);
OBJECT(ompi_mpi_2dblcplex, 512);
OBJECT(ompi_mpi_ldblcplex, 512);
OBJECT(ompi_mpi_c_short_float_complex, 512);
OBJECT(ompi_mpi_cxx_sfltcplex, 512);

/* Fortran's common blocks, each of which holds one sentinel. */
#define COMMON __attribute__((aligned(16)))
COMMON int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_errcodes_ignore_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_;
COMMON char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
/* Open MPI 4 gives these two only 8 bytes, and the loader warns if a program's copy is smaller than the library's. */
COMMON int mpi_fortran_status_ignore_[2], mpi_fortran_statuses_ignore_[2];

MPI_Fint *MPI_F_STATUS_IGNORE = mpi_fortran_status_ignore_, *MPI_F_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;
MPI_F08_status *MPI_F08_STATUS_IGNORE = (void *)mpi_fortran_status_ignore_, *MPI_F08_STATUSES_IGNORE = (void *)mpi_fortran_statuses_ignore_;

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define CALLBACKS(prefix, Handle)                                                                           \
	int prefix##_NULL_COPY_FN(Handle old, int keyval, void *state, void *value, void *copy, int *flag) \
	{                                                                                                   \
		*flag = 0;                                                                                  \
		return MPI_SUCCESS;                                                                         \
	}                                                                                                   \
	int prefix##_DUP_FN(Handle old, int keyval, void *state, void *value, void *copy, int *flag)       \
	{                                                                                                   \
		*(void **)copy = value, *flag = 1;                                                          \
		return MPI_SUCCESS;                                                                         \
	}                                                                                                   \
	int prefix##_NULL_DELETE_FN(Handle object, int keyval, void *value, void *state) { return MPI_SUCCESS; }

CALLBACKS(OMPI_C_MPI, MPI_Comm)
CALLBACKS(OMPI_C_MPI_COMM, MPI_Comm)
CALLBACKS(OMPI_C_MPI_TYPE, MPI_Datatype)
CALLBACKS(OMPI_C_MPI_WIN, MPI_Win)

/* Extensions. A session takes no hints after it has started. */
int PMPI_Session_set_info(MPI_Session session, MPI_Info info) { return MPI_SUCCESS; }
WEAK_ALIAS(MPI_Session_set_info);
int MPIX_Query_rocm_support(void) { return 0; }
int OMPI_Affinity_str(int format, char *bound, char *current, char *exists) { return MPI_ERR_UNSUPPORTED_OPERATION; }
