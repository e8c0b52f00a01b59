package direct

import "github.com/tutti-mpi/tutti/abi/internal/handle"

// describeType answers the questions about a datatype that libraries ask in their inner loops.
func describeType(f *handle.Frame) bool {
	a := &f.Args
	t := handle.Datatypes.Lookup(handle.Handle(a[0]))
	switch {
	case t == nil:
		return false
	case f.Function == handle.MPI_Type_size:
		return store(a[1], f.CountSize(), t.Size())
	case f.Function == handle.MPI_Type_get_extent:
		return store(a[1], 8, t.LB()) && store(a[2], 8, t.Extent())
	case f.Function == handle.MPI_Type_get_true_extent:
		return store(a[1], 8, t.TrueLB()) && store(a[2], 8, t.TrueExtent())
	}
	return t.Predefined() && store(a[1], 4, 0) && store(a[2], 4, 0) && store(a[3], 4, 0) && store(a[4], 4, handle.MPI_COMBINER_NAMED)
}
