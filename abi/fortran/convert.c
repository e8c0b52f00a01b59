/* Conversions of Fortran's strings, indices and array sections. */
#include <stdio.h>
#include <string.h>

#include "convert.h"

struct priv1 mpipriv1_;
struct priv2 mpipriv2_;
char mpiprivc_[2];
int mpifcmb5_, mpifcmb9_, mpifcmba_;

__attribute__((constructor)) static void export_sentinels(void)
{
	MPI_F_STATUS_IGNORE = mpipriv1_.status_ignore;
	MPI_F_STATUSES_IGNORE = mpipriv2_.statuses_ignore;
}

void *allocate(size_t bytes)
{
	void *memory = malloc(bytes + 1);
	if (!memory) {
		fprintf(stderr, "tutti: no memory for %zu bytes of a Fortran argument\n", bytes);
		PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
	}
	return memory;
}

char *to_c_string(const char *text, size_t length, bool trim_start)
{
	while (length > 0 && text[length - 1] == ' ')
		length--;
	while (trim_start && length > 0 && *text == ' ')
		text++, length--;
	char *copy = memcpy(allocate(length), text, length);
	copy[length] = '\0';
	return copy;
}

void to_fortran_string(char *to, size_t length, const char *text)
{
	size_t used = strnlen(text, length);
	memcpy(to, text, used);
	memset(to + used, ' ', length - used);
}

MPI_Aint *widened(const int *numbers, int n)
{
	MPI_Aint *wide = allocate(n > 0 ? n * sizeof *wide : 0);
	for (int i = 0; i < n; i++)
		wide[i] = numbers[i];
	return wide;
}

void to_fortran_indices(int *indices, int n, int failure)
{
	/* A request that has failed still has its index. Bad arguments leave none. */
	if (failure && n != 1 && failure != MPI_ERR_IN_STATUS)
		return;
	for (int i = 0; i < n; i++)
		if (indices[i] != MPI_UNDEFINED)
			indices[i]++;
}

int tutti_Section_copy(const void *first, MPI_Aint size, int rank, const MPI_Aint extents[], const MPI_Aint strides[], int written, void *copy);
int tutti_Section_return(const void *copy, MPI_Request request);

enum { MAX_DIMENSIONS = 15 };

static void *copy_if_gaps(void *first, MPI_Aint size, int rank, const MPI_Aint *extents, const MPI_Aint *strides, bool written)
{
	MPI_Aint dense = size;
	bool gaps = false;
	void *copy = NULL;

	for (int d = 0; d < rank; d++) {
		if (extents[d] <= 0) /* it is empty, or of assumed size */
			return NULL;
		gaps |= extents[d] > 1 && strides[d] != dense;
		dense *= extents[d];
	}
	if (gaps && tutti_Section_copy(first, size, rank, extents, strides, written, &copy) != MPI_SUCCESS)
		PMPI_Abort(MPI_COMM_WORLD, MPI_ERR_BUFFER); /* the call would use the wrong elements */
	return copy;
}

void *copy_section(const struct array *a, bool written)
{
	MPI_Aint extents[MAX_DIMENSIONS], strides[MAX_DIMENSIONS], size = a->element_bytes;

	if (a->rank <= 0)
		return NULL;
	for (int d = 0; d < a->rank; d++) {
		extents[d] = a->dims[d].upper - a->dims[d].lower + 1;
		strides[d] = a->dims[d].stride * (a->span > size ? a->span : size);
	}
	return copy_if_gaps(a->first, size, a->rank, extents, strides, written);
}

void *copy_c_section(const struct c_array *a, bool written)
{
	MPI_Aint extents[MAX_DIMENSIONS], strides[MAX_DIMENSIONS];

	if (a->rank <= 0)
		return NULL;
	for (int d = 0; d < a->rank; d++)
		extents[d] = a->dims[d].extent, strides[d] = a->dims[d].stride_bytes;
	return copy_if_gaps(a->first, a->element_bytes, a->rank, extents, strides, written);
}

void return_section(void *copy, const MPI_Request *request)
{
	if (copy)
		tutti_Section_return(copy, request ? *request : MPI_REQUEST_NULL);
}

/* Wrappers for the functions that return a string of a given length. Fortran's lengths do not count C's terminator. */

static size_t min_length(int a, size_t b) { return (size_t)a < b ? (size_t)a : b; }

int padded_Info_get(MPI_Info info, const char *key, int max_length, char *to, size_t length, int *flag)
{
	char text[MPI_MAX_INFO_VAL + 1];
	int failure = MPI_Info_get(info, key, max_length > MPI_MAX_INFO_VAL ? MPI_MAX_INFO_VAL : max_length, text, flag);
	if (!failure && *flag)
		to_fortran_string(to, length, text);
	return failure;
}

int padded_Info_get_string(MPI_Info info, const char *key, int *capacity, char *to, size_t length, int *flag)
{
	char text[MPI_MAX_INFO_VAL + 1];
	int needed = *capacity < 0 ? *capacity : (int)min_length(*capacity, MPI_MAX_INFO_VAL) + 1;
	int failure = MPI_Info_get_string(info, key, &needed, text, flag);
	if (!failure && *flag) {
		if (*capacity > 0)
			to_fortran_string(to, length, text);
		*capacity = needed - 1;
	}
	return failure;
}

int padded_Session_get_nth_pset(MPI_Session session, MPI_Info info, int n, int *capacity, char *to, size_t length)
{
	char text[MPI_MAX_PSET_NAME_LEN + 1];
	int needed = *capacity < 0 ? *capacity : (int)min_length(*capacity, MPI_MAX_PSET_NAME_LEN) + 1;
	int failure = MPI_Session_get_nth_pset(session, info, n, &needed, text);
	if (!failure) {
		if (*capacity > 0)
			to_fortran_string(to, length, text);
		*capacity = needed - 1;
	}
	return failure;
}
