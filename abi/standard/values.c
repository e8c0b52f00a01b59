/* Results whose meaning depends on another argument. */
#include <string.h>

#include "convert.h"

/* Some predefined attributes point at one of MPI's constants. */
void attribute_out(int64_t key, void *value, int found)
{
	static const int constants[] = {
		MPI_PROC_NULL, MPI_ANY_SOURCE, MPI_WIN_SEPARATE, MPI_WIN_UNIFIED,
		MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED,
	};
	const int **address = value;
	conversion *convert;

	switch (found ? keyval_out(key) : MPI_KEYVAL_INVALID) {
	case MPI_HOST:
	case MPI_IO:
		convert = rank_out;
		break;
	case MPI_WIN_CREATE_FLAVOR:
		convert = flavor_out;
		break;
	case MPI_WIN_MODEL:
		convert = model_out;
		break;
	default:
		return;
	}
	int converted = convert(**address);
	for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
		if (constants[i] == converted)
			*address = &constants[i];
}

/* The integers of a subarray end with its order. Those of a darray end
 * with its distributions, their arguments, the grid and the order. */
void contents_out(MPI_Datatype datatype, int *integers)
{
	MPI_Count count, other;
	int combiner;

	PMPI_Type_get_envelope_c(datatype, &count, &other, &other, &other, &combiner);
	if (combiner != MPI_COMBINER_SUBARRAY && combiner != MPI_COMBINER_DARRAY)
		return;
	int *order = &integers[count - 1], ndims = combiner == MPI_COMBINER_DARRAY ? integers[2] : 0;
	int *dargs = order - 2 * ndims, *distribs = dargs - ndims;
	*order = order_out(*order);
	for (int i = 0; i < ndims; i++) {
		distribs[i] = distribution_out(distribs[i]);
		dargs[i] = darg_out(dargs[i]);
	}
}

/* Widens the handles that the core has stored at the start of an array. */
void datatypes_out(MPI_Datatype *array, int capacity, const int *count)
{
	for (int i = capacity > 0 && *count < capacity ? *count : capacity; i > 0; i--) {
		int narrow;
		memcpy(&narrow, (char *)array + (i - 1) * sizeof narrow, sizeof narrow);
		array[i - 1] = (MPI_Datatype)datatype_out(narrow);
	}
}
