/* Fortran's procedures that have no counterpart in C. */
#include "convert.h"

#define EXPORT(routine, name) \
	ALIAS(routine, name);  \
	ALIAS(routine, name##_); \
	ALIAS(routine, name##__)

/* The predefined callbacks. MPI-1's take plain integers. */

static void copy_nothing(void *old, void *key, void *state, void *in, void *out, int *flag, int *ierror)
{
	*flag = 0, *ierror = MPI_SUCCESS;
}

static void copy_integer(void *old, void *key, void *state, int *in, int *out, int *flag, int *ierror)
{
	*out = *in, *flag = 1, *ierror = MPI_SUCCESS;
}

static void copy_address(void *old, void *key, void *state, MPI_Aint *in, MPI_Aint *out, int *flag, int *ierror)
{
	*out = *in, *flag = 1, *ierror = MPI_SUCCESS;
}

static void delete_nothing(void *object, void *key, void *value, void *state, int *ierror) { *ierror = MPI_SUCCESS; }

/* MPI_CONVERSION_FN_NULL is only an address, and MPI_F_SYNC_REG only has to be a call that the compiler cannot see
 * into. */
static void do_nothing(void) {}

#define CALLBACKS(prefix, copy)                      \
	EXPORT(copy_nothing, prefix##_null_copy_fn); \
	EXPORT(copy, prefix##_dup_fn);               \
	EXPORT(delete_nothing, prefix##_null_delete_fn)

CALLBACKS(mpi, copy_integer);
CALLBACKS(mpi_comm, copy_address);
CALLBACKS(mpi_type, copy_address);
CALLBACKS(mpi_win, copy_address);
EXPORT(do_nothing, mpi_conversion_fn_null);
EXPORT(do_nothing, mpi_conversion_fn_null_c);
EXPORT(do_nothing, mpi_f_sync_reg);

#ifdef OPEN_MPI /* its mpi_f08 has names of its own for these */
CALLBACKS(__mpi_f08_callbacks_MOD_mpi_comm, copy_address);
CALLBACKS(__mpi_f08_callbacks_MOD_mpi_type, copy_address);
CALLBACKS(__mpi_f08_callbacks_MOD_mpi_win, copy_address);
ALIAS(do_nothing, __mpi_f08_callbacks_MOD_mpi_conversion_fn_null);
ALIAS(do_nothing, mpi_f_sync_reg_f08_);
ALIAS(do_nothing, pmpi_f_sync_reg_f08_);
ALIAS(do_nothing, pmpi_f_sync_reg_);
#define F08_CONVERSION_FN_NULL __mpi_f08_callbacks_MOD_mpi_conversion_fn_null
#else
#define F08_CONVERSION_FN_NULL mpi_conversion_fn_null_c_
#endif

/* Each spelling of MPI_CONVERSION_FN_NULL may have an address of its own in the program. */
void *conversion_at(void *procedure)
{
	void (*const nulls[])(void) = {mpi_conversion_fn_null, mpi_conversion_fn_null_, mpi_conversion_fn_null__, F08_CONVERSION_FN_NULL};

	for (size_t i = 0; i < sizeof nulls / sizeof *nulls; i++)
		if (procedure == (void *)nulls[i])
			return NULL;
	return procedure;
}

/* MPI_SIZEOF. */
void tutti_sizeof_(const struct array *x, int *size, int *ierror)
{
	*size = x->element_bytes;
	if (ierror)
		*ierror = MPI_SUCCESS;
}
