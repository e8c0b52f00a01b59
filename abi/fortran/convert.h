/* libmpifort.so.12 turns gfortran's arguments into C's, and calls libmpi.so.12.
 * Its routines are generated. This is what they use. */
#ifndef TUTTI_CONVERT_H
#define TUTTI_CONVERT_H

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

/* The common blocks that hold the sentinels, laid out as MPICH's. */
extern struct priv1 {
	int bottom, in_place, status_ignore[MPI_F_STATUS_SIZE];
} mpipriv1_;
extern struct priv2 {
	int statuses_ignore[MPI_F_STATUS_SIZE], errcodes_ignore;
} mpipriv2_;
extern char mpiprivc_[2]; /* no lists of arguments; no arguments */
extern int mpifcmb5_, mpifcmb9_, mpifcmba_; /* unweighted, empty weights, automatic buffer */

/* Makes a call of libmpi that counts as made where the program called this routine. */
extern __thread __attribute__((tls_model("initial-exec"))) void *tutti_fortran_caller;
#define FOR_CALLER(call)                                            \
	({                                                          \
		tutti_fortran_caller = __builtin_return_address(0); \
		int code_ = (call);                                 \
		tutti_fortran_caller = NULL;                        \
		code_;                                              \
	})

/* Another name for a routine, which a profiling tool may take over. */
#define ALSO(routine, name) extern __typeof__(routine) name __attribute__((weak, alias(#routine)))

static inline void *buffer_at(void *p)
{
	if (p == &mpipriv1_.bottom)
		return MPI_BOTTOM;
	if (p == &mpipriv1_.in_place)
		return MPI_IN_PLACE;
	return p == &mpifcmba_ ? MPI_BUFFER_AUTOMATIC : p;
}

static inline void *status_at(void *p)
{
	if (p == mpipriv1_.status_ignore || p == mpipriv2_.statuses_ignore || p == MPI_F08_STATUS_IGNORE || p == MPI_F08_STATUSES_IGNORE)
		return MPI_STATUS_IGNORE;
	return p;
}

static inline int *weights_at(int *p)
{
	return p == &mpifcmb5_ ? MPI_UNWEIGHTED : p == &mpifcmb9_ ? MPI_WEIGHTS_EMPTY : p;
}

/* How gfortran, since version 8, passes an array of any rank. */
struct array {
	void *first;
	size_t offset, element_bytes;
	int version;
	signed char rank, type;
	short attribute;
	ptrdiff_t span; /* the bytes in a stride of 1 */
	struct {
		ptrdiff_t stride, lower, upper;
	} dims[];
};

/* And how it passes one to a bind(c) routine: its CFI_cdesc_t. */
struct c_array {
	void *first;
	size_t element_bytes;
	int version;
	signed char rank, attribute;
	short type;
	struct {
		ptrdiff_t lower, extent, stride_bytes;
	} dims[];
};

static inline void *first_of(const void *either_array) { return *(void *const *)either_array; }

#pragma GCC visibility push(hidden)

/* Frees a pointer when it goes out of scope. */
#define TEMPORARY __attribute__((cleanup(free_temporary)))
static inline void free_temporary(void *variable) { free(*(void **)variable); }

/* A section with gaps is copied for the call, and for its request if it makes one. Any other gives NULL. */
void *copy_section(const struct array *a, bool written);
void *copy_c_section(const struct c_array *a, bool written);
void return_section(void *copy, const MPI_Request *request);

void *conversion_at(void *procedure); /* NULL for MPI_CONVERSION_FN_NULL */
char *terminated(const char *text, size_t length, bool trim_start);
void pad(char *to, size_t length, const char *text);
void *allocate(size_t bytes);
MPI_Aint *widened(const int *numbers, int n);
void count_from_one(int *indices, int n, int failure);

/* These give NULL unless this is the root. */
char **command_list(const char *commands, size_t length, int count, int root, MPI_Comm comm);
char **argument_list(const char *argv, size_t length, int root, MPI_Comm comm);
char ***argument_lists(const char *argvs, size_t length, int count, int root, MPI_Comm comm);
void free_list(char **texts);
void free_lists(char ***lists);

int padded_Info_get(MPI_Info info, const char *key, int most, char *to, size_t length, int *flag);
int padded_Info_get_string(MPI_Info info, const char *key, int *room, char *to, size_t length, int *flag);
int padded_Session_get_nth_pset(MPI_Session session, MPI_Info info, int n, int *room, char *to, size_t length);

#pragma GCC visibility pop

#endif
