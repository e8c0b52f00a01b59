package buffer

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/fault"
	"github.com/tutti-mpi/tutti/internal/rt/datatype"
	"github.com/tutti-mpi/tutti/internal/rt/gocall"
)

// InPlace is the address that stands for MPI_IN_PLACE.
const InPlace = ^uintptr(0)

// Region is a buffer as an MPI call gives it. Type is nil if the call named no usable type.
type Region struct {
	Addr  uintptr
	Count int
	Type  *datatype.Type
}

// Valid reports whether the region can be sent or received.
//
//tutti:inline
func (r Region) Valid() bool {
	if r.Type == nil || r.Count < 0 {
		return false
	}
	high, size := bits.Mul64(uint64(r.Count), uint64(r.Type.Size()))
	if high != 0 || size >= 1<<48 {
		return false
	}
	// A null address is MPI_BOTTOM if the type holds absolute addresses.
	return size == 0 || r.Addr != InPlace && (r.Addr != 0 || r.Type.TrueLB() != 0)
}

// Buffer returns the memory of a valid region.
//
//tutti:inline
func (r Region) Buffer() Buffer { return Of(r.Addr, r.Count, r.Type) }

// Check returns an error unless the region is valid. The error calls it by name, such as "send".
//
//tutti:inline
func (r Region) Check(name string) error {
	if r.Valid() {
		return nil
	}
	return r.invalid(name)
}

func (r Region) invalid(name string) error {
	switch {
	case r.Addr == InPlace && (r.Count != 0 || r.Type == nil):
		return gocall.Errorf(fault.Buffer, "the %s buffer is MPI_IN_PLACE, which it cannot be here", name)
	case r.Count < 0:
		return gocall.Errorf(fault.Count, "the %s count is %d", name, r.Count)
	case r.Type == nil:
		return gocall.Errorf(fault.Type, "the %s datatype is null, freed or not committed", name)
	case r.Addr == 0:
		return gocall.Errorf(fault.Buffer, "the %s buffer is null, and the count is %d", name, r.Count)
	}
	return gocall.Errorf(fault.Count, "the %s count is %d, of elements of %d bytes, which no memory holds", name, r.Count, r.Type.Size())
}
