package buffer

import (
	"math/bits"

	"github.com/tutti-mpi/tutti/internal/rt/datatype"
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
func (r Region) Buffer() Buffer { return Of(r.Addr, r.Count, r.Type) }
