/* What is particular to libmpi_mpifh.so.40: its sentinels, and handles that are pointers in C. */
#ifndef TUTTI_OPENMPI_H
#define TUTTI_OPENMPI_H

/* The common blocks, which libmpi.so.40 has. */
extern int mpi_fortran_bottom_, mpi_fortran_in_place_, mpi_fortran_errcodes_ignore_, mpi_fortran_unweighted_, mpi_fortran_weights_empty_;
extern char mpi_fortran_argv_null_, mpi_fortran_argvs_null_;
extern int mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;

#define ARGVS_NULL (&mpi_fortran_argvs_null_)
#define ARGV_NULL (&mpi_fortran_argv_null_)
#define ERRCODES_IGNORE (&mpi_fortran_errcodes_ignore_)

#define COMM_AT(p) MPI_Comm_of(*(int *)(p))
#define IN_C(name) PMPI_##name

static inline void *buffer_at(void *p) { return p == &mpi_fortran_bottom_ ? MPI_BOTTOM : p == &mpi_fortran_in_place_ ? MPI_IN_PLACE : p; }

static inline void *status_at(void *p) { return p == &mpi_fortran_status_ignore_ || p == &mpi_fortran_statuses_ignore_ ? MPI_STATUS_IGNORE : p; }

static inline int *weights_at(int *p)
{
	return p == &mpi_fortran_unweighted_ ? MPI_UNWEIGHTED : p == &mpi_fortran_weights_empty_ ? MPI_WEIGHTS_EMPTY : p;
}

/* Declares room for an array of C's handles, which is on the stack if it is short. */
enum { MAX_ON_STACK = 512 };
#define HANDLES(type, array, length)                                                                              \
	int array##_length = (length);                                                                            \
	TEMPORARY type *array##_long = array##_length > MAX_ON_STACK ? allocate(array##_length * sizeof(type)) : NULL; \
	type array##_short[MAX_ON_STACK], *array##_handles = array##_long ? array##_long : array##_short
#define EACH(array) for (int i = 0; i < array##_length; i++)

/* Defines what gfortran does for a module's derived type: its initial value, how to copy it, and the table of those. */
#define DERIVED_TYPE(module, name, type, hash)                                           \
	type __##module##_MOD___def_init_##name;                                         \
	void __##module##_MOD___copy_##name(const type *from, type *to) { *to = *from; } \
	struct type_table __##module##_MOD___vtab_##name = {hash, sizeof(type), NULL, &__##module##_MOD___def_init_##name, __##module##_MOD___copy_##name, NULL, NULL}

struct type_table {
	int hash;
	size_t size;
	const void *extends, *initial, *copy, *finalize, *deallocate;
};

/* openmpi.c: the lengths of a collective's arrays. Each is 0 for a communicator that the call will refuse. */
#pragma GCC visibility push(hidden)
int count_peers(MPI_Comm comm), count_sources(MPI_Comm comm), count_targets(MPI_Comm comm);
#pragma GCC visibility pop

#endif
