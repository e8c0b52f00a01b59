package direct

import (
	"unsafe"

	"github.com/tutti-mpi/tutti/abi/internal/handle"
	"github.com/tutti-mpi/tutti/internal/group"
	"github.com/tutti-mpi/tutti/internal/rt/raw"
)

// query answers a question from the rank's own tables, and reports false for any other call.
// It takes no lock and changes nothing, so it serves a child made by fork too.
func query(f *handle.Frame) bool {
	a := &f.Args
	switch f.Function {
	case handle.MPI_Comm_rank:
		c := comm(a[0])
		return c != nil && store(a[1], 4, c.Rank)
	case handle.MPI_Comm_size:
		c := comm(a[0])
		return c != nil && store(a[1], 4, c.Members)
	case handle.MPI_Comm_test_inter, handle.MPI_Comm_remote_size, handle.MPI_Comm_get_name:
		return describeComm(f)
	case handle.MPI_Group_size, handle.MPI_Group_rank:
		return describeGroup(f)
	case handle.MPI_Query_thread:
		return store(a[0], 4, handle.ThreadLevel)
	case handle.MPI_Is_thread_main: // asked here only in a child, which starts with one thread
		return store(a[0], 4, 1)
	case handle.MPI_Get_count:
		s, t := status(a[0]), handle.Datatypes.Lookup(handle.Handle(a[1]))
		return s != nil && t != nil && store(a[2], f.CountSize(), s.Count(t.Type))
	case handle.MPI_Type_size, handle.MPI_Type_get_extent, handle.MPI_Type_get_true_extent, handle.MPI_Type_get_envelope:
		return describeType(f)
	}
	return false
}

func describeComm(f *handle.Frame) bool {
	a := &f.Args
	c := handle.Comms.Lookup(handle.Handle(a[0]))
	switch {
	case c == nil:
		return false
	case f.Function == handle.MPI_Comm_get_name:
		return storeName(a[1], a[2], c.Label.Load())
	case f.Function == handle.MPI_Comm_remote_size:
		return c.Inter() && store(a[1], 4, len(c.Peers))
	case c.Inter():
		return store(a[1], 4, 1)
	}
	return store(a[1], 4, 0)
}

// storeName stores an object's name, which is empty if it has none, and its length.
func storeName(to, length int, name *string) bool {
	if to == 0 {
		return false
	}
	n := 0
	if name != nil {
		n = min(len(*name), handle.MPI_MAX_OBJECT_NAME-1)
		raw.Copy(uintptr(to), raw.Addr(unsafe.StringData(*name)), n)
	}
	*raw.At[byte](uintptr(to + n)) = 0
	return store(length, 4, n)
}

func describeGroup(f *handle.Frame) bool {
	g := handle.Groups.Lookup(handle.Handle(f.Args[0]))
	if g == nil {
		return false
	} else if f.Function == handle.MPI_Group_size {
		return store(f.Args[1], 4, g.Size())
	}
	// Group.Rank reads a map, which restricted Go cannot.
	for rank, peer := range g.Peers() {
		if peer == handle.Process.Load().Peer() {
			return store(f.Args[1], 4, rank)
		}
	}
	return store(f.Args[1], 4, group.Undefined)
}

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
