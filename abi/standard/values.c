/* Results whose meaning depends on another argument. */
#include <string.h>

#include "convert.h"

/* Some predefined attributes are one of MPI's constants. C gets its address, and Fortran its value. */
void attribute_out(const struct frame *frame, void *value, size_t fortran_size, int found)
{
	static const int constants[] = {
		MPI_PROC_NULL, MPI_ANY_SOURCE, MPI_WIN_SEPARATE, MPI_WIN_UNIFIED, MPI_ERR_LASTCODE,
		MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED,
	};
	const int **address = value;
	conversion *convert;

	switch (found ? keyval_out(frame->args[1]) : MPI_KEYVAL_INVALID) {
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
#ifdef OPEN_MPI
	case MPI_LASTUSEDCODE:
		convert = last_code_out;
		break;
#endif
	default:
		return;
	}
	if (frame->form == FORTRAN_FORM) { /* both supported processors are little-endian */
		memcpy(value, &(int64_t){convert(*(int *)value)}, fortran_size);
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
	int combiner;
#ifdef OPEN_MPI
	int count, other;
	PMPI_Type_get_envelope(datatype, &count, &other, &other, &combiner);
#else
	MPI_Count count, other;
	PMPI_Type_get_envelope_c(datatype, &count, &other, &other, &other, &combiner);
#endif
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
