/* The constants of mpi.h that are symbols rather than numbers. */
#include "front.h"

static int unweighted, weights_empty;
static MPI_Fint f_status[MPI_F_STATUS_SIZE], f_statuses[MPI_F_STATUS_SIZE];

struct shared shared = {SHARED_DEFAULTS, .last_code = MPI_ERR_LASTCODE, .unweighted = &unweighted, .weights_empty = &weights_empty};

/* Beyond mpi.h: mpi_f08's own sentinels, and gfortran's logicals under MPICH's names. */
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
int MPIR_fortran_false = 0, MPIR_fortran_true = 1;

int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;
MPI_T_pvar_handle const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)1;
MPI_Fint *MPI_F_STATUS_IGNORE = f_status;
MPI_Fint *MPI_F_STATUSES_IGNORE = f_statuses;
MPI_F08_status *MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status *MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

int MPIR_Dup_fn(MPI_Comm old, int keyval, void *extra_state, void *value, void *copy, int *flag)
{
	(void)old, (void)keyval, (void)extra_state;
	*(void **)copy = value;
	*flag = 1;
	return MPI_SUCCESS;
}
