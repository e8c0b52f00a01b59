/* Conversions of Fortran's strings and indices. */
#include <stdio.h>
#include <string.h>

#include "convert.h"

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

/* Wrappers for the functions that return a string of a given length. Fortran's lengths do not count C's terminator. */

static size_t min_length(int a, size_t b) { return (size_t)a < b ? (size_t)a : b; }

int padded_Info_get(MPI_Info info, const char *key, int max_length, char *to, size_t length, int *flag)
{
	char text[MPI_MAX_INFO_VAL + 1];
	int failure = IN_C(Info_get)(info, key, max_length > MPI_MAX_INFO_VAL ? MPI_MAX_INFO_VAL : max_length, text, flag);
	if (!failure && *flag)
		to_fortran_string(to, length, text);
	return failure;
}

int padded_Info_get_string(MPI_Info info, const char *key, int *capacity, char *to, size_t length, int *flag)
{
	char text[MPI_MAX_INFO_VAL + 1];
	int needed = *capacity < 0 ? *capacity : (int)min_length(*capacity, MPI_MAX_INFO_VAL) + 1;
	int failure = IN_C(Info_get_string)(info, key, &needed, text, flag);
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
	int failure = IN_C(Session_get_nth_pset)(session, info, n, &needed, text);
	if (!failure) {
		if (*capacity > 0)
			to_fortran_string(to, length, text);
		*capacity = needed - 1;
	}
	return failure;
}
