/* Gathers and scatters whose caller gives its own item's address where the standard wants MPI_IN_PLACE. */
#include "convert.h"

void retry_in_place(struct frame *frame, int own, const char *items, int count, const int *displacements, MPI_Datatype type, const int *root,
		    MPI_Comm comm)
{
	MPI_Aint lower, extent;
	int rank;

	/* Such an error shows that the handles are valid. */
	if (class_out(frame->code & CLASS_MASK) != MPI_ERR_BUFFER || !frame->args[own] || type == MPI_DATATYPE_NULL)
		return;
	PMPI_Comm_rank(comm, &rank);
	if (root && *root != rank)
		return;
	PMPI_Type_get_extent(type, &lower, &extent);
	if (frame->args[own] != (int64_t)items + extent * (displacements ? displacements[rank] : (MPI_Aint)rank * count))
		return;
	frame->args[own] = buffer_in((int64_t)MPI_IN_PLACE);
	call_through_cgo(frame);
}
